"""Takes what a detector found on a canvas back to the camera."""

import numpy as np

from ctx_priming_ros.core.boxes import areas, intersections
from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.tiling.packing import Layout


def _scales(layout: Layout, tiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each of these tiles, the scale and offset from the canvas to the camera."""
    on_canvas, regions = layout.tiles[tiles], layout.regions[tiles]
    scale = (regions[:, 2:] - regions[:, :2]) / (on_canvas[:, 2:] - on_canvas[:, :2])
    return scale, regions[:, :2] - on_canvas[:, :2] * scale


def to_camera(layout: Layout, found: Detections, size: Size) -> tuple[Detections, np.ndarray]:
    """The detections in the pixels of a frame of this size, and the tile on which each was found.

    An object belongs to the one tile that holds most of its box, and is cut to that tile. Those
    whose box is empty, not finite or on no tile are left out.
    """
    if not len(layout.tiles):
        return found[:0].replace(size=size), np.zeros(0, int)
    boxes = found.boxes_xyxy
    shared = areas(intersections(np.where(np.isfinite(boxes).all(1)[:, None], boxes, 0), layout.tiles))
    kept = shared.max(1) > 0
    tiles = shared.argmax(1)[kept]
    return found[kept].cut_to(layout.tiles[tiles]).moved(*_scales(layout, tiles)).replace(size=size), tiles


def points_to_camera(layout: Layout, points: np.ndarray) -> np.ndarray:
    """(..., 2) points of the canvas in the camera's pixels; NaN for those on no tile."""
    flat = np.asarray(points, float).reshape(-1, 2)
    inside = ((flat[:, None] >= layout.tiles[:, :2]) & (flat[:, None] <= layout.tiles[:, 2:])).all(2)
    rows, tiles = np.nonzero(inside)
    scale, offset = _scales(layout, tiles)
    result = np.full_like(flat, np.nan)
    result[rows] = flat[rows] * scale + offset
    return result.reshape(np.shape(points))
