"""Turns a run's album into ordinary rules, with the offline trainer."""

from collections.abc import Sequence
from dataclasses import replace

from ctx_priming_ros.core.errors import DataError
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
ENOUGH_OBJECTS = 100  # for a new rule to replace one that was calibrated on more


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


def rules_from(pages: Sequence[album.Page], start: RuleSet | None, seed: int) -> RuleSet:
    """What a run has learned, together with whatever it started from and has not bettered."""
    labels = learnable(pages)[: MAX_NAMES - (max(len(start.targets), len(start.likelihoods)) if start else 0)]
    if start and not labels:
        return start
    rules = train_on(pages, labels, start, seed, "model-labelled frames of a run").rules
    if not start:
        return rules
    better = {
        name: target
        for name, target in rules.targets.items()
        if name not in start.targets
        or target.calibration.objects >= min(start.targets[name].calibration.objects, ENOUGH_OBJECTS)
    }
    read = {source for target in better.values() for source in target.rule.sources}
    likelihoods = {name: rule for name, rule in rules.likelihoods.items() if name in read}
    photos = tuple(sorted({*start.trained_on.photos, *rules.trained_on.photos}))
    return replace(
        start,
        likelihoods={**start.likelihoods, **likelihoods},
        targets={**start.targets, **better},
        network=rules.network,
        trained_on=replace(rules.trained_on, photos=photos),
    ).pruned()
