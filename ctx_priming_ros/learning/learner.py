"""The one learner behind every rule: a linear SVM, cross-validated, with a robust score scale."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.svm import LinearSVC

from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.learning.folds import Folds
from ctx_priming_ros.learning.samples import Samples
from ctx_priming_ros.learning.scenes import Scene
from ctx_priming_ros.prior.rings import Rings
from ctx_priming_ros.prior.rule import Rule

SVM_CS = (1e-4, 1e-3, 1e-2, 1e-1)  # tried in this order, for as long as it pays
SELECTION_C = 1e-3  # while sources are compared
QUICK_SAMPLES = 6000  # choices are made on this many; the final rule learns from all
MIN_GAIN = 0.0005  # in AUC, for a choice to beat the one before it
# A cell's own value is cheaper to lean on than its surroundings, or the many ring points blur it.
CENTRE_EMPHASIS, RING_EMPHASIS = 4.0, 0.25
# The smooth curve is 0.047 at its low end, where the paper's is 0. This moves the median nearer to that.
LIFT = 0.1

Line = tuple[np.ndarray, float]  # weights and bias


def fit_svm(features: np.ndarray, positive: np.ndarray, rings: Rings, svm_c: float) -> Line:
    """The SVM sees standardised features; the line that comes back reads raw ones."""
    if positive.all() or not positive.any():
        raise DataError("too few labelled photos: one part of the cross-validation has nothing to learn from")
    mean, spread = features.mean(0, dtype=float), features.std(0, dtype=float)
    spread += 0.1 * spread.mean() + 1e-6  # a feature that hardly varies must not be blown up
    if 0 in rings.radii and len(rings.radii) > 1:
        emphasis = np.where(rings.offsets.any(1), RING_EMPHASIS, CENTRE_EMPHASIS)
        spread /= np.resize(emphasis, len(spread))
    # C is stated for the paper's 20,000 samples, so that it means the same for fewer.
    svm = LinearSVC(C=svm_c * 20_000 / len(features), dual=False, tol=1e-3, class_weight="balanced")
    svm.fit((features - mean) / spread, positive)
    weights = svm.coef_[0] / spread
    return weights.astype(np.float32), float(svm.intercept_[0] - weights @ mean)


def cross_validate(
    features: np.ndarray, samples: Samples, folds: Folds, rings: Rings, svm_c: float
) -> tuple[list[Line], np.ndarray]:
    """Each fold's line, and every sample's score from the line that never saw it (NaN if none)."""
    lines, scores = [], np.full(len(features), np.nan)
    for fold, trains in enumerate(folds.trains):
        learn, judge = trains[samples.scene], folds.of[samples.scene] == fold
        lines.append(fit_svm(features[learn], samples.positive[learn], rings, svm_c))
        scores[judge] = features[judge] @ lines[-1][0] + lines[-1][1]
    return lines, scores


def quick_auc(features: np.ndarray, samples: Samples, folds: Folds, rings: Rings, svm_c: float) -> float:
    samples = samples.first(QUICK_SAMPLES)
    scores = cross_validate(features[:QUICK_SAMPLES], samples, folds, rings, svm_c)[1]
    judged = np.isfinite(scores)
    return float(roc_auc_score(samples.positive[judged], scores[judged]))


def choose_c(features: np.ndarray, samples: Samples, folds: Folds, rings: Rings) -> float:
    best, best_auc = SVM_CS[0], 0.0
    for svm_c in SVM_CS:
        if (auc := quick_auc(features, samples, folds, rings, svm_c)) <= best_auc + MIN_GAIN:
            break
        best, best_auc = svm_c, auc
    return best


def score_scale(scores: np.ndarray, positive: np.ndarray, two_sided: bool) -> tuple[float, float]:
    """From the background's median to three robust deviations above it.

    Where targets score higher still, the scale reaches their upper quartile, so they keep an order.
    A `two_sided` scale starts as far below the median, since the next layer learns from low scores too.
    """
    background, targets = scores[~positive & np.isfinite(scores)], scores[positive]
    median = float(np.median(background))
    reach = 3 * 1.4826 * float(np.median(np.abs(background - median)))
    return median + reach * (-1 if two_sided else LIFT), max(
        median + reach, float(np.quantile(targets, 0.75)), median + 1e-3
    )


@dataclass(frozen=True, eq=False)
class Learned:
    rule: Rule  # from all scenes
    maps: list[np.ndarray]  # each scene's, by the rule that never saw it


def learn(
    scenes: Sequence[Scene],
    samples: Samples,
    folds: Folds,
    sources: Sequence[str],
    rings: Rings,
    svm_c: float | None,
    first_layer: bool,
) -> Learned:
    features = samples.features(scenes, sources, rings)
    svm_c = svm_c or choose_c(features, samples, folds, rings)
    lines, scores = cross_validate(features, samples, folds, rings, svm_c)
    lines.append(fit_svm(features, samples.positive, rings, svm_c))  # last, where ALWAYS_TRAINS points
    low, high = score_scale(scores, samples.positive, first_layer)
    rules = [Rule(tuple(sources), rings, weights, bias, low, high, svm_c) for weights, bias in lines]
    maps = [rules[fold].apply(scene.stack(sources)) for scene, fold in zip(scenes, folds.of, strict=True)]
    return Learned(rules[-1], maps)


def choose_sources(
    scenes: Sequence[Scene],
    samples: Samples,
    folds: Folds,
    fixed: Sequence[str],
    offered: Sequence[str],
    rings: Rings,
) -> list[str]:
    """Rank the offered sources by what each adds to the fixed ones, and keep those that still help."""
    quick = samples.first(QUICK_SAMPLES)
    features = {name: quick.features(scenes, [name], rings) for name in [*fixed, *offered]}

    def auc(names: list[str]) -> float:
        return (
            quick_auc(np.hstack([features[name] for name in names]), quick, folds, rings, SELECTION_C)
            if names
            else 0.0
        )

    chosen, best = list(fixed), auc(list(fixed))
    gains = {name: auc([*fixed, name]) - best for name in offered}
    for name in sorted(gains, key=gains.__getitem__, reverse=True):
        if gains[name] > MIN_GAIN and (together := auc([*chosen, name])) > best + MIN_GAIN:
            chosen, best = [*chosen, name], together
    return chosen
