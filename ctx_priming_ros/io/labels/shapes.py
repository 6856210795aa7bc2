"""The geometry that several label formats share."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import partial

import cv2
import numpy as np

from ctx_priming_ros.core.frame import check_size
from ctx_priming_ros.io.shapes import Shape

ANGLES = np.linspace(0, 2 * np.pi, 32, endpoint=False)


def ellipse(x: float, y: float, radius_x: float, radius_y: float) -> list[np.ndarray]:
    return [np.column_stack([x + radius_x * np.cos(ANGLES), y + radius_y * np.sin(ANGLES)])]


def rotated(outlines: list[np.ndarray], degrees: float, pivot: np.ndarray | None = None) -> list[np.ndarray]:
    """One outline, turned clockwise on the screen about its centre or about `pivot`."""
    if not degrees:
        return outlines
    pivot = outlines[0].mean(0) if pivot is None else pivot
    cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return [(outlines[0] - pivot) @ np.array([[cosine, sine], [-sine, cosine]]) + pivot]


def from_runs(counts: Sequence[int], rows: int, columns: int) -> np.ndarray:
    """A mask from the lengths of its runs, row by row. The first run is of background."""
    check_size(columns, rows)
    if sum(counts) != rows * columns or min(counts) < 0:
        raise ValueError(f"its runs do not add up to {rows * columns} pixels")
    return np.repeat(np.arange(len(counts)) % 2 == 1, counts).reshape(rows, columns)


def pasted(patch: np.ndarray, left: int, top: int, size: tuple[int, int]) -> np.ndarray:
    """A mask of the whole image that holds this patch."""
    mask = np.zeros(check_size(*size)[::-1], bool)
    patch = patch[max(-top, 0) :, max(-left, 0) :]
    area = mask[max(top, 0) :, max(left, 0) :][: patch.shape[0], : patch.shape[1]]
    area[:] = patch[: area.shape[0], : area.shape[1]]
    return mask


def _union(parts: Sequence[Shape]) -> np.ndarray:
    mask = np.logical_or.reduce([part.mask() for part in parts if part.mask]).astype(np.uint8)
    for outline in (outline for part in parts for outline in part.outlines):
        cv2.fillPoly(mask, [np.round(outline.clip(-1e5, 1e5)).astype(np.int32)], 1)
    return np.asarray(mask > 0)


def grouped(members: Iterable[tuple[Hashable, Shape]]) -> list[Shape]:
    """Shapes of one class and one group are parts of one object. The group None is no group."""
    groups = defaultdict(list)
    for number, (group, shape) in enumerate(members):
        groups[number if group is None else (group, shape.label, shape.ignore)].append(shape)
    return [_joined(parts) for parts in groups.values()]


def _joined(parts: Sequence[Shape]) -> Shape:
    first = parts[0]
    if len(parts) == 1:
        return first
    if any(part.mask for part in parts):
        return Shape(first.label, mask=partial(_union, parts), ignore=first.ignore)
    return Shape(first.label, [outline for part in parts for outline in part.outlines], ignore=first.ignore)
