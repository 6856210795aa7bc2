"""The detector under test, and how it is shown a whole or a shrunk frame."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from ctx_priming_ros.adapters.results import ask
from ctx_priming_ros.core.grid import Size, shrink, size_of
from ctx_priming_ros.core.matching import overlapping
from ctx_priming_ros.detections import Detections

SAME_OBJECT = 0.45  # IoU
TILE_OVERLAP = 0.25
EDGE = 3  # pixels; a box that ends this near a tile's inner edge was cut by it
STRIDE = 32


def bare(found: Detections) -> Detections:
    """Only what is judged, so that a long run stays small."""
    found = Detections(found.boxes_xyxy, found.scores, found.classes.astype(str))
    return found[np.isfinite(found.boxes_xyxy).all(1) & np.isfinite(found.scores)]


def leaders(found: Detections, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each box, the row that stands for it: its own, unless it is paired with a better leader."""
    ranks, leader = np.argsort(np.argsort(-found.scores, kind="stable")), np.arange(len(found))
    for pair in np.argsort(ranks[rows], kind="stable"):
        row, other = rows[pair], others[pair]
        if ranks[row] < ranks[other] and leader[row] == row and leader[other] == other:
            leader[other] = row
    return leader


def merged(parts: Sequence[Detections]) -> Detections:
    found = Detections.joined(parts)
    rows, others, _ = overlapping(found.boxes_xyxy, found.boxes_xyxy, SAME_OBJECT, (found.classes,) * 2)
    return found[leaders(found, rows, others) == np.arange(len(found))]


def scale_to_fit(size: Size, canvas: Size) -> float:
    return float(min(1, *np.divide(canvas, size)))


def canvas_for(size: Size, share: float) -> Size:
    """The size in whole strides, within this share of the pixels, that shrinks a frame least."""
    blocks = max(1, int(share * size[0] * size[1]) // STRIDE**2)
    sizes = [(across * STRIDE, blocks // across * STRIDE) for across in range(1, blocks + 1)]
    return max(sizes, key=lambda canvas: scale_to_fit(size, canvas))


def _starts(length: int, tile: int) -> list[int]:
    count = 1 + int(np.ceil(max(0, length - tile) / (tile * (1 - TILE_OVERLAP))))
    return [round(start) for start in np.linspace(0, max(0, length - tile), count)]


@dataclass(frozen=True)
class Subject:
    detector: Callable[..., Any]
    canvas: Size | None = None  # its fixed input

    def __call__(self, image: np.ndarray) -> Detections:
        return Detections.of(ask(self.detector, image))

    def at_scale(self, image: np.ndarray, scale: float) -> Detections:
        """What it finds in a shrunk image. One that is still too large for its input is seen in tiles."""
        width, height = (max(1, round(side * scale)) for side in size_of(image))
        small = shrink(image, (width, height))
        fits = self.canvas is None or scale_to_fit((width, height), self.canvas) == 1
        found = bare(self(small)) if fits or not self.canvas else self._tiled(small, self.canvas)
        return found.moved(np.divide(size_of(image), (width, height)), 0)

    def shrunk(self, image: np.ndarray, canvas: Size) -> Detections:
        return self.at_scale(image, scale_to_fit(size_of(image), canvas))

    def whole(self, image: np.ndarray) -> Detections:
        """Every pixel. With a fixed input, the shrunk frame adds the objects that the tiles cut."""
        found = self.at_scale(image, 1)
        if self.canvas is None or scale_to_fit(size_of(image), self.canvas) == 1:
            return found
        return merged([found, self.shrunk(image, self.canvas)])

    def _tiled(self, image: np.ndarray, tile: Size) -> Detections:
        (width, height), parts = size_of(image), []
        for x, y in product(_starts(width, tile[0]), _starts(height, tile[1])):
            part = np.ascontiguousarray(image[y : y + tile[1], x : x + tile[0]])
            found, edges = bare(self(part)).moved(1, (x, y)), np.array([x, y, *np.add((x, y), size_of(part))])
            cut = (np.abs(found.boxes_xyxy - edges) < EDGE) & (edges != (0, 0, width, height))
            parts.append(found[~cut.any(1)])
        return merged(parts)
