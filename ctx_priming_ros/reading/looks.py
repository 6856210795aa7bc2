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
        self, image: np.ndarray, regions: np.ndarray, zooms: np.ndarray, known_xyxy: np.ndarray
    ) -> Measurements:
        """What is whole and clear in the regions. Known objects get no second look."""
        size, parts = size_of(image), []
        for _ in range(LOOKS):
            layouts = self._layouts(*_united(regions, zooms), size)
            seen = _joined([self._shown(image, layout) for layout in layouts])
            boxes = seen.found.boxes_xyxy
            sides = boxes[:, 2:] - boxes[:, :2]
            # A word is cut between two letters, and anything where the tile fades, both short of the edge.
            gaps = (sides[:, 1] * (sides[:, 0] > sides[:, 1]) / 3)[:, None] * [1, 0, 1, 0]
            fades = (READING.fade + 1) / np.sqrt(seen.zooms)[:, None]
            cut = seen.cut | ((boxes - seen.reach) * INWARD < np.maximum(gaps, fades))
            good = ~cut.any(1) & ((seen.zooms > 0.9) | (sides.min(1) * seen.zooms >= READING.large))
            parts.append(seen.where(good))
            # A box as high as its tile is often the tile itself. If not, the overview will find it.
            again = ~good & ~(cut[:, 1] & cut[:, 3]) & (seen.found.scores >= self._min_score)
            again &= ~_inside(boxes, np.vstack([known_xyxy, *(part.found.boxes_xyxy for part in parts)]))
            if not again.any():
                break
            regions = _widened(boxes[again], cut[again], size)
            zooms = np.minimum(READING.close / sides[again].min(1), 1)
        return _joined(parts).merged()

    def _layouts(self, regions: np.ndarray, zooms: np.ndarray, size: Size) -> Iterator[Layout]:
        """One canvas for all. A fixed one is filled as often as it takes to keep each region's zoom."""
        if not (canvas := canvas_of(self._detector)):
            yield pack(regions, size, None, zooms, READING.fade)
            return
        fitting = ((regions[:, 2:] - regions[:, :2]) * zooms[:, None] <= canvas).all(1) | (zooms < 0.5)
        shrunk = fitting & ((regions[:, 2:] - regions[:, :2]) > canvas).any(1)
        for region in regions[shrunk]:
            yield pack(region[None], size, canvas)
        batch: list[list[int]] = []
        for piece in (piece for region in regions[~shrunk].tolist() for piece in _pieces(region, canvas)):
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


def _united(regions: np.ndarray, zooms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """With each pair replaced by the box round both, at the greater zoom, wherever that costs little more."""
    while len(regions) > 1:
        unions = np.minimum(regions[:, None] * INWARD, regions * INWARD) * INWARD
        costs, closer = areas(regions) * zooms**2, np.maximum(zooms[:, None], zooms)
        savings = np.triu(1.1 * (costs[:, None] + costs) - areas(unions) * closer**2, 1)
        pair = np.unravel_index(savings.argmax(), savings.shape)
        if savings[pair] <= 0:
            break
        regions = np.vstack([np.delete(regions, pair, 0), unions[pair]])
        zooms = np.append(np.delete(zooms, pair), closer[pair])
    return regions, zooms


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
