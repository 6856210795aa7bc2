"""Turns a run's album into ordinary rules, with the offline trainer, and saves them."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.io import files, rules_file
from ctx_priming_ros.io.rules_format import MAX_NAMES
from ctx_priming_ros.learning import album
from ctx_priming_ros.learning.folds import FOLDS
from ctx_priming_ros.learning.plan import TrainOptions, make_plan
from ctx_priming_ros.learning.training import Trained, train
from ctx_priming_ros.prior.rule_set import RuleSet

MOST_CLASSES = 16  # the commonest, where none are named
CONTEXT = ("ground", "sky", "planar")  # the network's maps that each rule reads, beside the appearance
SVM_C = 1e-3
SAMPLES_A_PAGE = 50
RUN = "model-labelled frames of a run"  # a provenance; after a trained one, it lists the targets it covers


def learnable(pages: Sequence[album.Page]) -> list[str]:
    return [label for label, count in album.page_counts(pages).items() if count >= FOLDS][:MOST_CLASSES]


def train_on(
    pages: Sequence[album.Page],
    labels: Sequence[str],
    start: RuleSet | None,
    seed: int,
    name: str,
    progress: bool = False,
) -> Trained:
    """Rules for these classes, that can stand in one file with those of `start`."""
    if not labels:
        raise DataError("nothing to learn from yet: the detector must find a class for a second or more")
    dataset = album.dataset(pages, labels[::-1], name)  # the commonest last, as the default target
    plan = make_plan(dataset, TrainOptions(labels[::-1]), start.network if start else None)
    hidden = {*start.likelihoods, *start.external} if start else set()
    assert plan.network
    context = [source for source in CONTEXT if source in plan.network.likelihoods and source not in hidden]
    plan = replace(
        plan,
        samples=SAMPLES_A_PAGE * len(pages),
        grid=start.grid if start else plan.grid,
        likelihoods={name: replace(step, svm_c=SVM_C) for name, step in plan.likelihoods.items()},
        targets={
            name: replace(step, sources=[*step.sources, *context], offered=(), svm_c=SVM_C)
            for name, step in plan.targets.items()
        },
    )
    return train(dataset, plan, seed, progress)


def _learn(pages: Sequence[album.Page], start: RuleSet | None, seed: int) -> RuleSet | None:
    """None if there is nothing to add to `start`."""
    labels = learnable(pages)[: MAX_NAMES - (max(len(start.targets), len(start.likelihoods)) if start else 0)]
    return None if start and not labels else train_on(pages, labels, start, seed, RUN).rules


def _origins(rules: RuleSet) -> tuple[str, set[str]]:
    """What the trained targets were trained on, and the targets that runs have learned."""
    if rules.trained_on.data == RUN:
        return "", set(rules.targets)
    trained_on, _, names = rules.trained_on.data.partition(f"; {RUN}: ")
    return trained_on, set(names.split())


def _betters(learned: RuleSet, kept: RuleSet, name: str) -> bool:
    """Whether a rule stands on as many objects, and as many frames, as the one that an earlier run saved."""
    frames = min(len(kept.trained_on.photos), album.PAGES // 2)  # a full album drops every other page
    return (
        name in _origins(kept)[1]
        and learned.targets[name].calibration.objects >= kept.targets[name].calibration.objects
        and len(learned.trained_on.photos) >= frames
    )


def _merged(kept: RuleSet, learned: RuleSet) -> RuleSet:
    """`kept` with the learned targets that it lacks or that are better. The others give what they gave."""
    better = {name for name in learned.targets if name not in kept.targets or _betters(learned, kept, name)}
    in_use = {s for name, target in kept.targets.items() if name not in better for s in target.rule.sources}
    taken = {
        name: target
        for name, target in learned.targets.items()
        if name in better and not in_use & {*target.rule.sources} & {*learned.likelihoods}
    }
    if not taken:
        return kept
    read = {source for target in taken.values() for source in target.rule.sources}
    added = {name: target for name, target in taken.items() if name not in kept.targets}
    trained_on, from_runs = _origins(kept)
    data = (
        RUN
        if kept.trained_on.data == RUN
        else f"{trained_on}; {RUN}: {' '.join(sorted({*from_runs, *taken}))}"
    )
    photos = tuple(sorted({*kept.trained_on.photos, *learned.trained_on.photos}))
    return replace(
        kept,
        likelihoods={**kept.likelihoods, **{n: rule for n, rule in learned.likelihoods.items() if n in read}},
        targets={**added, **kept.targets, **taken},  # the last is the default, and stays so
        network=learned.network,
        trained_on=replace(kept.trained_on, data=data, photos=photos),
    ).pruned()


def save(
    pages: Sequence[album.Page], start: RuleSet | None, seed: int, path: str | os.PathLike[str]
) -> list[Path]:
    """Add what a run has learned to the rules in this file or, for a new file, to those it started from.

    Trained rules are never replaced: if the run has learned one of their classes too, its own rules
    also go into `<name>.run.yaml`. Gives the files that were written.
    """
    path = Path(path).expanduser()
    rules_file.check_output(path)
    kept = rules_file.load(path) if files.present(path).strip() else start
    learned = _learn(pages, kept, seed)
    rules = _merged(kept, learned) if kept and learned else kept or learned
    assert rules
    rules_file.save(rules, path)
    if learned and learned.targets.keys() - _origins(rules)[1]:
        return [path, *save(pages, None, seed, path.with_suffix(f".run{path.suffix}"))]
    return [path]
