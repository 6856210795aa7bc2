"""Turns shapes in any format into the same masks and boxes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ctx_priming_ros.core.boxes import areas
from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.core.grid import Size, resample, size_of
from ctx_priming_ros.core.names import same_class
from ctx_priming_ros.io.census import SMALLEST_PART
from ctx_priming_ros.io.shapes import EVERY_CLASS, Labels, Shape
from ctx_priming_ros.prior.regions import STEPS_PER_CELL

# The EXIF orientations that swap the sides: transpose, then mirror x and y as listed.
SIDEWAYS = {5: (False, False), 6: (True, False), 7: (True, True), 8: (False, True)}


@dataclass(frozen=True, eq=False)
class Truth:
    """One class in one photo. The masks are uint8 shares of 255, at STEPS_PER_CELL times the grid."""

    boxes: np.ndarray  # (N, 4) xyxy pixels
    mask: np.ndarray
    ignored: np.ndarray | None


def _turned(shape: Shape, size: tuple[float, float], mirror: tuple[bool, bool]) -> Shape:
    outlines = [np.where(mirror, np.subtract(size, o[:, ::-1]), o[:, ::-1]) for o in shape.outlines]
    mask, flips = shape.mask, np.s_[:: -1 if mirror[1] else 1, :: -1 if mirror[0] else 1]
    return replace(shape, outlines=outlines, mask=(lambda: mask().T[flips]) if mask else None)


def in_pixels(labels: Labels, size: Size, orientation: int) -> list[Shape]:
    """The shapes in the upright photo's pixels, though drawn on a resized or unrotated copy."""
    shapes, stated = list(labels.shapes), (1, 1) if labels.relative else labels.size or size

    def fits(candidate: tuple[float, float]) -> bool:
        return abs(candidate[0] * size[1] / (candidate[1] * size[0]) - 1) < 0.03

    if not labels.relative and not fits(stated):
        if orientation not in SIDEWAYS or not fits(stated[::-1]):
            raise DataError(
                f"{labels.origin}: drawn on a {stated[0]:g}x{stated[1]:g} image, "
                f"but the photo is {size[0]}x{size[1]}"
            )
        stated = stated[::-1]
        shapes = [_turned(shape, stated, SIDEWAYS[orientation]) for shape in shapes]
    scale = np.divide(size, stated)
    return [replace(shape, outlines=[outline * scale for outline in shape.outlines]) for shape in shapes]


def _paint(canvas: np.ndarray, shape: Shape) -> np.ndarray:
    """Paint one shape, and give the (N, 4) boxes of its objects."""
    size = size_of(canvas)
    if shape.mask:
        mask = cv2.resize(shape.mask().astype(np.uint8), size, interpolation=cv2.INTER_NEAREST)
        canvas[mask > 0] = 255
        stats = np.array([cv2.boundingRect(mask)])
        if shape.many:
            stats = cv2.connectedComponentsWithStats(mask)[2][1:]
            stats = stats[stats[:, 4] >= SMALLEST_PART]
        return np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]])
    # Rounding makes a format's number of decimals irrelevant.
    outlines = [np.floor(outline.clip(-1e6, 1e6) + 0.51).astype(np.int32) for outline in shape.outlines]
    for outline in outlines:
        low, high = outline.min(0), outline.max(0)
        if cv2.contourArea(outline) == np.prod(high - low, dtype=float):
            canvas[max(low[1], 0) : max(high[1], 0), max(low[0], 0) : max(high[0], 0)] = 255
        else:
            cv2.fillPoly(canvas, [outline * 2 - 1], 255, shift=1)
    points = np.concatenate(outlines)
    return np.array([[*points.min(0), *points.max(0)]]).clip(0, size * 2)


def truth_of(shapes: Sequence[Shape], label: str, size: Size, grid: Size) -> Truth:
    mine = [shape for shape in shapes if same_class(shape.label, label) or shape.label == EVERY_CLASS]

    def painted(group: list[Shape]) -> tuple[np.ndarray, np.ndarray]:
        canvas = np.zeros(size[::-1], np.uint8)
        boxes = np.concatenate([np.zeros((0, 4), int), *(_paint(canvas, shape) for shape in group)])
        boxes = np.unique(boxes[areas(boxes) > 0], axis=0) if len(boxes) else boxes
        return boxes, resample(canvas, (grid[0] * STEPS_PER_CELL, grid[1] * STEPS_PER_CELL))

    ignored = [shape for shape in mine if shape.ignore or shape.label == EVERY_CLASS]
    return Truth(
        *painted([shape for shape in mine if shape not in ignored]), painted(ignored)[1] if ignored else None
    )
