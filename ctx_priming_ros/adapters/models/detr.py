"""Detection transformers, which give a fixed number of boxes and need no NMS.

RT-DETR and D-FINE as their authors export them, Ultralytics' RT-DETR, and RF-DETR.
"""

import json
from functools import partial
from typing import Any

import cv2
import numpy as np
from PIL import Image

from ctx_priming_ros.adapters.models.classes import COCO_BY_ID
from ctx_priming_ros.adapters.models.form import Candidates, Form, Outputs, from_centres, stencil
from ctx_priming_ros.adapters.models.trial import MisfitError, Trial, are_shares, prove_scores
from ctx_priming_ros.adapters.models.ultralytics import stated_names
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.core.runtime import OpenCVSession

SIZES = "orig_target_sizes"  # RT-DETR's second input: the width and height by which it scales its boxes
MOST_QUERIES = 3000
# For the files of RF-DETR that have no metadata
RF_DEFAULTS = {"means": (0.485, 0.456, 0.406), "stds": (0.229, 0.224, 0.225), "num_select": 300}


def _in_pixels(shares: np.ndarray, size: Size) -> np.ndarray:
    return from_centres(shares[:, :2] * size, shares[:, 2:4] * size)


def _as_pillow(image: np.ndarray, size: Size) -> np.ndarray:
    return np.asarray(Image.fromarray(image).resize(size, Image.Resampling.BILINEAR))


def _unrounded(image: np.ndarray, size: Size) -> np.ndarray:
    return cv2.resize(image.astype(np.float32), size)


def _read_original(outputs: Outputs, size: Size, least: float) -> Candidates:
    numbers, boxes, scores = (output[0] for output in outputs)
    rows = scores > least
    return Candidates(boxes[rows], scores[rows], numbers[rows].astype(int))


def _original(trial: Trial) -> Form | None:
    name, (numbers, boxes, scores) = "RT-DETR or D-FINE", trial.outputs
    if scores.ndim != 2 or numbers.shape != scores.shape or boxes.shape != (*scores.shape, 4):
        return None
    prove_scores(name, scores)
    if (numbers % 1).any() or are_shares(boxes) or (boxes[..., 2:] < boxes[..., :2]).sum() > scores.size / 5:
        raise MisfitError(name, "it does not give class numbers, and corners in pixels")
    return Form(name, _read_original, None, None, stretch=_as_pillow, least_cells=scores.size)


def _read_ultralytics(numbered: bool, outputs: Outputs, size: Size, least: float) -> Candidates:
    """After its box, a row has a score and a class's number, or in older files a score for each class."""
    table = outputs[0][0]
    scores = table[:, 4] if numbered else table[:, 4:].max(1)
    table, scores = table[scores > least], scores[scores > least]
    numbers = table[:, 5].astype(int) if numbered else table[:, 4:].argmax(1)
    return Candidates(_in_pixels(table, size), scores, numbers)


def _ultralytics(trial: Trial) -> Form | None:
    name, table, names = "Ultralytics RT-DETR", trial.outputs[0][0], stated_names(trial.session)
    stated = trial.session.metadata.get("head")
    if table.ndim != 2 or table.shape[1] < 5 or stated not in ("RTDETRDecoder", None):
        return None
    # YOLO's rows can be scaled to shares too, but they are corners, which are always in order.
    if not are_shares(table[:, :4]) or (not stated and (table[:, 2:4] >= table[:, :2]).all()):
        return None
    if len(table) > MOST_QUERIES:
        if stated and isinstance(trial.session, OpenCVSession):
            raise trial.session.refusal("it repeats RT-DETR's rows when the input is free")
        return None
    numbered = table.shape[1] == 6 and not (table[:, 5] % 1).any()
    if not numbered and (table.shape[1] - 4 != len(names) or trial.strides(len(table))):
        return None
    prove_scores(name, table[:, 4] if numbered else table[:, 4:])
    read = partial(_read_ultralytics, numbered)
    return Form(name, read, None, None, names=names, stretch=cv2.resize, least_cells=len(table))


def _read_rf(slots: np.ndarray, most: int, outputs: Outputs, size: Size, least: float) -> Candidates:
    """Each pair of a box and a class is a candidate. `slots` are the classes that are no background."""
    chances = (1 + np.tanh(outputs[1][0][:, slots] / 2)) / 2
    queries, columns = np.nonzero(chances > least)
    best = np.argsort(-chances[queries, columns], kind="stable")[:most]
    queries, columns = queries[best], columns[best]
    boxes = _in_pixels(outputs[0][0, queries], size)

    def details(rows: np.ndarray) -> dict[str, Any]:
        if len(outputs) < 3:
            return {}
        return {
            "stencils": [stencil(outputs[2][:, queries[row]], np.ones(1), boxes[row], size) for row in rows]
        }

    return Candidates(boxes, chances[queries, columns], slots[columns], details=details)


def _rf(trial: Trial) -> Form | None:
    name, (boxes, logits, *masks) = "RF-DETR", trial.outputs
    if logits.ndim != 3 or not logits.size or boxes.shape != (*logits.shape[:2], 4):
        return None
    if any(mask.ndim != 4 or mask.shape[1] != boxes.shape[1] or not mask.size for mask in masks):
        return None
    if not are_shares(boxes) or not logits.min() < 0:
        raise MisfitError(name, "it does not give logits, and boxes in shares of the image")
    count = logits.shape[2]
    try:
        stated = RF_DEFAULTS | json.loads(trial.session.metadata.get("rfdetr_inference", "{}"))
        by_id = {int(slot): str(label) for slot, label in stated.get("class_id_to_name", {}).items()}
        channels = trial.session.inputs[0].shape[1]
        means, deviations = (
            255 * np.array(stated[key], float).reshape(channels) for key in ("means", "stds")
        )
        most = int(stated["num_select"])
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise PrimingError(f"its metadata `rfdetr_inference` is damaged: {error}") from error
    by_id = by_id or (COCO_BY_ID if count == max(COCO_BY_ID) + 1 else {})
    slots = np.array([slot for slot in range(count) if slot in by_id or not by_id], int)
    names = tuple(by_id.get(slot, str(slot)) for slot in range(count))
    mean, scale = tuple(means), tuple(1 / deviations.clip(1e-3))
    return Form(
        name,
        partial(_read_rf, slots, most),
        count,
        None,
        scale=scale,
        mean=mean,
        names=names,
        stretch=_unrounded,
    )


def recognised(trial: Trial) -> Form | None:
    outputs = [port.name for port in trial.session.outputs]
    if len(trial.session.inputs) == 2:
        if form := _original(trial) if outputs == ["labels", "boxes", "scores"] else None:
            return form
        raise PrimingError(f"with the input {SIZES}, expected RT-DETR's labels, boxes and scores")
    if outputs in (["dets", "labels"], ["dets", "labels", "masks"]):
        return _rf(trial)
    return _ultralytics(trial) if trial.by_ultralytics and len(outputs) == 1 else None
