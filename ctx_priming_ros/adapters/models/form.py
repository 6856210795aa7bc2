"""What every family of models provides, and the arithmetic that they share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.core.runtime import Session

PYRAMIDS = ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32), (16, 32))  # the strides of a head's grids
MOST_CANDIDATES = 10_000

Outputs = Sequence[np.ndarray]


@dataclass(frozen=True)
class Trial:
    """A file, and what it gave for a grey image of this size."""

    file: Session
    size: Size
    outputs: Outputs

    def strides(self, rows: int, per_cell: int = 1) -> tuple[int, ...] | None:
        """The strides of the grids that would give so many rows."""
        width, height = self.size
        for strides in PYRAMIDS:
            if rows == per_cell * sum((width // stride) * (height // stride) for stride in strides):
                return strides
        return None


@dataclass(frozen=True)
class Candidates:
    """What a network proposes, before overlaps are removed."""

    boxes_xyxy: np.ndarray
    scores: np.ndarray
    numbers: np.ndarray  # of the classes
    corners: np.ndarray | None = None
    # Further fields of a Detections, for the rows that are kept.
    details: Callable[[np.ndarray], dict[str, Any]] = lambda rows: {}


@dataclass(frozen=True)
class Form:
    name: str
    read: Callable[[Outputs, Size, float], Candidates]  # given the input's size, and the least score
    class_count: int | None  # None where the shapes do not tell
    overlap: float | None  # the IoU that the family suppresses at; None where the network has done it
    rgb: bool = True
    scale: float = 1 / 255
    mean: float = 0.0
    stride: int = 32
    names: tuple[str, ...] = ()


def from_centres(centres: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return np.hstack([centres - sizes / 2, centres + sizes / 2])


def best_class(objectness: np.ndarray, chances: np.ndarray, least: float) -> tuple[np.ndarray, ...]:
    """The rows that score over `least`, their scores and their classes."""
    rows = np.flatnonzero(objectness > least)
    scores = objectness[rows] * chances[rows].max(1)
    rows = rows[scores > least]
    return rows, scores[scores > least], chances[rows].argmax(1)


def unsuppressed(found: Candidates, groups: np.ndarray, overlap: float) -> np.ndarray:
    """The rows that no better box of the same group overlaps, the best first."""
    apart = 100_000.0 * groups[:, None]
    if found.corners is None:
        corners, sizes = found.boxes_xyxy[:, :2], found.boxes_xyxy[:, 2:] - found.boxes_xyxy[:, :2]
        boxes, suppress = np.hstack([corners + apart, sizes]).tolist(), cv2.dnn.NMSBoxes
        return np.ravel(suppress(boxes, found.scores.tolist(), 0, overlap, top_k=MOST_CANDIDATES)).astype(int)
    kept = []
    for group in np.unique(groups):  # its rectangles are float32, too coarse to be moved apart
        rows = np.flatnonzero(groups == group)
        boxes = [cv2.minAreaRect(points) for points in found.corners[rows].astype(np.float32)]
        kept += rows[
            np.ravel(cv2.dnn.NMSBoxesRotated(boxes, found.scores[rows].tolist(), 0, overlap))
        ].tolist()
    return np.array(sorted(kept, key=lambda row: -found.scores[row]), int)
