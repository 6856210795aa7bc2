"""The `train` command."""

import argparse
import statistics
import time
from pathlib import Path

import numpy as np

from ctx_priming_ros.bringup.options import split_names
from ctx_priming_ros.cli import labelled, shared, teach, thorough
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.evaluation import figures
from ctx_priming_ros.io import rules_file
from ctx_priming_ros.io.inputs import open_data
from ctx_priming_ros.learning.detail import with_enough_detail
from ctx_priming_ros.learning.plan import TrainOptions, make_plan
from ctx_priming_ros.learning.training import Trained, train
from ctx_priming_ros.primer import Primer
from ctx_priming_ros.prior.rule_set import CUES, prior_name

WEAK_AUC = 0.97
WORTH_USING = "Worth using"
SUGGESTION = (
    "--thorough may do much better: it tunes the network for this target and tries DINOv2, in some minutes."
)


def radii(text: str) -> list[int]:
    return sorted(set(map(int, split_names(text))))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_data(parser)
    parser.add_argument(
        "--target",
        action="append",
        default=[],
        metavar="NAME",
        help="a class; repeat it for several targets",
    )
    parser.add_argument(
        "--model",
        metavar="FILE|MODULE:NAME",
        help="learn from what this detector finds in videos or bags, with no labels; --target then takes "
        "a comma-separated list, and is every class that it finds by default",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the rules file to write")
    parser.add_argument(
        "--sources",
        type=split_names,
        default=(),
        metavar="A,B",
        help="what the rule reads: appearance, the network's likelihoods, labelled classes, or an earlier "
        "target's NAME_prior (default: chosen by cross-validation)",
    )
    parser.add_argument(
        "--cues",
        type=split_names,
        default=(),
        metavar="A,B",
        help=f"learn each source from these cues and its own labels, as in the paper: {', '.join(CUES)}",
    )
    parser.add_argument(
        "--boxes",
        action="append",
        default=[],
        metavar="CLASS",
        help="a source that a detector supplies at run time",
    )
    parser.add_argument("--radii", type=radii, default=(), metavar="R,R", help="ring radii in cells")
    parser.add_argument(
        "--draw", type=Path, metavar="DIR", help="first draw the labels, as they were understood"
    )
    parser.add_argument("--seed", type=int, default=TrainOptions.seed)
    thorough.add_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    rules_file.check_output(arguments.out)
    thorough.check(arguments)
    trained = teach.from_model(arguments) if arguments.model else _from_labels(arguments)
    rules_file.save(trained.rules, arguments.out)
    _summarise(trained, arguments.out, not arguments.thorough)


def _from_labels(arguments: argparse.Namespace) -> Trained:
    if not arguments.target:
        raise PrimingError("name a class with --target, or a detector to learn from with --model")
    options = TrainOptions(
        arguments.target, arguments.sources, arguments.cues, arguments.boxes, arguments.radii, arguments.seed
    )
    dataset = open_data(arguments.data, options.targets, shared.data_options(arguments), training=True)
    labelled.describe(dataset, arguments.target)
    if arguments.draw:
        labelled.draw(dataset, arguments.draw)
    dataset, plan = with_enough_detail(dataset, make_plan(dataset, options))
    if arguments.thorough:
        return thorough.train(dataset, plan, arguments)
    return train(dataset, plan, options.seed, progress=True)


def _frame_cost(trained: Trained) -> float:
    """Milliseconds of processor time, on a frame of the photos' size."""
    (width, height), primer, times = trained.scenes[0].size, Primer(trained.rules), []
    image = np.zeros((height, width, 3), np.uint8)
    maps = dict.fromkeys(trained.rules.external, np.zeros((1, 1), np.uint8))
    for _ in range(5):
        start = time.process_time()
        primer.prime_all(image, maps)
        times.append(time.process_time() - start)
    return statistics.median(times) * 1e3


def _with_price(verdict: str, cost: float, area: float) -> str:
    """The prior pays where the time that it saves on the rest of the image exceeds its own."""
    if not verdict.startswith(WORTH_USING):
        return verdict
    condition = f" ahead of a detector that takes over {cost / (1 - area):.0f} ms for a whole frame"
    return WORTH_USING + condition + verdict.removeprefix(WORTH_USING)


def _summarise(trained: Trained, out: Path, quick: bool) -> None:
    cost, (width, height) = _frame_cost(trained), trained.scenes[0].size
    for name, target in trained.rules.targets.items():
        priors = [scene.maps[prior_name(name)] for scene in trained.scenes]
        positions = figures.held_out_positions(trained.scenes, target.label)
        result = figures.compare(trained.scenes, priors, positions, target.label, target.calibration)
        print(
            f"{target.label}: {result['objects']} objects in {result['photos']} photos; "
            f"topic {prior_name(name)}"
        )
        print(f"  Sources: {', '.join(target.rule.sources)}")
        print(
            f"  Cross-validated AUC {result['rules']['auc']:.3f} "
            f"(a fixed mask: {result['mean_position']['auc']:.3f})"
        )
        print(f"  {_with_price(result['verdict'], cost, result['regions']['area'])}")
        if (
            result["rules"]["auc"] < WEAK_AUC
            and quick
            and trained.rules.likelihoods
            and trained.rules.network
        ):
            print(f"  {SUGGESTION}")
    print(f"A {width}x{height} frame costs {cost:.0f} ms of processor time here")
    network = trained.rules.network
    beside = f" and {rules_file.network_file_name(network.sha256)}; keep them together" if network else ""
    print(f"Wrote {out}{beside}")
