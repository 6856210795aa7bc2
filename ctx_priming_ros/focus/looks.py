"""A look: one answer of the detector, in the camera's pixels, with each object in it once."""

from dataclasses import dataclass

import numpy as np

from ctx_priming_ros.core.boxes import areas, between
from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.core.matching import touching
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.tiling.answers import to_camera
from ctx_priming_ros.tiling.packing import Layout

EDGE = 2.5  # canvas pixels. A box that ends this near its tile's edge may go on beyond it
EDGE_SHARE = 0.01  # and this share of its own length
THINNEST = 0.01  # camera pixels
TWICE = 0.45  # the IoU from which boxes on two tiles are one object
OTHER_CLASS = 0.7  # and where their classes differ
INWARD = np.array([1, 1, -1, -1])


def alike(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Which of one detector's classes are equal, pair by pair."""
    return np.array([a == b for a, b in zip(first.tolist(), second.tolist(), strict=True)], bool)


def concentric(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Which pairs of boxes share a centre, as a detector's tight and loose box round one object do."""
    apart = np.abs(first[:, :2] + first[:, 2:] - second[:, :2] - second[:, 2:])
    return np.asarray(
        (apart < np.minimum(first[:, 2:] - first[:, :2], second[:, 2:] - second[:, :2]) / 2).all(1)
    )


def zooms_of(layout: Layout) -> np.ndarray:
    return np.asarray(
        (layout.tiles[:, 2] - layout.tiles[:, 0]) / (layout.regions[:, 2] - layout.regions[:, 0])
    )


def open_ended(regions: np.ndarray, size: Size) -> np.ndarray:
    """Regions that go on for ever where they reach the frame's edge, as nothing can be cut there."""
    return np.where((regions - [0, 0, *size]) * INWARD <= 0, -1e6 * INWARD, regions)


@dataclass(frozen=True, eq=False)
class Look:
    size: Size
    found: Detections
    tiles: np.ndarray  # (N,) the tile on which each object was found
    zooms: np.ndarray  # (N,) that tile's
    reach: np.ndarray  # (N, 4) and its region, open-ended
    cut: np.ndarray  # (N, 4) which sides of its box end at that tile's edge

    @staticmethod
    def of(layout: Layout, answer: Detections, size: Size) -> "Look":
        found, tiles = to_camera(layout, answer, size)
        boxes = found.boxes_xyxy
        usable = np.isfinite(found.scores) & (boxes[:, 2:] - boxes[:, :2] >= THINNEST).all(1)
        if not usable.all():
            found, tiles = found[usable], tiles[usable]
        boxes = between(found.boxes_xyxy, 0, np.array(size * 2))  # against rounding
        found = found.replace(boxes_xyxy=boxes)
        reach = open_ended(layout.regions, size)[tiles]
        room = (boxes - reach) * INWARD
        sides = (boxes[:, 2:] - boxes[:, :2])[:, [0, 1, 0, 1]]
        zooms = zooms_of(layout)[tiles]
        return Look(size, found, tiles, zooms, reach, room < EDGE / zooms[:, None] + EDGE_SHARE * sides)

    def where(self, kept: np.ndarray) -> "Look":
        return (
            self
            if kept.all()
            else Look(
                self.size,
                self.found[kept],
                self.tiles[kept],
                self.zooms[kept],
                self.reach[kept],
                self.cut[kept],
            )
        )

    def merged(self) -> "Look":
        """Of an object that is on several tiles, only the best box: whole if possible, then the surest."""
        boxes, whole = self.found.boxes_xyxy, ~self.cut.any(1)
        rank = np.argsort(np.lexsort((self.found.scores, whole)))
        worse, better, shared = touching(boxes, boxes)
        pairs = (self.tiles[worse] != self.tiles[better]) & (rank[worse] < rank[better])
        if not pairs.any():
            return self
        worse, better, shared = worse[pairs], better[pairs], shared[pairs]
        area = areas(boxes)
        overlap = shared / np.where(whole[worse], area[worse] + area[better] - shared, 1.3 * area[worse])
        same = alike(self.found.classes[worse], self.found.classes[better])
        kept = np.ones(len(boxes), bool)
        twice = (overlap >= np.where(same, TWICE, OTHER_CLASS)) | (
            same & concentric(boxes[worse], boxes[better])
        )
        kept[worse[twice]] = False
        return self.where(kept)
