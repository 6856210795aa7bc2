"""Pairs boxes one to one: for tracks, the audit, the reports and the benchmarks."""

import numpy as np

from ctx_priming_ros.core.boxes import areas
from ctx_priming_ros.core.names import same_class

FEW_PAIRS = 4000  # up to here, trying every pair is quicker than sorting


def touching(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pairs of xyxy boxes that overlap: an index into each set, and the area that they share."""
    if len(first) * len(second) <= FEW_PAIRS:
        rows, columns = np.nonzero((first[:, :1] < second[:, 2]) & (first[:, 2:3] > second[:, 0]))
    else:  # only the boxes whose left edge lies within reach of each other
        order = np.argsort(second[:, 0])
        lefts, reach = second[order, 0], np.maximum.accumulate(second[order, 2])
        starts = np.searchsorted(reach, first[:, 0], "right")
        counts = (np.searchsorted(lefts, first[:, 2]) - starts).clip(0)
        rows = np.repeat(np.arange(len(first)), counts)
        columns = order[np.arange(len(rows)) + np.repeat(starts + counts - counts.cumsum(), counts)]
    a, b = first[rows], second[columns]
    sides = np.minimum(a[:, 2:], b[:, 2:]) - np.maximum(a[:, :2], b[:, :2])
    met = (sides[:, 0] > 0) & (sides[:, 1] > 0)
    return rows[met], columns[met], sides[met, 0] * sides[met, 1]


def overlapping(
    first: np.ndarray,
    second: np.ndarray,
    least_iou: float,
    classes: tuple[np.ndarray, np.ndarray] | None = None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every pair with this IoU and, with `classes`, the same class: an index into each set, and the IoU."""
    rows, columns, shared = touching(first, second)
    iou = shared / (areas(first)[rows] + areas(second)[columns] - shared)
    allowed = iou >= least_iou
    if classes is not None:
        pairs = zip(classes[0][rows].tolist(), classes[1][columns].tolist(), strict=True)
        allowed &= np.array([same_class(*pair) for pair in pairs], bool)
    return rows[allowed], columns[allowed], iou[allowed]


def best_pairs(rows: np.ndarray, columns: np.ndarray, quality: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` rows its partner's column, or -1. The best pair is made first."""
    partners, taken = [-1] * count, set()
    order = np.argsort(-quality, kind="stable")
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if partners[row] < 0 and column not in taken:
            partners[row] = column
            taken.add(column)
    return np.array(partners, int)


def match(
    first: np.ndarray,
    second: np.ndarray,
    least_iou: float = 0.5,
    classes: tuple[np.ndarray, np.ndarray] | None = None,
    priority: np.ndarray | None = None,
) -> np.ndarray:
    """For each box of `first`, the index of its partner in `second`, or -1.

    Partners have an IoU of `least_iou` and, with `classes`, the same class. The closest pairs are made
    first; with `priority`, such as scores, the boxes of `first` choose in that order instead.
    """
    rows, columns, iou = overlapping(first, second, least_iou, classes)
    if priority is not None:
        iou = iou + 2 * np.argsort(np.argsort(priority, kind="stable"))[rows]
    return best_pairs(rows, columns, iou, len(first))
