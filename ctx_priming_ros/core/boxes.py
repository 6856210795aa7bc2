"""Boxes: checking them, reading a map inside them, and turning them into a likelihood."""

import cv2
import numpy as np

from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.core.grid import Size, size_of

PROBES = (np.arange(5) + 0.5) / 5  # where a box is read, along each of its sides
INWARD = np.array([1, 1, -1, -1])  # the direction in which each of x0, y0, x1 and y1 makes a box smaller


def as_detections(boxes_xyxy: object, scores: object) -> tuple[np.ndarray, np.ndarray]:
    """(N, 4) boxes with ordered corners and (N,) scores, from anything array-like."""
    try:
        boxes = np.asarray([] if boxes_xyxy is None else boxes_xyxy, float)
        values = np.asarray([] if scores is None else scores, float).reshape(-1)
    except (TypeError, ValueError) as error:
        raise PrimingError(f"expected (N, 4) xyxy boxes and (N,) scores, all numbers: {error}") from error
    if not boxes.size:
        boxes = boxes.reshape(0, 4)
    if boxes.shape != (len(values), 4):
        raise PrimingError(
            f"expected (N, 4) xyxy boxes and (N,) scores, got {boxes.shape} and {values.shape}"
        )
    return np.hstack([np.minimum(boxes[:, :2], boxes[:, 2:]), np.maximum(boxes[:, :2], boxes[:, 2:])]), values


def clipped(boxes_xyxy: np.ndarray, size: Size) -> np.ndarray:
    """The part of each box that is on the image. A box that is not finite becomes empty."""
    finite = np.isfinite(boxes_xyxy).all(1, keepdims=True)
    return np.asarray(np.where(finite, boxes_xyxy, 0).clip(0, size * 2))


def between(values: np.ndarray, low: np.ndarray | float, high: np.ndarray | float) -> np.ndarray:
    """np.clip, which before numpy 1.25 takes five times as long on a few values."""
    return np.asarray(np.minimum(np.maximum(values, low), high))


def areas(boxes_xyxy: np.ndarray) -> np.ndarray:
    sides = np.maximum(boxes_xyxy[..., 2:] - boxes_xyxy[..., :2], 0)
    return np.asarray(sides[..., 0] * sides[..., 1])


def centres(boxes_xyxy: np.ndarray) -> np.ndarray:
    return np.asarray((boxes_xyxy[:, :2] + boxes_xyxy[:, 2:]) / 2)


def box_sizes(boxes_xyxy: np.ndarray) -> np.ndarray:
    """The root of each box's area."""
    return np.asarray(np.sqrt(np.maximum(areas(boxes_xyxy), 1)))


def intersections(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(N, M, 4): the box that each pair shares, of area 0 where they share nothing."""
    a, b = first[:, None], second[None]
    return np.concatenate([np.maximum(a[..., :2], b[..., :2]), np.minimum(a[..., 2:], b[..., 2:])], -1)


def probe(values: np.ndarray, boxes_xyxy: np.ndarray, size: Size) -> np.ndarray:
    """(N, 25) readings of a map, spread over each box of an image of this size."""
    boxes = boxes_xyxy * np.tile(np.divide(size_of(values), size), 2) - 0.5
    x = np.tile(boxes[:, :1] + PROBES * (boxes[:, 2:3] - boxes[:, :1]), len(PROBES)).astype(np.float32)
    y = np.repeat(boxes[:, 1:2] + PROBES * (boxes[:, 3:] - boxes[:, 1:2]), len(PROBES), 1).astype(np.float32)
    readings = np.empty_like(x)
    for start in range(0, len(x), 30000):  # remap takes fewer than 32,767 rows
        part = np.s_[start : start + 30000]
        readings[part] = cv2.remap(
            values, x[part], y[part], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )
    return readings


def boxes_to_likelihood(boxes_xyxy: np.ndarray, scores: np.ndarray, size: Size, grid: Size) -> np.ndarray:
    """A map that holds, in each cell, the best score times the share of the cell that its box covers."""
    boxes_xyxy, scores = as_detections(boxes_xyxy, scores)
    likelihood = np.zeros(grid[::-1], np.float32)
    left, top = np.arange(grid[0]), np.arange(grid[1])
    cells = clipped(boxes_xyxy, size) * np.tile(np.divide(grid, size), 2)
    for (x0, y0, x1, y1), score in zip(cells, np.nan_to_num(scores).clip(0, 1), strict=True):
        across = (np.minimum(left + 1, x1) - np.maximum(left, x0)).clip(0)
        down = (np.minimum(top + 1, y1) - np.maximum(top, y0)).clip(0)
        np.maximum(likelihood, score * np.outer(down, across), out=likelihood)
    return likelihood
