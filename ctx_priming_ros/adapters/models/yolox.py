"""YOLOX: a row for each cell of its grids, holding a box, objectness and the classes' chances."""

from functools import partial

import numpy as np

from ctx_priming_ros.adapters.models.form import Candidates, Form, Outputs, best_class, from_centres
from ctx_priming_ros.adapters.models.trial import MisfitError, Trial, prove_resolution, prove_scores
from ctx_priming_ros.core.grid import Size

NAME = "YOLOX"
# Its classes are conditional on an object, so even the background has one: at least the 0.01 that
# training starts from. A head with no objectness gives the background a hundredth of that.
LEAST_BEST_CLASS = 0.005


def _read(strides: tuple[int, ...] | None, outputs: Outputs, size: Size, least: float) -> Candidates:
    """With `strides`, a box is an offset from its cell and a logarithm of its size, both in cells."""
    table = outputs[0][0]
    rows, scores, numbers = best_class(table[:, 4], table[:, 5:], least)
    centres, sizes = table[rows, :2], table[rows, 2:4]
    if strides:
        starts = np.cumsum([0, *((size[0] // stride) * (size[1] // stride) for stride in strides)])
        grids = np.searchsorted(starts, rows, "right") - 1
        steps = np.array(strides)[grids]
        down, across = np.divmod(rows - starts[grids], size[0] // steps)
        centres = (centres + np.column_stack([across, down])) * steps[:, None]
        sizes = np.exp(sizes.clip(max=10)) * steps[:, None]
    return Candidates(from_centres(centres, sizes), scores, numbers)


def recognised(trial: Trial) -> Form | None:
    if len(trial.outputs) != 1 or trial.outputs[0].ndim != 3 or trial.by_ultralytics:
        return None
    table = trial.outputs[0][0]
    if table.shape[1] < 6 or not (strides := trial.strides(len(table))):
        return None
    boxes, objectness, best = table[:, :4], table[:, 4], table[:, 5:].max(1)
    prove_resolution(boxes, table[:, 4:])
    prove_scores(NAME, table[:, 4:])
    in_pixels = np.median(boxes[:, 0]) > trial.size[0] / 4  # exported with --decode_in_inference
    if in_pixels:
        trial.prove_grid(NAME, boxes, strides[0])
    elif np.median(np.abs(boxes)) > 3 or (trial.slopes(boxes, strides[0])[:2] * trial.size > 0.5).all():
        raise MisfitError(NAME, "its boxes are neither pixels nor offsets from their cells")
    if objectness.min() == 1 or np.median(best) < LEAST_BEST_CLASS:  # YOLOv6 fills that column with 1
        raise MisfitError(NAME, "it has no objectness, so it is of another family")
    read = partial(_read, None if in_pixels else strides)
    return Form(NAME, read, table.shape[1] - 5, overlap=0.45, rgb=False, scale=1.0, stride=strides[-1])
