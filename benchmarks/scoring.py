"""Trains variants of the rules, and scores their maps on a test split."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ctx_priming_ros import Primer
from ctx_priming_ros.core.boxes import areas
from ctx_priming_ros.evaluation import figures
from ctx_priming_ros.evaluation.evaluation import apply_rules
from ctx_priming_ros.io import labels
from ctx_priming_ros.io.inputs import DataOptions, open_data
from ctx_priming_ros.learning.calibration import WHOLE, kept
from ctx_priming_ros.learning.plan import TrainOptions, make_plan, plan_behind
from ctx_priming_ros.learning.scenes import Scene, read_scenes
from ctx_priming_ros.learning.training import train
from ctx_priming_ros.prior.rule_set import RuleSet, prior_name

AT_95 = 1 + int(np.flatnonzero(figures.RECALLS == 0.95)[0])


def trained(data: Path, target: str, like: RuleSet | None = None, **options: Sequence[str]) -> RuleSet:
    """`like` lends its network and its grid."""
    dataset = open_data([data], [target], DataOptions(), training=True)
    plan = make_plan(dataset, TrainOptions([target], **options))
    return train(dataset, replace(plan, grid=like.grid, network=like.network) if like else plan).rules


def test_scenes(data: Path, rules: RuleSet) -> list[Scene]:
    """The test split, with the rules' maps among each scene's."""
    dataset = labels.read(data, "")
    dataset = replace(dataset, examples=[example for example in dataset.examples if example.split == "test"])
    cues = sorted({cue for rule in rules.likelihoods.values() for cue in rule.sources})
    with tempfile.TemporaryFile() as spool:
        scenes = read_scenes(
            dataset, Primer(rules), replace(plan_behind(rules, dataset).needs, cues=cues), spool, False
        )
        for scene in scenes:
            apply_rules(rules, scene)
    return scenes


def whole_share(scenes: Sequence[Scene], regions: Sequence[np.ndarray], label: str) -> float:
    """Of the targets that the regions keep, the share that they hold whole."""
    pairs = [(scene.truth[label].boxes, found) for scene, found in zip(scenes, regions, strict=True)]
    return sum(kept(*pair, WHOLE).sum() for pair in pairs) / sum(kept(*pair).sum() for pair in pairs)


def priors_of(scenes: Sequence[Scene], rules: RuleSet) -> list[np.ndarray]:
    return [scene.maps[prior_name(rules.target_name(None))] for scene in scenes]


def measure(scenes: Sequence[Scene], maps: Sequence[np.ndarray], label: str) -> np.ndarray:
    """The AUC, then the area for each of figures.RECALLS."""
    return figures.tally(scenes, maps, label).measure(np.ones(len(scenes)))


def default_regions(scenes: Sequence[Scene], rules: RuleSet) -> tuple[list[np.ndarray], float, float]:
    """Each scene's regions, the share of the targets that they keep, and their share of the area."""
    target = rules.targets[rules.target_name(None)]
    pairs = [
        (s, target.calibration.regions(p, s.size, 0.95, 1))
        for s, p in zip(scenes, priors_of(scenes, rules), strict=True)
    ]
    keep = np.concatenate([kept(scene.truth[target.label].boxes, regions) for scene, regions in pairs]).mean()
    return [r for _, r in pairs], keep, np.mean([areas(r).sum() / np.prod(scene.size) for scene, r in pairs])
