"""Scores a text detector's boxes against labelled signs, which may hold several words each."""

import numpy as np

from ctx_priming_ros.core.boxes import areas
from ctx_priming_ros.core.matching import best_pairs, touching

ON_SIGN = 1 / 3  # of a box's area. The detector pads its boxes, so they overhang a tight label.


def judge(signs: np.ndarray, boxes: np.ndarray, scores: np.ndarray) -> list[tuple[float, bool]]:
    """Each counted box's score, and whether it found a sign.

    A box is on a sign that holds its centre and ON_SIGN of its area. The best boxes choose first, one
    sign each. Further boxes on a sign do not count, and a box on none is a false alarm.
    """
    rows, columns, shared = touching(boxes, signs)
    centres = (boxes[rows, :2] + boxes[rows, 2:]) / 2
    centred = ((signs[columns, :2] <= centres) & (centres <= signs[columns, 2:])).all(1)
    on = centred & (shared >= ON_SIGN * areas(boxes)[rows])
    hit = best_pairs(rows[on], columns[on], scores[rows[on]], len(boxes)) >= 0
    counted = hit | ~np.isin(np.arange(len(boxes)), rows[on])
    return list(zip(scores[counted].tolist(), hit[counted].tolist(), strict=True))


def average_precision(verdicts: list[tuple[float, bool]], signs: int) -> float:
    hits = np.array([hit for _, hit in sorted(verdicts, key=lambda verdict: (-verdict[0], verdict[1]))], bool)
    return float((hits.cumsum() / np.arange(1, len(hits) + 1))[hits].sum() / signs)
