"""The trainer: both of the paper's layers, each judged on photos that it did not learn from."""

import logging
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.core.grid import from_bytes, resample, to_bytes
from ctx_priming_ros.core.progress import progress_bar
from ctx_priming_ros.io.dataset import Dataset
from ctx_priming_ros.learning import learner, samples
from ctx_priming_ros.learning.calibration import calibrate, fit_fusion, grown
from ctx_priming_ros.learning.folds import FOLDS, make_folds, with_afar
from ctx_priming_ros.learning.plan import Plan, Step
from ctx_priming_ros.learning.scenes import Scene, blank_scenes, read_scenes
from ctx_priming_ros.learning.sizes import mean_size
from ctx_priming_ros.primer import Primer
from ctx_priming_ros.prior.regions import DEFAULT_RECALL
from ctx_priming_ros.prior.rule import Rule
from ctx_priming_ros.prior.rule_set import POSITION_GRID, Provenance, RuleSet, Target, prior_name

log = logging.getLogger(__name__)
FEW_PHOTOS = 300  # more show enough sizes by themselves, and their further views would fill the disk


@dataclass(frozen=True, eq=False)
class Trained:
    rules: RuleSet
    scenes: list[Scene]  # their maps are out-of-fold, each target's prior among them


def mean_position(scenes: Sequence[Scene], label: str) -> np.ndarray:
    masks = [resample(from_bytes(scene.truth[label].mask), POSITION_GRID) for scene in scenes]
    return np.asarray(np.mean(masks, 0).round(4).clip(0, 1), np.float32)


def learn_layers(
    plan: Plan, scenes: list[Scene], blanks: list[Scene], seed: int, progress: bool
) -> dict[str, Rule]:
    """Each planned rule, by the name of its map. Every scene gains that map, out-of-fold."""
    steps: dict[str, Step] = {**plan.likelihoods, **{prior_name(n): step for n, step in plan.targets.items()}}
    rules = {}
    for name, step in progress_bar(steps.items(), "Learning rules", len(steps), progress):
        everything, first_layer = scenes + blanks, name in plan.likelihoods
        optional = first_layer and not any(name in target.sources for target in plan.targets.values())
        if optional and sum(len(scene.truth[step.label].boxes) > 0 for scene in scenes) < FOLDS:
            continue  # too rare to learn, and nobody asked for it
        folds = make_folds(everything, step.label, len(blanks))
        if first_layer:
            everything, folds = with_afar(everything, folds)
        rng = np.random.default_rng(seed)
        drawn = samples.draw(everything, step.label, rng, plan.samples, plan.by_looks)
        sources = step.sources
        if offered := [source for source in step.offered if source in rules or source not in steps]:
            sources = learner.choose_sources(everything, drawn, folds, sources, offered, step.rings)
        if not sources:
            raise DataError(f"no other class is labelled in {FOLDS} photos, so {step.label!r} has no source")
        learned = learner.learn(everything, drawn, folds, sources, step.rings, step.svm_c, first_layer)
        for scene, values in zip(everything, learned.maps, strict=True):
            scene.maps[name] = to_bytes(values) if first_layer else values
        rules[name] = learned.rule
    return rules


def _target(name: str, label: str, rule: Rule, scenes: list[Scene]) -> Target:
    priors = [scene.maps[prior_name(name)] for scene in scenes]
    calibration = grown(calibrate(scenes, priors, label), scenes, priors, label)
    if calibration.promised_recall < DEFAULT_RECALL:
        log.warning(
            "%s: too few labels to promise a recall of %.2f. "
            "%d objects support %.2f at most; label 19 or more",
            *(label, DEFAULT_RECALL, calibration.objects, calibration.promised_recall),
        )
    fusion, fitted_to = fit_fusion(scenes, priors, label, calibration)
    if fitted_to:
        log.info("%s: rescoring weight %g, fitted to %d detections", label, fusion.weight, fitted_to)
    elif any(len(scene.detections[label]) for scene in scenes):
        log.warning(
            "%s: too few true and false detections to fit the rescoring weight; it stays %g",
            label,
            fusion.weight,
        )
    boxes = [scene.truth[label].boxes for scene in scenes]
    sizes = mean_size(np.concatenate(boxes), np.repeat([s.size for s in scenes], list(map(len, boxes)), 0))
    return Target(label, rule, calibration, fusion, mean_position(scenes, label), sizes)


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**31:
        raise DataError(f"the seed must be from 0 to {2**31 - 1}")


def train(dataset: Dataset, plan: Plan, seed: int = 0, progress: bool = False) -> Trained:
    check_seed(seed)
    primer = Primer(RuleSet(plan.grid, {}, {}, network=plan.network))
    needs = plan.needs if dataset.count <= FEW_PHOTOS else replace(plan.needs, afar=())
    with tempfile.TemporaryFile() as spool:
        scenes = read_scenes(dataset, primer, needs, spool, progress)
        blanks = list(blank_scenes(plan.maps, primer, needs, spool))
        return rules_from(plan, scenes, blanks, dataset.name, seed, progress)


def rules_from(
    plan: Plan, scenes: list[Scene], blanks: list[Scene], data: str, seed: int, progress: bool
) -> Trained:
    rules = learn_layers(plan, scenes, blanks, seed, progress)
    rule_set = RuleSet(
        plan.grid,
        {name: rules[name] for name in plan.likelihoods if name in rules},
        {
            name: _target(name, step.label, rules[prior_name(name)], scenes)
            for name, step in plan.targets.items()
        },
        (*plan.boxes, *plan.maps),
        plan.network,
        Provenance(data.encode(errors="replace").decode(), seed, tuple(sorted({s.checksum for s in scenes}))),
    )
    return Trained(rule_set.pruned(), scenes)
