"""The paper's one operation: sample maps on rings, score linearly, squeeze into [0, 1]."""

from dataclasses import dataclass

import numpy as np

from ctx_priming_ros.prior.rings import Rings

STEEPNESS = 6.0  # the ends of a rule's score scale map to 0.047 and 0.953


def sigmoid(values: np.ndarray) -> np.ndarray:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * values))


def logit(probabilities: np.ndarray, margin: float) -> np.ndarray:
    clipped = np.clip(probabilities, margin, 1 - margin)
    return np.asarray(np.log(clipped / (1 - clipped)))


@dataclass(frozen=True, eq=False)
class Rule:
    sources: tuple[str, ...]
    rings: Rings
    weights: np.ndarray  # (C * K,) float32, in the order of Rings.sample
    bias: float
    low: float  # the score scale, fixed at training
    high: float
    svm_c: float  # the regularisation that it was trained with

    def score(self, maps: np.ndarray) -> np.ndarray:
        """The SVM's score of every cell of (C, rows, columns) maps."""
        # einsum, because a matrix product would wake BLAS's thread pool.
        scores = np.einsum("k,kn->n", self.weights, self.rings.sample(maps))
        return np.asarray(scores.reshape(maps.shape[1:]) + np.float32(self.bias))

    def squeeze(self, scores: np.ndarray) -> np.ndarray:
        """Scores into [0, 1], by a smooth curve that keeps their order."""
        middle, slope = (self.low + self.high) / 2, STEEPNESS / (self.high - self.low)
        return sigmoid((scores - np.float32(middle)) * np.float32(slope))

    def apply(self, maps: np.ndarray) -> np.ndarray:
        return self.squeeze(self.score(maps))
