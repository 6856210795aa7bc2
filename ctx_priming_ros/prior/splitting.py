"""Cuts a region in two where that leaves out much that is empty, as round an L of two signs."""

import cv2
import numpy as np

LEAST_AREA = 150  # of the masks' pixels, that a cut must save


def _best_cut(wanted: np.ndarray, firm: np.ndarray) -> tuple[int, int]:
    """The area of the two boxes that the best cut between rows leaves, and the row that it lies above."""
    rows, columns = wanted.shape
    filled, barred = wanted.any(1), firm.any(1)
    left = np.where(filled, wanted.argmax(1), columns)
    right = np.where(filled, columns - wanted[:, ::-1].argmax(1), 0)
    above = np.maximum.accumulate(right) - np.minimum.accumulate(left)
    below = (np.maximum.accumulate(right[::-1]) - np.minimum.accumulate(left[::-1]))[::-1]
    at = np.arange(1, rows)
    areas = np.where(barred[:-1] | barred[1:], wanted.size, above[:-1] * at + below[1:] * (rows - at))
    return int(areas.min()), int(areas.argmin()) + 1


def split(
    box: list[int], wanted: np.ndarray, firm: np.ndarray, saving: float, least: int = LEAST_AREA
) -> list[list[int]]:
    """Boxes inside this xyxy one that never overlap, hold all that is `wanted`, and cut nothing `firm`.

    Each cut saves at least the share `saving` of the box that it divides, and `least` pixels.
    """
    x, y, width, height = cv2.boundingRect(wanted[box[1] : box[3], box[0] : box[2]].view(np.uint8))
    x0, y0, x1, y1 = box = [box[0] + x, box[1] + y, box[0] + x + width, box[1] + y + height]
    mine, rigid = wanted[y0:y1, x0:x1], firm[y0:y1, x0:x1]
    most = mine.size - max(saving * mine.size, least)
    if min(width, height) < 2 or np.count_nonzero(mine) > most:
        return [box]
    (by_rows, row), (by_columns, column) = _best_cut(mine, rigid), _best_cut(mine.T, rigid.T)
    if min(by_rows, by_columns) > most:
        return [box]
    if by_rows <= by_columns:
        halves = [x0, y0, x1, y0 + row], [x0, y0 + row, x1, y1]
    else:
        halves = [x0, y0, x0 + column, y1], [x0 + column, y0, x1, y1]
    return [part for half in halves for part in split(half, wanted, firm, saving, least)]
