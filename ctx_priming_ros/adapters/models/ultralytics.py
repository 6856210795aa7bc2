"""Ultralytics' exports: v5's rows, the columns of v8 and later, and the rows left after NMS.

After the box and its class, each may hold mask coefficients, keypoints or an angle.
"""

import ast
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from ctx_priming_ros.adapters.models.form import Candidates, Form, Outputs, Trial, best_class, from_centres
from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.core.runtime import Session

CORNERS = np.array([[1, 1], [1, -1], [-1, -1], [-1, 1]]) / 2
LONGEST_STENCIL = 1024


def stated(file: Session, key: str) -> Any:
    """A value of the file's metadata, which the exporter writes as Python literals."""
    try:
        return ast.literal_eval(file.metadata.get(key, "None"))
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return None


def _stated_names(file: Session) -> tuple[str, ...]:
    names = stated(file, "names")
    if isinstance(names, dict):
        by_number = {str(number): name for number, name in names.items()}
        names = [by_number.get(str(number), number) for number in range(len(names))]
    return tuple(map(str, names)) if isinstance(names, list | tuple) else ()


def _stencil(prototypes: np.ndarray, weights: np.ndarray, box: np.ndarray, size: Size) -> np.ndarray:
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


def _turned(boxes_xywh: np.ndarray, angles: np.ndarray) -> np.ndarray:
    along = np.column_stack([np.cos(angles), np.sin(angles)])
    axes = np.stack([along * boxes_xywh[:, 2:3], along[:, ::-1] * (-1, 1) * boxes_xywh[:, 3:]], 1)
    return np.asarray(boxes_xywh[:, None, :2] + CORNERS @ axes)


@dataclass(frozen=True)
class Head:
    task: str
    extras: int  # how many values end each row
    point_values: int = 3

    def v5(self, outputs: Outputs, size: Size, least: float) -> Candidates:
        table = outputs[0][0]
        rows, scores, numbers = best_class(table[:, 4], table[:, 5 : table.shape[1] - self.extras], least)
        return self._candidates(table[rows], scores, numbers, outputs, size)

    def v8(self, outputs: Outputs, size: Size, least: float) -> Candidates:
        table = outputs[0][0]
        chances = table[4 : len(table) - self.extras]
        scores = chances.max(0)
        rows = np.flatnonzero(scores > least)
        return self._candidates(table.T[rows], scores[rows], chances[:, rows].argmax(0), outputs, size)

    def selected(self, outputs: Outputs, size: Size, least: float) -> Candidates:
        table = outputs[0][0][outputs[0][0, :, 4] > least]
        if self.task != "obb":  # upright boxes come as corners here
            table[:, :4] = np.hstack([(table[:, :2] + table[:, 2:4]) / 2, table[:, 2:4] - table[:, :2]])
        return self._candidates(table, table[:, 4], table[:, 5].astype(int), outputs, size)

    def _candidates(
        self, table: np.ndarray, scores: np.ndarray, numbers: np.ndarray, outputs: Outputs, size: Size
    ) -> Candidates:
        boxes, extras = from_centres(table[:, :2], table[:, 2:4]), table[:, table.shape[1] - self.extras :]
        if self.task == "obb":
            corners = _turned(table[:, :4], extras[:, 0])
            return Candidates(np.hstack([corners.min(1), corners.max(1)]), scores, numbers, corners)

        def details(rows: np.ndarray) -> dict[str, Any]:
            if self.task == "segment":
                return {"stencils": [_stencil(outputs[1][0], extras[row], boxes[row], size) for row in rows]}
            if self.task == "pose":
                return {"keypoints": [extras[row].reshape(-1, self.point_values) for row in rows]}
            return {}

        return Candidates(boxes, scores, numbers, details=details)


def _head(trial: Trial) -> Head | None:
    masked = len(trial.outputs) == 2 and trial.outputs[1].ndim == 4 and trial.outputs[1].size
    task, points = trial.file.metadata.get("task"), stated(trial.file, "kpt_shape")
    if masked and task in ("segment", None):
        return Head("segment", trial.outputs[1].shape[1])
    if task == "pose" and isinstance(points, list | tuple) and [type(n) for n in points] == [int, int]:
        return Head("pose", points[0] * points[1], points[1])
    if task == "obb":
        return Head("obb", 1)
    # Older exports of v5 also give each grid's raw values.
    if task in ("detect", None) and all(output.ndim == 5 for output in trial.outputs[1:]):
        return Head("detect", 0)
    return None


def recognised(trial: Trial) -> Form | None:
    file, table, head = trial.file, trial.outputs[0], _head(trial)
    if head is None or table.ndim != 3:
        return None
    _, rows, columns = table.shape
    names, stride = _stated_names(file), stride_of(file)
    if columns == 6 + head.extras and (table[0, :, 5] % 1 == 0).all():  # the numbers of classes
        if 0 < table[0, :, :4].max(initial=0) < 2:  # RT-DETR's, in shares of the image
            return None
        return Form("Ultralytics, NMS built in", head.selected, None, None, stride=stride, names=names)
    if rows > 4 + head.extras and (strides := trial.strides(columns)):
        count, stride = rows - 4 - head.extras, max(stride, strides[-1])
        overlap = 0.6 if head.task == "obb" else 0.7  # a probabilistic IoU of 0.7 is a true one of 0.6
        return Form("Ultralytics v8 or later", head.v8, count, overlap, stride=stride, names=names)
    if columns > 5 + head.extras and (strides := trial.strides(rows, per_cell=3)):
        count, stride = columns - 5 - head.extras, max(stride, strides[-1])
        return Form("Ultralytics v5", head.v5, count, 0.45, stride=stride, names=names)
    return None


def stride_of(file: Session) -> int:
    return 64 if stated(file, "stride") == 64 else 32
