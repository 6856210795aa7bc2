"""From held-back priors: the threshold for each recall, and the prior's weight beside a detector."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from ctx_priming_ros.core.boxes import areas, as_detections, intersections, probe
from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.learning.scenes import Scene
from ctx_priming_ros.prior.fusion import SCORE_MARGIN, Fusion, box_odds
from ctx_priming_ros.prior.regions import DEFAULT_RECALL, Calibration, refine
from ctx_priming_ros.prior.rule import logit

RECALLS = (0.05, 0.25, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99, 1.0)
MARGIN = 2 / 3  # cells
SPLIT = 0.15
OUTLINED = 0.75  # at the outline's level, this share of the targets is at least half covered
WHOLE = 0.9  # an object is whole when this share of its box is covered
GROWTHS = (0.0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.45, 0.7)
MOST_CUT = 0.03  # of the objects that are kept; regions grow until no more are cut,
MOST_GROWN = 1.6  # or until they would have this many times their area
SATURATED = 190  # an 8-bit level
UNFITTED_WEIGHT = 0.5
MAX_WEIGHT = 2.0  # beyond this the detector's own score would hardly count
MIN_DETECTIONS = 10  # of true and of false ones, to fit a weight


def kept(boxes: np.ndarray, regions: np.ndarray, share: float = 0.5) -> np.ndarray:
    """Which boxes are covered to at least this share."""
    return np.asarray(areas(intersections(boxes, regions)).sum(1) >= share * areas(boxes))


def _threshold(level: int) -> float:
    """Midway between two 8-bit levels, so that a published prior gives the same blobs."""
    return max(level - 0.5, 0) / 255


def _highest_levels(prior: np.ndarray, size: Size, boxes: np.ndarray, shaping: Calibration) -> list[int]:
    """For each box, the highest 8-bit level whose regions keep it."""
    refined = refine(prior)

    def search(boxes: np.ndarray, low: int, high: int) -> list[int]:
        if high - low == 1 or not len(boxes):
            return [low] * len(boxes)
        middle = (low + high) // 2
        still = kept(boxes, shaping.above(_threshold(middle), refined, size))
        return search(boxes[still], middle, high) + search(boxes[~still], low, middle)

    return search(boxes, 0, 256)


def calibrate(scenes: Sequence[Scene], priors: Sequence[np.ndarray], label: str) -> Calibration:
    views = [
        (prior, scene.size, scene.truth[label].boxes) for scene, prior in zip(scenes, priors, strict=True)
    ]
    medians = np.concatenate([np.median(probe(prior, boxes, size), axis=1) for prior, size, boxes in views])
    outline = _threshold(round(255 * float(np.quantile(medians, 1 - OUTLINED))))
    shaping = Calibration(RECALLS, (), outline, MARGIN, len(medians), split=SPLIT)
    levels = sorted((level for view in views for level in _highest_levels(*view, shaping)), reverse=True)
    # A new target is as likely to fall in any of the n + 1 gaps between these levels.
    ranks = [min(math.ceil(recall * (len(levels) + 1)), len(levels)) for recall in RECALLS]
    chosen = np.array([levels[rank - 1] for rank in ranks])
    # Where even the weakest targets saturate the prior, the small step from the folds' rules to the
    # final one would lose them all at once. There is room to spare there, so high recalls take half.
    roomy = (np.array(RECALLS) >= 0.9) & (chosen > SATURATED)
    chosen = np.where(roomy, (chosen + SATURATED) // 2, chosen)
    return replace(shaping, thresholds=tuple(map(_threshold, chosen.tolist())))


def grown(
    calibration: Calibration, scenes: Sequence[Scene], priors: Sequence[np.ndarray], label: str
) -> Calibration:
    """With enough growth that the default regions hold their objects whole, if the area allows."""
    best, least = calibration, None
    for growth in GROWTHS:
        candidate, area, whole, halves = replace(calibration, growth=growth), 0.0, 0, 0
        for scene, prior in zip(scenes, priors, strict=True):
            regions, boxes = candidate.regions(prior, scene.size, DEFAULT_RECALL, 1), scene.truth[label].boxes
            area += areas(regions).sum() / np.prod(scene.size)
            whole, halves = whole + kept(boxes, regions, WHOLE).sum(), halves + kept(boxes, regions).sum()
        least = least or area
        if area > MOST_GROWN * least:
            break
        best = candidate
        if whole >= (1 - MOST_CUT) * halves:
            break
    return best


def _judged_detections(scene: Scene, prior: np.ndarray, label: str) -> np.ndarray:
    """Rows of the detector's log-odds, the prior's, and whether the box is centred on a target."""
    found, truth = scene.detections[label], scene.truth[label]
    boxes, scores = as_detections(found[:, :4], found[:, 4])
    centres = (boxes[:, None, :2] + boxes[:, None, 2:]) / 2
    hits = ((truth.boxes[:, :2] <= centres) & (centres <= truth.boxes[:, 2:])).all(2).any(1)
    rows = np.column_stack([logit(scores, SCORE_MARGIN), box_odds(prior, boxes, scene.size), hits])
    ignored = (
        False
        if truth.ignored is None
        else probe(truth.ignored.astype(np.float32), boxes, scene.size).mean(1) > 127
    )
    return np.asarray(rows[np.isfinite(rows).all(1) & (hits | np.logical_not(ignored))])


def fit_fusion(
    scenes: Sequence[Scene], priors: Sequence[np.ndarray], label: str, calibration: Calibration
) -> tuple[Fusion, int]:
    """The fusion, and how many detections it was fitted to: 0 if there were too few.

    A logistic regression turns both scores into one probability. Dividing by the detector's
    coefficient keeps the result on the detector's scale. The weight is 0 unless it lifts the
    average precision.
    """
    rows = np.concatenate(
        [_judged_detections(s, prior, label) for s, prior in zip(scenes, priors, strict=True)]
    )
    odds, hits = rows[:, :2], rows[:, 2] > 0
    neutral = float(logit(np.array(calibration.outline), 0.01))
    if min(hits.sum(), (~hits).sum()) < MIN_DETECTIONS:
        return Fusion(UNFITTED_WEIGHT, neutral), 0
    detector, context = LogisticRegression().fit(odds, hits).coef_[0]
    weight = float(np.clip(context / max(detector, 1e-6), 0, MAX_WEIGHT))
    gain = average_precision_score(hits, odds @ [1, weight]) - average_precision_score(hits, odds[:, 0])
    return Fusion(round(weight, 3) if gain > 0.005 else 0.0, neutral), len(rows)
