"""Shows a detector some regions of a frame, and looks again at what their edges cut."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from ctx_priming_ros.adapters.results import ask, canvas_of, hint_level
from ctx_priming_ros.core.boxes import INWARD, areas
from ctx_priming_ros.core.grid import Size, size_of
from ctx_priming_ros.core.matching import touching
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.prior.prior import Detector
from ctx_priming_ros.reading.parameters import READING
from ctx_priming_ros.tiling.mosaic import measured
from ctx_priming_ros.tiling.packing import Layout, pack
from ctx_priming_ros.tracking.measurements import Measurements

LOOKS = 3  # at most, for one thing in one frame


class Looker:
    def __init__(self, detector: Detector, min_score: float) -> None:
        self._detector, self._min_score = detector, min_score
        self.pixels = 0  # that the detector has been shown

    def look(
        self, image: np.ndarray, regions: np.ndarray, overview: bool, known_xyxy: np.ndarray
    ) -> Measurements:
        """What is whole in the regions at the camera's resolution and, with `overview`, large anywhere."""
        size, regions, parts = size_of(image), united(regions), []
        zooms = np.ones(len(regions))
        if overview:
            regions = np.vstack([regions, [0, 0, *size]])
            zooms = np.append(zooms, min(READING.overview_side / max(size), 1))
        for _ in range(LOOKS):
            seen = _joined([self._shown(image, layout) for layout in self._layouts(regions, zooms, size)])
            boxes = seen.found.boxes_xyxy
            sides = boxes[:, 2:] - boxes[:, :2]
            # A word is cut between two letters, and anything where the tile fades, both short of the edge.
            gaps = (sides[:, 1] * (sides[:, 0] > sides[:, 1]) / 3)[:, None] * [1, 0, 1, 0]
            cut = (boxes - seen.reach) * INWARD < np.maximum(gaps, READING.fade + 1)
            cut |= seen.cut
            clear = (seen.zooms > 0.9) | (sides.min(1) * seen.zooms >= READING.large)
            parts.append(seen.where(clear & ~cut.any(1)))
            # What is large is left to the overview, and a box round a whole tile is often the tile itself.
            again = cut.any(1) & ~(cut[:, 1] & cut[:, 3]) & (seen.found.scores >= self._min_score)
            again &= sides.min(1) * READING.overview_side < READING.large * max(size)
            again &= ~_inside(boxes, np.vstack([known_xyxy, *(part.found.boxes_xyxy for part in parts)]))
            if not again.any():
                break
            regions = united(_widened(boxes[again], cut[again], size))
            zooms = np.ones(len(regions))
        return _joined(parts).merged()

    def _layouts(self, regions: np.ndarray, zooms: np.ndarray, size: Size) -> Iterator[Layout]:
        """One canvas for all. A fixed one is filled as often as it takes to keep each region's zoom."""
        if not (canvas := canvas_of(self._detector)):
            yield pack(regions, size, None, zooms, READING.fade)
            return
        for region in regions[zooms < 1]:
            yield pack(region[None], size, canvas)
        batch: list[list[int]] = []
        for piece in (piece for region in regions[zooms >= 1].tolist() for piece in _pieces(region, canvas)):
            if batch and pack(np.array([*batch, piece]), size, canvas).zooms.min() < 1:
                yield pack(np.array(batch), size, canvas)
                batch = []
            batch.append(piece)
        if batch:
            yield pack(np.array(batch), size, canvas)

    def _shown(self, image: np.ndarray, layout: Layout) -> Measurements:
        canvas = layout.render(image)
        self.pixels += canvas.shape[0] * canvas.shape[1]
        # A detector may write on its input.
        answer = ask(
            self._detector, canvas.copy() if canvas is image else canvas, hint_level(self._min_score)
        )
        return measured(Detections.of(answer), {"": layout}, {"": size_of(image)})[""]


def united(regions: np.ndarray) -> np.ndarray:
    """With each pair replaced by the box round both, wherever that takes no more pixels."""
    while len(regions) > 1:
        unions = np.minimum(regions[:, None] * INWARD, regions * INWARD) * INWARD
        savings = np.triu(1.1 * (areas(regions)[:, None] + areas(regions)) - areas(unions), 1)
        first, second = np.unravel_index(savings.argmax(), savings.shape)
        if savings[first, second] <= 0:
            break
        regions = np.vstack([np.delete(regions, [first, second], 0), unions[first, second]])
    return regions


def _pieces(region: list[int], canvas: Size) -> list[list[int]]:
    """Boxes that cover the region, overlap a little, and each fit the canvas."""
    spans = []
    for low, high, side in zip(region[:2], region[2:], canvas, strict=True):
        overlap = min(2 * READING.margin, side // 2)
        count = max(math.ceil((high - low - overlap) / (side - overlap)), 1)
        starts = np.linspace(low, high - overlap, count + 1).astype(int).tolist()
        spans.append([(start, end + overlap) for start, end in itertools.pairwise(starts)])
    return [[x0, y0, x1, y1] for y0, y1 in spans[1] for x0, x1 in spans[0]]


def _joined(parts: list[Measurements]) -> Measurements:
    tiles = [part.tiles * len(parts) + index for index, part in enumerate(parts)]  # no two share a number
    columns = (np.concatenate([getattr(part, name) for part in parts]) for name in ("zooms", "reach", "cut"))
    return Measurements(Detections.joined([part.found for part in parts]), np.concatenate(tiles), *columns)


def _inside(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Which boxes lie mostly within one of the others."""
    rows, _, shared = touching(boxes, others)
    return np.isin(np.arange(len(boxes)), rows[shared >= 0.7 * areas(boxes)[rows]])


def _widened(boxes: np.ndarray, cut: np.ndarray, size: Size) -> np.ndarray:
    """Regions that go on well beyond each box's cut sides."""
    sides = boxes[:, 2:] - boxes[:, :2]
    shorter = sides.min(1, keepdims=True)
    further = np.tile(np.maximum(sides, shorter * [4, 1]), 2)
    regions = boxes - INWARD * (READING.margin + np.where(cut, further, shorter / 2))
    return np.asarray(regions.round().clip(0, size * 2), int)
