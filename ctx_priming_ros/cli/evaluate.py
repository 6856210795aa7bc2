"""The `evaluate` command."""

import argparse
from pathlib import Path
from typing import Any

from ctx_priming_ros.cli import labelled, shared
from ctx_priming_ros.evaluation import report
from ctx_priming_ros.evaluation.evaluation import PAPER_SPLITS, evaluate
from ctx_priming_ros.io import rules_file
from ctx_priming_ros.io.inputs import open_data


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_data(parser)
    shared.add_rules(parser)
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("report.html"),
        metavar="PAGE|DIR",
        help="the page to write, with the JSON beside it (default: %(default)s)",
    )
    parser.add_argument(
        "--splits",
        type=shared.count,
        default=PAPER_SPLITS,
        help="random splits for the paper's accuracy (default: %(default)s)",
    )


def _print(result: dict[str, Any], judged_on: str) -> None:
    paper, table, regions = result["paper"], result["table_1"], result["regions"]
    print(f"{result['label']}: {result['verdict']}")
    print(f"  On {judged_on} ({result['photos']} photos, {result['objects']} objects)")
    for caption, key in [("these rules", "rules"), ("mean position", "mean_position")]:
        row = result[key]
        print(
            f"    {caption:14} AUC {row['auc']} {row['auc_interval']}, "
            f"area that keeps 95%: {row['area_at_95']}"
        )
    print(f"    default regions keep {regions['keep']:.1%} and cover {regions['area']:.1%}")
    print("  The paper's figures")
    print(
        f"    accuracy {paper['accuracy']:.1%} +- {paper['accuracy_deviation']:.1%} "
        f"over {paper['splits']} random sample splits"
    )
    for caption, row in zip(("target", "background"), paper["confusion"], strict=True):
        print(f"    confusion: {caption:10} called target {row[0]:6.1%}, called background {row[1]:6.1%}")
    print(
        f"    Table 1: inside {table['inside_mean']:.2f} +- {table['inside_deviation']:.2f}, "
        f"outside {table['outside_mean']:.2f} +- {table['outside_deviation']:.2f}, "
        f"factor {table['factor']:.2f}"
    )


def run(arguments: argparse.Namespace) -> None:
    page = shared.report_page(arguments.out)
    rules = rules_file.load(arguments.rules)
    labels = [target.label for target in rules.targets.values()]
    dataset = open_data(arguments.data, labels, shared.data_options(arguments), training=False)
    labelled.describe(dataset, labels)
    evaluation = evaluate(dataset, rules, arguments.splits, progress=True)
    for result in evaluation.figures["targets"].values():
        _print(result, evaluation.figures["judged_on"])
    shared.write_report(page, report.render(evaluation), evaluation.figures)
