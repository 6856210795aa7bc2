"""YOLOX: a row for each cell of its grids, holding a box, objectness and the classes' chances."""

from functools import partial

import numpy as np

from ctx_priming_ros.adapters.models.form import Candidates, Form, Outputs, Trial, best_class, from_centres
from ctx_priming_ros.core.grid import Size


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
    table = trial.outputs[0]
    if len(trial.outputs) != 1 or table.ndim != 3 or table.shape[2] < 6:
        return None
    strides = trial.strides(table.shape[1])
    in_pixels = np.median(table[0, :, 0]) > trial.size[0] / 4  # exported with --decode_in_inference
    # v8's columns, transposed, have this shape too, but give the background no class.
    if not strides or (in_pixels and not 0.005 < np.median(table[0, :, 5:].max(1)) <= 1):
        return None
    read = partial(_read, None if in_pixels else strides)
    return Form("YOLOX", read, table.shape[2] - 5, overlap=0.45, rgb=False, scale=1.0, stride=strides[-1])
