"""Draws the cameras' tiles on the canvas, and takes the detector's boxes back to each camera."""

from collections.abc import Mapping

import numpy as np

from ctx_priming_ros.core.boxes import INWARD, between
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.core.grid import Size, shrink, size_of
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.motion.pyramid import Pyramid
from ctx_priming_ros.search.look import reach_of
from ctx_priming_ros.tiling.answers import to_camera
from ctx_priming_ros.tiling.packing import GREY, Layout
from ctx_priming_ros.tiling.parameters import TILING
from ctx_priming_ros.tracking.measurements import Measurements

MOST_BOXES = 2000  # in one answer


def blank(size: Size) -> np.ndarray:
    return np.full((size[1], size[0], 3), GREY, np.uint8)


def draw(canvas: np.ndarray, layout: Layout, frame: Frame, pyramid: Pyramid) -> None:
    """Coarse tiles come from the pyramid, so a frame that needs no close look is never converted whole."""
    whole = None
    for region, (x0, y0, x1, y1), zoom in zip(
        layout.regions, layout.tiles.tolist(), layout.zooms, strict=True
    ):
        source = pyramid.levels[0]
        if zoom * frame.size[0] > 1.05 * source.shape[1]:
            source = whole = frame.bgr(frame.size) if whole is None else whole
        left, top, right, bottom = (region * (size_of(source) * 2) // (frame.size * 2)).tolist()
        crop = source[top : max(bottom, top + 1), left : max(right, left + 1)]
        canvas[y0:y1, x0:x1] = shrink(crop, (x1 - x0, y1 - y0))


def measured(
    answer: Detections, layouts: Mapping[str, Layout], sizes: Mapping[str, Size]
) -> dict[str, Measurements]:
    """The boxes on each camera's tiles, in its pixels."""
    if len(answer) > MOST_BOXES:
        raise PrimingError(
            f"the detector gave {len(answer):,} boxes, and the limit is {MOST_BOXES:,}: "
            "raise its threshold, or turn on its non-maximum suppression"
        )
    regions, tiles = (
        np.vstack([getattr(each, part) for each in layouts.values()]) for part in ("regions", "tiles")
    )
    together = Layout((0, 0), regions, tiles)
    found, on_tile = to_camera(together, answer, (0, 0))
    sides = found.boxes_xyxy[:, 2:] - found.boxes_xyxy[:, :2]
    usable = np.isfinite(found.scores) & (sides.min(1) >= 0.5)
    results, first = {}, 0
    for name, layout in layouts.items():
        mine = usable & (on_tile >= first) & (on_tile < first + len(layout.tiles))
        results[name] = _measurements(found[mine], on_tile[mine] - first, layout, sizes[name])
        first += len(layout.tiles)
    return results


def _measurements(found: Detections, tiles: np.ndarray, layout: Layout, size: Size) -> Measurements:
    boxes = between(found.boxes_xyxy, 0, np.array(size * 2))  # against rounding
    reach, zooms = reach_of(layout.regions, size)[tiles], layout.zooms[tiles]
    lengths = (boxes[:, 2:] - boxes[:, :2])[:, (0, 1, 0, 1)]
    cut = (boxes - reach) * INWARD < TILING.edge / zooms[:, None] + lengths / 100
    return Measurements(found.replace(boxes_xyxy=boxes, size=size), tiles, zooms, reach, cut).merged()
