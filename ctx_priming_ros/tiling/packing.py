"""Packs regions into one compact image."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from ctx_priming_ros.core.boxes import areas
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.core.grid import Size, shrink, size_of

GAP = 8  # pixels of plain grey between tiles
GREY = 114  # the padding that most detectors were trained with
MULTIPLE = 32  # detectors pad their input to this anyway
DEFAULT_THICKNESS = 20  # pixels across which a detector is shown a target's finest detail
CANVAS_SIDES = (32, 8000)
GIVES = (0.92, 1.0, 1.08)  # a zoom may give so much, to fit a smaller canvas or to fill one
SHARP_ZOOM = 0.5  # below this, cubic interpolation would alias


@dataclass(frozen=True, eq=False)
class Layout:
    size: Size  # of the canvas
    regions: np.ndarray  # (N, 4) xyxy in the camera's pixels
    tiles: np.ndarray  # (N, 4) xyxy on the canvas
    fade: float = 0  # camera pixels of padding at a region's edge

    @cached_property
    def zooms(self) -> np.ndarray:
        """(N,) canvas pixels for each of the camera's."""
        return np.asarray((self.tiles[:, 2] - self.tiles[:, 0]) / (self.regions[:, 2] - self.regions[:, 0]))

    def render(self, image: np.ndarray, interpolation: int = cv2.INTER_CUBIC) -> np.ndarray:
        """The canvas. Each tile's padding fades to grey, because detectors miss objects among hard seams."""
        if self.size == size_of(image) and self.regions.tolist() == self.tiles.tolist() == [
            [0, 0, *self.size]
        ]:
            return image
        canvas = np.full((self.size[1], self.size[0], *image.shape[2:]), GREY, image.dtype)
        for (x0, y0, x1, y1), (u0, v0, u1, v1) in zip(
            self.regions.tolist(), self.tiles.tolist(), strict=True
        ):
            crop, tile, scale = image[y0:y1, x0:x1], canvas[v0:v1, u0:u1], (u1 - u0) / (x1 - x0)
            sharp = scale >= SHARP_ZOOM
            resized = (
                cv2.resize(crop, size_of(tile), interpolation=interpolation)
                if sharp
                else shrink(crop, size_of(tile))
            )
            tile[:] = resized.reshape(tile.shape)
            if not self.fade:
                continue
            # A ramp that shrank as much as its tile would be a hard seam again.
            width = min(int(self.fade * max(scale, math.sqrt(scale))), min(size_of(tile)) // 2)
            turned = tile.swapaxes(0, 1)
            ramp = (np.arange(1, width + 1, dtype=np.float32) / (width + 1)).reshape(
                -1, *[1] * (tile.ndim - 1)
            )
            # Where the frame ends there is no padding, and an object may reach the edge.
            for side, padded in [
                (tile, y0),
                (tile[::-1], len(image) - y1),
                (turned, x0),
                (turned[::-1], image.shape[1] - x1),
            ]:
                if padded:
                    side[:width] = side[:width] * ramp + GREY * (1 - ramp)
        return canvas


def as_canvas(given: Any) -> Size:
    """A (width, height), from that or from the side of a square."""
    sides = list(given) if hasattr(given, "__iter__") else [given, given]
    least, most = CANVAS_SIDES
    if len(sides) != 2 or not all(side in range(least, most + 1) for side in sides):
        raise PrimingError(f"canvas is (width, height), each from {least} to {most} pixels, not {given!r}")
    return int(sides[0]), int(sides[1])


def whole(size: Size, canvas: Size | None = None) -> Layout:
    """The full frame: as it is, or shrunk into the corner of a fixed canvas."""
    scale = min(1.0, *np.divide(canvas or size, size))
    tile = [0, 0, *(max(1, round(n * scale)) for n in size)]
    return Layout(canvas or size, np.array([[0, 0, *size]]), np.array([tile]))


def _place(sizes: np.ndarray, width: int) -> np.ndarray:
    """Tiles of these (N, 2) sizes, the tallest first, each as high up as it fits in this width."""
    skyline = [(0, width + GAP, 0)]  # the left, right and bottom of each stretch that is filled so far
    tiles = [(0, 0, 0, 0)] * len(sizes)
    for index, (across, down) in sorted(enumerate(sizes.tolist()), key=lambda item: -item[1][1]):
        y, x = min(
            (max(bottom for left, _, bottom in skyline[first:] if left < x + across + GAP), x)
            for first, (x, _, _) in enumerate(skyline)
            if x + across <= width
        )
        end = x + across + GAP
        after = [(max(left, end), right, bottom) for left, right, bottom in skyline if right > end]
        skyline = [*(stretch for stretch in skyline if stretch[0] < x), (x, end, y + down + GAP), *after]
        tiles[index] = x, y, x + across, y + down
    return np.array(tiles)


def _rounded_up(length: float) -> int:
    return math.ceil(length / MULTIPLE) * MULTIPLE


def _scaled(sizes: np.ndarray, scale: np.ndarray | float) -> np.ndarray:
    return np.asarray(np.round(sizes * scale).clip(1), int)


def _pack_fixed(regions: np.ndarray, size: Size, canvas: Size, fade: float) -> Layout:
    sizes = regions[:, 2:] - regions[:, :2]
    scale = min(1.0, *(canvas / sizes.max(0)), np.sqrt(canvas[0] * canvas[1] / areas(regions).sum()))
    while scale == 1 or scale > min(np.divide(canvas, size)):  # below that, the whole frame is sharper
        tiles = _place(_scaled(sizes, scale), canvas[0])
        if tiles[:, 3].max() <= canvas[1]:
            return Layout(canvas, regions, tiles, fade)
        scale *= 0.92
    return whole(size, canvas)


def pack(
    regions: np.ndarray,
    size: Size,
    canvas: Size | None = None,
    zooms: np.ndarray | None = None,
    fade: float = 0,
) -> Layout:
    """Lay out one or more regions of a frame of this size.

    Without a `canvas`, each region is shown at its zoom, and the result is as small as can be. With
    one, regions keep their resolution if they fit, and shrink together if not. Where packing gains
    nothing, the layout is the whole frame.
    """
    if canvas:
        return _pack_fixed(regions, size, canvas, fade)
    zooms = np.ones(len(regions)) if zooms is None else zooms
    best, least = whole(size), float(size[0] * size[1])
    for give in GIVES if (zooms < 1).any() else (1.0,):
        scales = np.where(zooms < 1, np.minimum(zooms * give, 1), 1)
        sizes = _scaled(regions[:, 2:] - regions[:, :2], scales[:, None])
        widest, square = int(sizes[:, 0].max()), math.sqrt((sizes + GAP).prod(1).sum())
        widths = {_rounded_up(max(widest, square * factor)) for factor in (0.7, 1, 1.25, 1.5, 2)}
        for width in sorted(widths | {_rounded_up(widest) + MULTIPLE * more for more in (1, 2, 4)}):
            tiles = _place(sizes, width)
            across, down = map(_rounded_up, tiles[:, 2:].max(0).tolist())
            if (cost := across * down / give) < least and across * down < size[0] * size[1]:
                best, least = Layout((across, down), regions, tiles, fade), cost
    return best
