"""One answer of the detector in one camera's pixels, with what is known of how each box was seen."""

from dataclasses import dataclass

import cv2
import numpy as np

from ctx_priming_ros.core.boxes import areas, centres
from ctx_priming_ros.core.matching import touching
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.tracking.parameters import TRACKING


@dataclass(frozen=True, eq=False)
class Measurements:
    found: Detections
    tiles: np.ndarray  # (N,) the tile on which each object was found
    zooms: np.ndarray  # (N,) that tile's
    reach: np.ndarray  # (N, 4) its region, which goes on for ever beyond the frame's edges
    cut: np.ndarray  # (N, 4) which sides of the box end at the tile's edge

    def where(self, kept: np.ndarray) -> "Measurements":
        return Measurements(
            self.found[kept], self.tiles[kept], self.zooms[kept], self.reach[kept], self.cut[kept]
        )

    def merged(self) -> "Measurements":
        """Of an object that is on several tiles, only the best box: whole if possible, then the surest."""
        if not len(self.tiles) or self.tiles.min() == self.tiles.max():
            return self
        whole = ~self.cut.any(1)
        rank = np.argsort(np.lexsort((self.found.scores, whole)))
        worse, better, shared, own, other = shared_areas(self.found, self.found)
        overlap = shared / np.where(whole[worse], own + other - shared, own)
        same = same_classes(self.found.classes[worse], self.found.classes[better])
        twice = overlap >= np.where(same, TRACKING.same_object_iou, TRACKING.other_class_iou)
        twice |= same & concentric(self.found, worse, self.found, better)
        twice &= (self.tiles[worse] != self.tiles[better]) & (rank[worse] < rank[better])
        kept = np.ones(len(whole), bool)
        kept[worse[twice]] = False
        return self.where(kept) if twice.any() else self


def same_classes(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Which of one detector's classes are equal, pair by pair."""
    return np.array([a == b for a, b in zip(first.tolist(), second.tolist(), strict=True)], bool)


def concentric(first: Detections, rows: np.ndarray, second: Detections, columns: np.ndarray) -> np.ndarray:
    """Which pairs of upright boxes share a centre, as a tight and a loose box round one object do."""
    a, b = first.boxes_xyxy[rows], second.boxes_xyxy[columns]
    near = np.abs(centres(a) - centres(b)) < np.minimum(a[:, 2:] - a[:, :2], b[:, 2:] - b[:, :2]) / 5
    return np.asarray(near.all(1) & (first.corners is None))


def shared_areas(first: Detections, second: Detections) -> tuple[np.ndarray, ...]:
    """For each pair that overlaps: an index into each set, the area that they share, and that of each.

    Two rotated boxes are compared as they are, since the upright boxes of parallel bars overlap.
    """
    rows, columns, shared = touching(first.boxes_xyxy, second.boxes_xyxy)
    own, other = areas(first.boxes_xyxy)[rows], areas(second.boxes_xyxy)[columns]
    if first.corners is not None and second.corners is not None:
        for pair, corners in enumerate(zip(first.corners[rows], second.corners[columns], strict=True)):
            if corners[0] is not None and corners[1] is not None:
                a, b = (points[:, :2].astype(np.float32) for points in corners)
                own[pair], other[pair] = max(cv2.contourArea(a), 1), max(cv2.contourArea(b), 1)
                shared[pair] = min(cv2.intersectConvexConvex(a, b)[0], own[pair], other[pair])
    return rows, columns, shared, own, other
