"""Joins a detector's score and the prior as probabilities: their log-odds add."""

from dataclasses import dataclass

import numpy as np

from ctx_priming_ros.core.boxes import areas, clipped, probe
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.prior.rule import logit, sigmoid

SCORE_MARGIN = 1e-4  # so that the prior can still order detections scored exactly 0 or 1
PRIOR_MARGIN = 0.5 / 255  # as fine as a published prior is


def box_odds(prior: np.ndarray, boxes_xyxy: np.ndarray, size: Size) -> np.ndarray:
    """The mean log-odds of the prior in the middle of each box; NaN for a box with no part on the image."""
    boxes = clipped(boxes_xyxy, size)
    middles = boxes + np.array([0.3, 0.3, -0.3, -0.3]) * np.tile(boxes[:, 2:] - boxes[:, :2], 2)
    return np.where(areas(boxes) > 0, logit(probe(prior, middles, size), PRIOR_MARGIN).mean(1), np.nan)


@dataclass(frozen=True)
class Fusion:
    weight: float
    neutral: float  # the prior's log-odds at which a score stays as it is

    def rescore(
        self,
        prior: np.ndarray,
        size: Size,
        boxes_xyxy: np.ndarray,
        scores: np.ndarray,
        weight: float | None = None,
    ) -> np.ndarray:
        """New scores. One that is no probability, or whose box is off the image, stays as it is."""
        weight = self.weight if weight is None else weight
        if not 0 <= weight < np.inf:
            raise PrimingError(f"weight must be 0 or more, not {weight}")
        shift = weight * (box_odds(prior, boxes_xyxy, size).astype(float) - self.neutral)
        changes = np.isfinite(shift) & (shift != 0) & (scores >= 0) & (scores <= 1)
        return np.where(changes, sigmoid(logit(scores, SCORE_MARGIN) + shift), scores)
