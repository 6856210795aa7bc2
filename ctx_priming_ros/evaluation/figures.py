"""How good a set of priors is, beside a fixed mask, with intervals and a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from ctx_priming_ros.core.boxes import areas, probe
from ctx_priming_ros.core.grid import size_of
from ctx_priming_ros.learning.calibration import kept
from ctx_priming_ros.learning.folds import make_folds
from ctx_priming_ros.learning.scenes import Scene
from ctx_priming_ros.learning.training import mean_position
from ctx_priming_ros.prior.regions import DEFAULT_RECALL, Calibration

BINS = 1024
RECALLS = np.linspace(0.05, 1, 20).round(2)
VERDICT_RECALL = 0.9
RESAMPLES = 300
MOST_BLOCKS = 40  # runs of neighbouring photos are resampled together
FEWEST_OBJECTS = 10
CLEAR_GAIN = 0.85  # the rules must need at most this share of the fixed mask's area
USELESS_AREA = 0.6


@dataclass(frozen=True, eq=False)
class Tally:
    """For each photo, histograms of the map: on targets, off them, and each target's median."""

    inside: np.ndarray
    outside: np.ndarray
    objects: np.ndarray

    def measure(self, photo_weights: np.ndarray) -> np.ndarray:
        """The AUC, then the share of the image above the threshold that keeps each of RECALLS."""
        inside, outside, objects = (photo_weights @ h for h in (self.inside, self.outside, self.objects))
        if not objects.sum() or not inside.sum() or not outside.sum():
            return np.full(1 + len(RECALLS), np.nan)
        auc = inside @ (outside.cumsum() - outside / 2) / (inside.sum() * outside.sum())
        reached = np.searchsorted(objects[::-1].cumsum(), RECALLS * objects.sum() - 1e-6)
        return np.r_[auc, (inside + outside)[::-1].cumsum()[reached] / (inside + outside).sum()]


def on_and_off(scene: Scene, values: np.ndarray, label: str) -> tuple[np.ndarray, np.ndarray]:
    """A map's values on the targets and off them."""
    truth = scene.truth[label]
    fine, inside = cv2.resize(values, size_of(truth.mask)), truth.mask > 127
    return fine[inside], fine[~inside if truth.ignored is None else ~inside & (truth.ignored <= 127)]


