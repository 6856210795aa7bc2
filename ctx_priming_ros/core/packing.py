"""Packs regions into one compact image, and maps the boxes found there back to the camera."""

from dataclasses import dataclass

import numpy as np

from ctx_priming_ros.core.boxes import areas, intersections
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.core.frame import check_size
from ctx_priming_ros.core.grid import Size, shrink

GAP = 8  # pixels of plain grey between tiles
GREY = 114  # the padding that most detectors were trained with
MULTIPLE = 32  # detectors pad their input to this anyway
DEFAULT_THICKNESS = 96
MOST_SHRINK = 0.5


@dataclass(frozen=True, eq=False)
class Layout:
    size: Size  # of the canvas
    regions: np.ndarray  # (N, 4) xyxy in the camera's pixels
    tiles: np.ndarray  # (N, 4) xyxy on the canvas

    def render(self, image: np.ndarray) -> np.ndarray:
        canvas = np.full((self.size[1], self.size[0], *image.shape[2:]), GREY, image.dtype)
        for (x0, y0, x1, y1), (u0, v0, u1, v1) in zip(
            self.regions.tolist(), self.tiles.tolist(), strict=True
        ):
            tile = canvas[v0:v1, u0:u1]
            tile[:] = shrink(image[y0:y1, x0:x1], (u1 - u0, v1 - v0)).reshape(tile.shape)
        return canvas

    def to_camera(self, boxes_xyxy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Camera boxes, and the index of the canvas box behind each.

        A box belongs to the one tile that holds most of it, and is cut to that tile. Boxes that are
        empty, not finite or on no tile are left out.
        """
        finite = np.flatnonzero(np.isfinite(boxes_xyxy).all(1))
        if not len(self.tiles):
            return np.zeros((0, 4)), finite[:0]
        parts = intersections(boxes_xyxy[finite], self.tiles)
        owners = areas(parts).argmax(1)
        parts = parts[np.arange(len(finite)), owners]
        tiles, regions = self.tiles[owners], self.regions[owners]
        zoom = np.tile((regions[:, 2:] - regions[:, :2]) / (tiles[:, 2:] - tiles[:, :2]), 2)
        boxes = (parts - np.tile(tiles[:, :2], 2)) * zoom + np.tile(regions[:, :2], 2)
        on_tile = areas(parts) > 0
        return boxes[on_tile], finite[on_tile]


def whole(size: Size, canvas: Size | None = None) -> Layout:
    """The full frame: as it is, or shrunk into the corner of a fixed canvas."""
    scale = min(1.0, *np.divide(canvas or size, size))
    tile = [0, 0, *(max(1, round(n * scale)) for n in size)]
    return Layout(canvas or size, np.array([[0, 0, *size]]), np.array([tile]))


def _place(sizes: np.ndarray, width: int) -> np.ndarray:
    """Tiles of these (N, 2) sizes, the tallest first, each as high up as it fits in this width."""
    skyline, starts = np.zeros(width + GAP, int), [0]
    tiles = np.zeros((len(sizes), 4), int)
    for index in np.argsort(-sizes[:, 1], kind="stable"):
        across, down = sizes[index].tolist()
        y, x = min((int(skyline[x : x + across + GAP].max()), x) for x in starts if x + across <= width)
        skyline[x : x + across + GAP] = y + down + GAP
        starts = [0, *(np.flatnonzero(np.diff(skyline)) + 1).tolist()]
        tiles[index] = x, y, x + across, y + down
    return tiles


def _rounded_up(length: float) -> int:
    return int(np.ceil(length / MULTIPLE)) * MULTIPLE


def _scaled(sizes: np.ndarray, scale: np.ndarray | float) -> np.ndarray:
    return np.asarray(np.round(sizes * scale).clip(1), int)


def _pack_fixed(regions: np.ndarray, size: Size, canvas: Size) -> Layout:
    sizes = regions[:, 2:] - regions[:, :2]
    scale = min(1.0, *(canvas / sizes.max(0)), np.sqrt(canvas[0] * canvas[1] / areas(regions).sum()))
    while scale == 1 or scale > min(np.divide(canvas, size)):  # below that, the whole frame is sharper
        tiles = _place(_scaled(sizes, scale), canvas[0])
        if tiles[:, 3].max() <= canvas[1]:
            return Layout(canvas, regions, tiles)
        scale *= 0.92
    return whole(size, canvas)


def pack(
    regions: np.ndarray, size: Size, canvas: Size | None = None, thickness: int = DEFAULT_THICKNESS
) -> Layout:
    """Lay out one or more regions of a frame of this size.

    Without a `canvas`, the result is as small as can be: a region whose shorter side exceeds
    `thickness` pixels is shrunk towards that, by half at most (0 shrinks none). With one, regions keep
    their resolution if they fit, and shrink together if not. Where packing gains nothing, the
    layout is the whole frame.
    """
    if thickness < 0:
        raise PrimingError(f"thickness must be 0 or more pixels, not {thickness}")
    if canvas:
        return _pack_fixed(regions, size, check_size(*canvas))
    sizes = regions[:, 2:] - regions[:, :2]
    if thickness:
        sizes = _scaled(sizes, (thickness / sizes.min(1, keepdims=True)).clip(MOST_SHRINK, 1))
    widest, square = sizes[:, 0].max(), np.sqrt((sizes + GAP).prod(1).sum())
    widths = {_rounded_up(max(widest, square * factor)) for factor in (0.7, 1, 1.25, 1.5, 2)}
    layouts = [whole(size)]
    for width in sorted(widths | {_rounded_up(widest) + MULTIPLE * more for more in (1, 2, 4)}):
        tiles = _place(sizes, width)
        layouts.append(
            Layout((_rounded_up(tiles[:, 2].max()), _rounded_up(tiles[:, 3].max())), regions, tiles)
        )
    return min(layouts, key=lambda layout: layout.size[0] * layout.size[1])
