"""Optical flow: where boxes, and the view as a whole, went between two frames."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ctx_priming_ros.core.boxes import between
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.core.grid import Size, size_of

PIXELS = 160_000  # of the grey copy on which flow is computed
WINDOW, LEVELS, STEPS = 8, 3, 3  # of Lucas-Kanade
INSET = 0.22  # how far a box's nine points lie from its centre, as a share of its sides
MOST_GROWTH = 0.2  # in one step
ALIKE = 7.0  # grey levels by which points may differ and plainly be the same place


def _lattice(low: float, high: float, columns: int, rows: int) -> np.ndarray:
    return np.dstack(np.meshgrid(np.linspace(low, high, columns), np.linspace(low, high, rows))).reshape(
        -1, 2
    )


IN_BOX, IN_VIEW = _lattice(-1, 1, 3, 3), _lattice(0.12, 0.88, 3, 3)


@dataclass(frozen=True, eq=False)
class Glimpse:
    """What is kept of a frame in order to follow things from it."""

    stamp: float
    size: Size
    grey: np.ndarray

    @staticmethod
    def of(frame: Frame, stamp: float) -> "Glimpse":
        width, height = frame.size
        scale = min(math.sqrt(PIXELS / (width * height)), 1)
        small = max(round(width * scale), 1), max(round(height * scale), 1)
        # Halving is the quickest way to shrink, and grey is quicker to shrink than colour.
        first = (width // 2, height // 2) if 0.25 <= scale <= 0.62 and min(frame.size) > 1 else small
        grey = cv2.cvtColor(frame.bgr(first), cv2.COLOR_BGR2GRAY)
        return Glimpse(stamp, frame.size, cv2.resize(grey, small) if first > small else grey)

    def shows(self, other: "Glimpse") -> bool:
        return self.size == other.size and np.array_equal(self.grey, other.grey)


@dataclass(frozen=True, eq=False)
class Motion:
    shift: np.ndarray  # (N, 2) pixels by which each box's centre moved
    growth: np.ndarray  # (N,) the factor by which it grew
    scatter: np.ndarray  # (N,) pixels by which its points disagree
    mismatch: np.ndarray  # (N,) grey levels by which they differ from what they were
    pan: np.ndarray  # (2,) pixels by which the view moved
    view_mismatch: float


def _median(values: np.ndarray) -> np.ndarray:
    """Along the second axis, whose length is odd. np.median takes ten times as long on so few."""
    return np.sort(values, 1)[:, values.shape[1] // 2]


def follow(before: Glimpse, after: Glimpse, boxes_xyxy: np.ndarray, guess: np.ndarray) -> Motion:
    """`guess` is the (N, 2) shift that is expected of each box."""
    scale = np.divide(size_of(before.grey), before.size)
    boxes = boxes_xyxy.reshape(-1, 2, 2) * scale
    spokes = (boxes[:, 1:] - boxes[:, :1]) * INSET * IN_BOX
    on_boxes = (boxes[:, 1:] + boxes[:, :1]) / 2 + spokes
    in_view = IN_VIEW * size_of(before.grey)
    start = np.vstack([in_view, on_boxes.reshape(-1, 2)]).astype(np.float32)
    end = np.vstack([in_view, (on_boxes + (guess * scale)[:, None]).reshape(-1, 2)]).astype(np.float32)
    end, status, errors = cv2.calcOpticalFlowPyrLK(
        before.grey,
        after.grey,
        start,
        end,
        winSize=(WINDOW, WINDOW),
        maxLevel=LEVELS,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, STEPS, 0.05),
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    # A point on a plain surface cannot be followed. Its own grey level still tells whether that is there.
    plain = np.abs(_levels(before.grey, start) - _levels(after.grey, end))
    errors, moves, count = np.where(status[:, 0], errors[:, 0], plain), end - start, len(in_view)
    pan, view_mismatch = _median(moves[None, :count])[0], _median(errors[None, :count])[0]
    moves, errors = moves[count:].reshape(spokes.shape), errors[count:].reshape(spokes.shape[:2])
    shift = _median(moves)
    apart = moves - shift[:, None]
    growth = between(
        _median((apart * spokes).sum(2) / ((spokes**2).sum(2) + 1e-6)), -MOST_GROWTH, MOST_GROWTH
    )
    rest = apart - growth[:, None, None] * spokes
    scatter = np.hypot(rest[..., 0], rest[..., 1]).mean(1)
    return Motion(shift / scale, 1 + growth, scatter / scale[0], _median(errors), pan / scale, view_mismatch)


def is_cut(before: Glimpse, after: Glimpse, motion: Motion) -> bool:
    """Whether the view changed at a stroke: a cut, a covered lens, or a turn too fast to follow."""
    if motion.view_mismatch < ALIKE:
        return False
    first, second = (
        cv2.resize(g.grey, (16, 9), interpolation=cv2.INTER_AREA).ravel().astype(float)
        for g in (before, after)
    )
    first, second = first - first.mean(), second - second.mean()
    return bool(first @ second < 0.5 * np.sqrt((first @ first) * (second @ second)) + 1e-6)


def change_between(before: Glimpse, after: Glimpse, grid: Size) -> np.ndarray:
    """Grey levels by which each cell differs."""
    difference = cv2.resize(cv2.absdiff(before.grey, after.grey), (4 * grid[0], 4 * grid[1]))
    return np.asarray(cv2.resize(difference, grid, interpolation=cv2.INTER_AREA), np.float32)


def _levels(grey: np.ndarray, points: np.ndarray) -> np.ndarray:
    x, y = points.astype(int).T
    return np.asarray(grey[between(y, 0, len(grey) - 1), between(x, 0, grey.shape[1] - 1)], np.float32)
