"""Ultralytics' exports: v5's rows, the columns of v8 and later, and the rows left after NMS.

After the box and its class, each may hold mask coefficients, keypoints or an angle.
"""

import ast
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ctx_priming_ros.adapters.models.form import Candidates, Form, Outputs, best_class, from_centres, stencil
from ctx_priming_ros.adapters.models.trial import (
    MisfitError,
    Trial,
    are_shares,
    prove_resolution,
    prove_scores,
)
from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.core.runtime import Session

V5, V8, SELECTED = "Ultralytics v5", "Ultralytics v8 or later", "Ultralytics with NMS built in"
CORNERS = np.array([[1, 1], [1, -1], [-1, -1], [-1, 1]]) / 2


def stated(session: Session, key: str) -> Any:
    """A value of the file's metadata, which the exporter writes as Python literals."""
    try:
        return ast.literal_eval(session.metadata.get(key, "None"))
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return None


def stated_names(session: Session) -> tuple[str, ...]:
    names = stated(session, "names")
    if isinstance(names, dict):
        by_number = {str(number): name for number, name in names.items()}
        names = [by_number.get(str(number), number) for number in range(len(names))]
    return tuple(map(str, names)) if isinstance(names, list | tuple) else ()


def _turned(boxes_xywh: np.ndarray, angles: np.ndarray) -> np.ndarray:
    along = np.column_stack([np.cos(angles), np.sin(angles)])
    axes = np.stack([along * boxes_xywh[:, 2:3], along[:, ::-1] * (-1, 1) * boxes_xywh[:, 3:]], 1)
    return np.asarray(boxes_xywh[:, None, :2] + CORNERS @ axes)


@dataclass(frozen=True)
class Head:
    task: str
    extras: int  # how many values end each row
    point_values: int = 3
    stated: bool = False  # whether the file's metadata tells the task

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
        self.prove_selected(table)  # on the trial picture, NMS may have left no rows
        if self.task != "obb":  # upright boxes come as corners here
            table[:, :4] = np.hstack([(table[:, :2] + table[:, 2:4]) / 2, table[:, 2:4] - table[:, :2]])
        return self._candidates(table, table[:, 4], table[:, 5].astype(int), outputs, size)

    def prove_selected(self, table: np.ndarray) -> None:
        if (table[:, 5] % 1).any() or are_shares(table[:, :4]):
            raise MisfitError(SELECTED, "its rows are not a box in pixels, a score and a class")
        if not self.stated and (table[:, 2:4] < table[:, :2]).any(1).sum() > len(table) / 4:
            raise MisfitError(SELECTED, "its boxes are not two corners")

    def _candidates(
        self, table: np.ndarray, scores: np.ndarray, numbers: np.ndarray, outputs: Outputs, size: Size
    ) -> Candidates:
        boxes, extras = from_centres(table[:, :2], table[:, 2:4]), table[:, table.shape[1] - self.extras :]
        if self.task == "obb":
            corners = _turned(table[:, :4], extras[:, 0])
            return Candidates(np.hstack([corners.min(1), corners.max(1)]), scores, numbers, corners)

        def details(rows: np.ndarray) -> dict[str, Any]:
            if self.task == "segment":
                return {"stencils": [stencil(outputs[1][0], extras[row], boxes[row], size) for row in rows]}
            if self.task == "pose":
                return {"keypoints": [extras[row].reshape(-1, self.point_values) for row in rows]}
            return {}

        return Candidates(boxes, scores, numbers, details=details)


def _head(trial: Trial) -> Head | None:
    masked = len(trial.outputs) == 2 and trial.outputs[1].ndim == 4 and trial.outputs[1].size
    task, points = trial.session.metadata.get("task"), stated(trial.session, "kpt_shape")
    if masked and task in ("segment", None):
        return Head("segment", trial.outputs[1].shape[1])
    if task == "pose" and isinstance(points, list | tuple) and [type(n) for n in points] == [int, int]:
        if points[0] < 1 or points[1] not in (2, 3):
            return None
        return Head("pose", points[0] * points[1], points[1])
    if task == "obb":
        return Head("obb", 1)
    # Older exports of v5 also give each grid's raw values.
    if task in ("detect", None) and all(output.ndim == 5 for output in trial.outputs[1:]):
        return Head("detect", 0)
    return None


def recognised(trial: Trial) -> Form | None:
    if (head := _head(trial)) is None or trial.outputs[0].ndim != 3:
        return None
    head, table = replace(head, stated=trial.by_ultralytics), trial.outputs[0][0]
    rows, columns = table.shape
    names, stride = stated_names(trial.session), 64 if stated(trial.session, "stride") == 64 else 32
    if columns == 6 + head.extras and not (table[:, 5] % 1).any():  # the numbers of classes
        prove_resolution(table[:, :4], table[:, 4])
        prove_scores(SELECTED, table[:, 4])
        head.prove_selected(table[table.any(1)])
        return Form(SELECTED, head.selected, None, None, stride=stride, names=names, least_cells=rows)
    if rows > 4 + head.extras and (strides := trial.strides(columns)):
        name, read, table, first_class = V8, head.v8, table.T, 4
        overlap = 0.6 if head.task == "obb" else 0.7  # a probabilistic IoU of 0.7 is a true one of 0.6
    elif columns > 5 + head.extras and (strides := trial.strides(rows, per_cell=3)):
        name, read, first_class, overlap = V5, head.v5, 5, 0.45
    else:
        return None
    scores = table[:, 4 : table.shape[1] - head.extras]
    prove_resolution(table[:, :4], scores)
    prove_scores(name, scores)
    trial.prove_grid(name, table[:, :4], strides[0])
    if name == V8:
        trial.prove_classes(name, scores)
    count = table.shape[1] - first_class - head.extras
    return Form(name, read, count, overlap, stride=max(stride, strides[-1]), names=names)
