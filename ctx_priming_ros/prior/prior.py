"""One target's prior for one image, and the two ways to give it to a detector."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ctx_priming_ros.core.boxes import as_detections
from ctx_priming_ros.core.errors import FrameError, PrimingError
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.focus.packing import DEFAULT_THICKNESS, Layout, pack
from ctx_priming_ros.focus.regions import DEFAULT_RECALL
from ctx_priming_ros.prior.rule_set import Target

Detector = Callable[[np.ndarray], tuple[Any, ...]]


@dataclass(frozen=True, eq=False)
class Prior:
    map: np.ndarray  # (rows, columns) float32 in [0, 1], over the whole image
    size: Size  # the image's width and height
    target: Target = field(repr=False)
    likelihoods: Mapping[str, np.ndarray] = field(default_factory=dict, repr=False)

    def regions(self, recall: float = DEFAULT_RECALL, budget: float = 1.0) -> np.ndarray:
        """(N, 4) xyxy pixel boxes that keep about `recall` of the targets, the strongest first.

        They never overlap, and together cover at most `budget` of the image.
        """
        return self.target.calibration.regions(self.map, self.size, recall, budget)

    def layout(
        self, regions: np.ndarray, canvas: Size | None = None, thickness: int = DEFAULT_THICKNESS
    ) -> Layout:
        """Where one or more of this prior's regions go in the packed image."""
        padding = self.target.calibration.margin * max(self.size) / max(self.map.shape)
        return pack(regions, self.size, canvas, thickness, padding)

    def detect(
        self,
        detector: Detector,
        image: np.ndarray,
        recall: float = DEFAULT_RECALL,
        budget: float = 1.0,
        canvas: Size | None = None,
        thickness: int = DEFAULT_THICKNESS,
    ) -> tuple[np.ndarray, ...]:
        """Run `detector` once on the packed regions; give its boxes, in `image`, and scores.

        The detector returns (boxes_xyxy, scores), and may add further arrays with a row for each
        box, such as classes, which come back filtered alike. With no regions it is not called, and
        only the two empty arrays come back. See `packing.pack` for `canvas` and `thickness`.
        """
        if (size := Frame.of(image).size) != self.size:
            raise FrameError(f"the prior is of a {self.size} image, not of this {size} one")
        regions = self.regions(recall, budget)
        if not len(regions):
            return as_detections([], [])
        layout = self.layout(regions, canvas, thickness)
        found_boxes, found_scores, *rest = detector(layout.render(image))
        boxes, scores = as_detections(found_boxes, found_scores)
        boxes, kept = layout.to_camera(boxes)
        return boxes, scores[kept], *(np.asarray(column)[kept] for column in rest)

    def rescore(
        self,
        boxes: np.ndarray,
        scores: np.ndarray,
        weight: float | None = None,
        where: np.ndarray | None = None,
    ) -> np.ndarray:
        """Scores in [0, 1], raised where the prior is high and lowered where it is low.

        `weight` replaces the trained one. `where` is an (N,) mask of the detections that may change,
        such as `classes == "logo"`.
        """
        boxes, scores = as_detections(boxes, scores)
        chosen = np.ones(len(scores), bool) if where is None else np.asarray(where, bool)
        if chosen.shape != scores.shape:
            raise PrimingError(f"`where` has shape {chosen.shape}, but there are {len(scores)} scores")
        if ((scores[chosen] < 0) | (scores[chosen] > 1)).any():
            raise PrimingError("scores must be probabilities in [0, 1]: apply a sigmoid, or divide by 100")
        return np.where(
            chosen, self.target.fusion.rescore(self.map, self.size, boxes, scores, weight), scores
        )
