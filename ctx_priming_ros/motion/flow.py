"""Optical flow for boxes. Each is followed on a patch of its own, so that size and exposure do not matter."""

from dataclasses import dataclass

import cv2
import numpy as np

from ctx_priming_ros.core.boxes import between
from ctx_priming_ros.motion.parameters import MOTION
from ctx_priming_ros.motion.pyramid import MID_GREY, Pyramid

SIDE = 32  # pixels of a patch, whose middle half is the box
POINTS = np.array([(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)], np.float32) * SIDE / 8
SPOKES = POINTS / np.maximum((POINTS**2).sum(1, keepdims=True), 1)


@dataclass(frozen=True, eq=False)
class BoxFlow:
    boxes_xyxy: np.ndarray  # where each box is now
    scatter: np.ndarray  # box lengths by which its points disagree
    mismatch: np.ndarray  # by how much its pixels changed, as a share of their brightness


def follow(before: Pyramid, after: Pyramid, boxes_xyxy: np.ndarray, expected_xyxy: np.ndarray) -> BoxFlow:
    """Follow boxes from one frame to the next, starting from where each is expected."""
    count = len(boxes_xyxy)
    if not count:
        return BoxFlow(expected_xyxy, np.zeros(0), np.zeros(0))
    (old, old_hues), (new, new_hues) = _patches(before, boxes_xyxy), _patches(after, expected_xyxy)
    start = np.empty((count, len(POINTS), 2), np.float32)
    start[:] = POINTS + (SIDE - 1) / 2
    start[..., 1] += SIDE * np.arange(count)[:, None]
    end, status, errors = cv2.calcOpticalFlowPyrLK(
        old,
        new,
        start.reshape(-1, 2),
        None,
        winSize=(8, 8),
        maxLevel=1,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 5, 0.03),
    )
    # A point on a plain surface cannot be followed, and stays where it is expected.
    found = status.reshape(count, -1) == 1
    moves = (end.reshape(start.shape) - start) * found[..., None]
    shift = between(_median(moves), -SIDE / 2, SIDE / 2)
    apart = moves - shift[:, None]
    growth = between(_median((apart * SPOKES).sum(2)), -MOTION.most_growth, MOTION.most_growth)
    scatter = np.minimum(np.abs(apart - growth[:, None, None] * POINTS), SIDE / 4).mean((1, 2)) / (SIDE / 2)
    mismatch = _median(np.where(found, errors.reshape(count, -1), 0)) / MID_GREY
    mismatch = np.maximum(mismatch, np.abs(new_hues - old_hues).sum(1) / 4)

    sides = expected_xyxy[:, 2:] - expected_xyxy[:, :2]
    moved, grown = sides * shift / (SIDE / 2), sides * growth[:, None] / 2
    return BoxFlow(expected_xyxy + np.concatenate([moved - grown, moved + grown], 1), scatter, mismatch)


def _patches(pyramid: Pyramid, boxes_xyxy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One grey column of patches, each brought to the same brightness, and the hue in the middle of each."""
    halves = (boxes_xyxy[:, 2:] - boxes_xyxy[:, :2]) / 2
    patches = pyramid.patches(boxes_xyxy + np.concatenate([-halves, halves], 1), SIDE)
    grey = cv2.cvtColor(patches.reshape(-1, SIDE, 3), cv2.COLOR_BGR2GRAY).reshape(len(patches), -1)
    means = cv2.reduce(grey, 1, cv2.REDUCE_AVG, dtype=cv2.CV_32F)
    scales = 1 / np.maximum(means, MID_GREY / 4)
    colours = patches[:, 11:21:3, 11:21:3].reshape(len(patches), -1, 3).sum(1, np.float32)
    hues = 3 * colours / (colours.sum(1, keepdims=True) + 16 * MID_GREY / 4)
    return cv2.convertScaleAbs(grey * (MID_GREY * scales)).reshape(-1, SIDE), hues


def _median(values: np.ndarray) -> np.ndarray:
    """Along the second axis, whose length is odd. np.median takes ten times as long on so few."""
    return np.sort(values, 1)[:, values.shape[1] // 2]
