"""What every family of models provides, and the arithmetic that they share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from ctx_priming_ros.adapters.results.ultralytics import padded_size
from ctx_priming_ros.core.grid import Size

MOST_CANDIDATES = 10_000
LONGEST_STENCIL = 1024

Outputs = Sequence[np.ndarray]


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
    scale: float | tuple[float, ...] = 1 / 255  # for all channels, or for each
    mean: float | tuple[float, ...] = 0.0
    stride: int = 32
    names: tuple[str, ...] = ()
    # How its maker stretches an image to a fixed input; None where images keep their shape and are padded.
    stretch: Callable[[np.ndarray, Size], np.ndarray] | None = None
    least_cells: int = 0  # a network that picks its best cells fails on an image that has fewer

    def input_for(self, size: Size) -> Size:
        """The size of a free input that holds such an image."""
        return padded_size(size, self.stride, self.least_cells)


def from_centres(centres: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return np.hstack([centres - sizes / 2, centres + sizes / 2])


def best_class(objectness: np.ndarray, chances: np.ndarray, least: float) -> tuple[np.ndarray, ...]:
    """The rows that score over `least`, their scores and their classes."""
    rows = np.flatnonzero(objectness > least)
    scores = objectness[rows] * chances[rows].max(1)
    rows = rows[scores > least]
    return rows, scores[scores > least], chances[rows].argmax(1)


def stencil(prototypes: np.ndarray, weights: np.ndarray, box: np.ndarray, size: Size) -> np.ndarray:
    """The mask inside one box. Only the cells under the box are computed."""
    cells = np.array(prototypes.shape[:0:-1])
    corners = box.reshape(2, 2) * cells / size
    x0, y0 = np.nan_to_num(corners[0] - 1).clip(0, cells - 1).astype(int)
    x1, y1 = np.nan_to_num(corners[1] + 2).clip((x0 + 1, y0 + 1), cells).astype(int)
    logits = np.tensordot(weights, prototypes[:, y0:y1, x0:x1], 1).astype(np.float32)
    pixels = np.round(box[2:] - box[:2]).clip(1, LONGEST_STENCIL).astype(int)
    step = (corners[1] - corners[0]) / pixels
    to_cells = np.column_stack([np.diag(step), corners[0] + step / 2 - 0.5 - (x0, y0)])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(logits, to_cells, pixels.tolist(), flags=flags, borderMode=cv2.BORDER_REPLICATE) > 0


def unsuppressed(found: Candidates, rows: np.ndarray, groups: np.ndarray, overlap: float) -> np.ndarray:
    """Those of the rows, given the best first, that no better box of the same group overlaps."""
    rows, groups, kept = rows[:MOST_CANDIDATES], groups[:MOST_CANDIDATES], [np.zeros(0, int)]
    for group in np.unique(groups):
        members = rows[groups == group]
        scores, boxes = found.scores[members].tolist(), found.boxes_xyxy[members]
        if found.corners is None:
            upright = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]).tolist()
            winners = cv2.dnn.NMSBoxes(upright, scores, 0, overlap)
        else:
            turned = [cv2.minAreaRect(points.astype(np.float32)) for points in found.corners[members]]
            winners = cv2.dnn.NMSBoxesRotated(turned, scores, 0, overlap)
        kept.append(members[np.ravel(winners).astype(int)])
    return np.concatenate(kept)