def tally(scenes: Sequence[Scene], maps: Sequence[np.ndarray], label: str) -> Tally:
    some = np.concatenate([values.ravel() for values in maps[:: 1 + len(maps) // 100]])
    edges = np.unique(np.quantile(some, np.linspace(0, 1, BINS - 1)))
    rows = []
    for scene, values in zip(scenes, maps, strict=True):
        medians = np.median(probe(values, scene.truth[label].boxes, scene.size), axis=1)
        parts = [*on_and_off(scene, values, label), medians]
        rows.append(
            [np.diff(np.r_[0, np.searchsorted(np.sort(part), edges + 1e-7), len(part)]) for part in parts]
        )
    return Tally(*np.array(rows, np.float32).transpose(1, 0, 2))


def auc(scenes: Sequence[Scene], maps: Sequence[np.ndarray], label: str) -> float:
    return float(tally(scenes, maps, label).measure(np.ones(len(scenes)))[0])


def held_out_positions(scenes: Sequence[Scene], label: str) -> list[np.ndarray]:
    """The fixed-mask baseline for cross-validated priors: for each scene, that of the other folds."""
    folds = make_folds(scenes, label)
    masks = [mean_position([scenes[i] for i in np.flatnonzero(trains)], label) for trains in folds.trains]
    return [masks[fold] for fold in folds.of]


def _summary(estimate: np.ndarray, resampled: np.ndarray) -> dict[str, Any]:
    low, high = np.nanquantile(resampled, [0.025, 0.975], axis=0)
    return {
        "auc": estimate[0],
        "auc_interval": [low[0], high[0]],
        "area_at_95": estimate[1:][RECALLS == 0.95][0],
        "areas": estimate[1:],
        "areas_low": low[1:],
        "areas_high": high[1:],
    }


def default_regions(
    scenes: Sequence[Scene], priors: Sequence[np.ndarray], label: str, calibration: Calibration
) -> tuple[np.ndarray, float]:
    """Whether each object is kept by the regions that will run, and their mean share of the image."""
    found, covered = [], []
    for scene, prior in zip(scenes, priors, strict=True):
        regions = calibration.regions(prior, scene.size, DEFAULT_RECALL, 1.0)
        found.append(kept(scene.truth[label].boxes, regions))
        covered.append(areas(regions).sum() / np.prod(scene.size))
    return np.concatenate(found), float(np.mean(covered))


def verdict(objects: int, keep: float, area: float, ours: float, fixed: float, gains: np.ndarray) -> str:
    """`keep` and `area` are of the default regions. The rest are areas at the threshold that suits best."""
    if objects < FEWEST_OBJECTS:
        return f"Too few labels to tell: {objects} objects. Label at least {FEWEST_OBJECTS}, and better 50."
    facts = (
        f"At recall {DEFAULT_RECALL} the regions keep {keep:.0%} of the targets in {area:.0%} of the image. "
        f"To keep {VERDICT_RECALL:.0%}, the prior needs {ours:.0%} of it, and a fixed mask {fixed:.0%}."
    )
    if ours > CLEAR_GAIN * fixed or fixed - ours < 0.02:
        return f"Not worth using: a fixed mask would do as well. {facts}"
    if keep < VERDICT_RECALL:
        return f"Not safe as trained: the regions lose too many targets; train on such photos too. {facts}"
    if np.nanquantile(gains, 0.05) <= 0:
        return f"Not proven: within the noise of so few photos, a fixed mask would do as well. {facts}"
    if max(ours, area) > USELESS_AREA:
        return f"Better than a fixed mask, but too broad to save much time. {facts}"
    return f"Worth using. {facts}"


def compare(
    scenes: Sequence[Scene],
    priors: Sequence[np.ndarray],
    positions: Sequence[np.ndarray],
    label: str,
    calibration: Calibration,
) -> dict[str, Any]:
    """The priors beside the mean-position baseline, with 95% intervals from a block bootstrap."""
    count, rng = len(scenes), np.random.default_rng(0)
    blocks = min(MOST_BLOCKS, max(count // 3, min(count, 5)))
    draws = rng.multinomial(blocks, np.full(blocks, 1 / blocks), RESAMPLES)[
        :, np.arange(count) * blocks // count
    ]
    weights = np.vstack([np.ones(count), draws]).astype(np.float32)
    ours, fixed = (
        np.array(list(map(tally(scenes, maps, label).measure, weights))) for maps in (priors, positions)
    )
    at = 1 + np.flatnonzero(RECALLS == VERDICT_RECALL)[0]
    found, area = default_regions(scenes, priors, label, calibration)
    objects, keep = len(found), found.sum() / max(len(found), 1)
    return {
        "photos": count,
        "objects": objects,
        "verdict": verdict(objects, keep, area, ours[0, at], fixed[0, at], fixed[1:, at] - ours[1:, at]),
        "regions": {"recall": DEFAULT_RECALL, "keep": keep, "area": area},
        "recalls": RECALLS,
        "rules": _summary(ours[0], ours[1:]),
        "mean_position": _summary(fixed[0], fixed[1:]),
    }


def table_1(scenes: Sequence[Scene], priors: Sequence[np.ndarray], label: str) -> dict[str, float]:
    """The paper's Table 1: each photo's mean prior inside and outside the targets, over the photos."""
    parts = [on_and_off(scene, prior, label) for scene, prior in zip(scenes, priors, strict=True)]
    inside, outside = (
        np.array([part[side].mean() for part in parts if len(part[side])], float) for side in (0, 1)
    )
    return {
        "inside_mean": inside.mean(),
        "inside_deviation": inside.std(),
        "outside_mean": outside.mean(),
        "outside_deviation": outside.std(),
        "factor": inside.mean() / max(outside.mean(), 1e-6),
    }
