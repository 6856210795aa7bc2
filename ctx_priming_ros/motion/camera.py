"""The camera's motion between two frames: a homography for its turn, and a gain for its exposure."""

from dataclasses import dataclass

import cv2
import numpy as np

from ctx_priming_ros.core.grid import Size, shrink, size_of
from ctx_priming_ros.geometry.lens import Lens
from ctx_priming_ros.motion.parameters import MOTION
from ctx_priming_ros.motion.pyramid import MID_GREY, Pyramid

LATTICE = np.dstack(np.meshgrid(np.linspace(0.08, 0.92, 8), np.linspace(0.1, 0.9, 5))).reshape(-1, 2)


@dataclass(frozen=True, eq=False)
class CameraMotion:
    homography: np.ndarray  # 3x3, from the pixels of the earlier frame to those of the later one
    gain: float  # the factor by which the picture became brighter
    followed: bool  # False at a cut, a covered lens or a turn too fast to follow
    comparable: bool  # whether the pixels of the two frames can be compared; not so when the light goes out
    change: np.ndarray  # at the thumbnail's size, the grey levels that this motion does not explain

    @staticmethod
    def between(before: Pyramid, after: Pyramid, turn: np.ndarray | None = None) -> "CameraMotion":
        """`turn` is the homography that the camera's poses give, if it has any.

        The image refines it, as that also shows what driving does to the view. Where the image tells
        nothing, as in the dark, the turn stands.
        """
        old, new = before.thumbnail, after.thumbnail
        shrinking = scaling(after.size, size_of(new))
        enlarging = scaling(size_of(new), after.size)
        guess = None if turn is None else shrinking @ turn @ enlarging
        homography, inliers = _estimated(before.texture, after.texture, guess)
        gain, alike, change = _compared(old, new, homography)
        followed = alike or inliers >= 1.5 * MOTION.least_inliers
        if not followed and guess is not None:
            homography = guess
        lit = 1 / MOTION.most_gain < gain < MOTION.most_gain
        comparable = lit and (followed or turn is None)
        return CameraMotion(
            enlarging @ homography @ shrinking,
            gain,
            (followed and lit) or turn is not None,
            comparable,
            change,
        )

    def after(self, earlier: "CameraMotion") -> "CameraMotion":
        """The two steps as one."""
        return CameraMotion(
            self.homography @ earlier.homography,
            self.gain * earlier.gain,
            self.followed and earlier.followed,
            self.comparable and earlier.comparable,
            self.change,
        )


def turn_between(lens: Lens, before: np.ndarray, after: np.ndarray, size: Size) -> np.ndarray | None:
    """The homography of the rotation between two poses; None if they share no view."""
    corners = np.array([(1, 1), (3, 1), (3, 3), (1, 3)]) * np.divide(size, 4)
    moved = lens.project(lens.rays(corners) @ before[:3, :3].T @ after[:3, :3])
    if not np.isfinite(moved).all():
        return None
    return np.asarray(cv2.getPerspectiveTransform(corners.astype(np.float32), moved.astype(np.float32)))


def scaling(source: Size, goal: Size) -> np.ndarray:
    """The homography that stretches an image of one size to another."""
    return np.diag([goal[0] / source[0], goal[1] / source[1], 1.0])


def moved_boxes(homography: np.ndarray, boxes_xyxy: np.ndarray) -> np.ndarray:
    """Each side goes where its middle does, so that a box does not grow when the camera rolls."""
    x0, y0, x1, y1 = boxes_xyxy.T
    x, y = (x0 + x1) / 2, (y0 + y1) / 2
    points = np.array([[x0, x, x1, x], [y, y0, y, y1], np.ones((4, len(x)))])
    u, v, w = (homography @ points.reshape(3, -1)).reshape(3, 4, -1)
    w = np.maximum(w, 1e-3)  # what is now behind the camera lands far outside the frame
    u, v = u / w, v / w
    x, y = u.sum(0) / 4, v.sum(0) / 4
    across, down = np.hypot(u[2] - u[0], v[2] - v[0]) / 2, np.hypot(u[3] - u[1], v[3] - v[1]) / 2
    return np.array([x - across, y - down, x + across, y + down]).T


def _estimated(first: np.ndarray, second: np.ndarray, turn: np.ndarray | None) -> tuple[np.ndarray, int]:
    """The homography between two textures, and how many points agree with it."""
    if turn is None and _is_still(first, second):
        return np.eye(3), len(LATTICE)
    homography, inliers = _refined(first, second, _shift(first, second) if turn is None else turn)
    if inliers >= MOTION.least_inliers:
        return homography, inliers
    return np.eye(3) if turn is None else turn, 0


def _is_still(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether most edges have stayed where they were, which spares a fixed camera the search."""
    edges = cv2.compare(cv2.absdiff(first, np.roll(first, (1, 1), (0, 1))), 4 * MOTION.noise, cv2.CMP_GT)
    moved = cv2.compare(cv2.absdiff(first, second), MOTION.noise, cv2.CMP_GT)
    return 3 * cv2.countNonZero(cv2.bitwise_and(edges, moved)) < cv2.countNonZero(edges)


def _shift(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """By phase correlation, at a size where a little roll does not spoil it."""
    size = max(first.shape[1] // 4, 2), max(first.shape[0] // 4, 2)
    old, new = (shrink(image, size).astype(np.float32) - MID_GREY for image in (first, second))
    (x, y), _ = cv2.phaseCorrelate(old, new, cv2.createHanningWindow(size, cv2.CV_32F))
    return np.nan_to_num([[1, 0, 4 * x], [0, 1, 4 * y], [0, 0, 1]])


def _refined(first: np.ndarray, second: np.ndarray, guess: np.ndarray) -> tuple[np.ndarray, int]:
    """The homography that the lattice's flow gives, and how many of its points agree."""
    start = (LATTICE * size_of(first)).astype(np.float32)[:, None]
    end, status, _ = cv2.calcOpticalFlowPyrLK(
        first,
        second,
        start,
        cv2.perspectiveTransform(start, guess),
        winSize=(8, 8),
        maxLevel=2,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 0.03),
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    found = status[:, 0] == 1
    if found.sum() < MOTION.least_inliers:
        return guess, 0
    homography, inliers = cv2.findHomography(
        start[found], end[found], cv2.USAC_FAST, MOTION.inlier, maxIters=50
    )
    return (guess, 0) if homography is None else (homography / homography[2, 2], int(inliers.sum()))


def _compared(old: np.ndarray, new: np.ndarray, homography: np.ndarray) -> tuple[float, bool, np.ndarray]:
    """The gain, whether the two show the same view, and where they differ."""
    moved = cv2.warpPerspective(old, homography, size_of(new), flags=cv2.INTER_LINEAR)
    shared = cv2.erode(cv2.compare(moved, 0, cv2.CMP_GT), np.ones((3, 3), np.uint8))
    (old_mean, old_spread), (new_mean, new_spread) = (
        (value.item() for value in cv2.meanStdDev(image, mask=shared)) for image in (moved, new)
    )
    gain = (new_mean + 1) / (old_mean + 1)
    change = cv2.absdiff(cv2.convertScaleAbs(moved, alpha=gain), new)
    change = cv2.bitwise_and(change, shared)
    # The mean squared difference is the sum of the variances, less twice the covariance.
    error = cv2.norm(change, cv2.NORM_L2SQR) / max(cv2.countNonZero(shared), 1)
    variances = (gain * old_spread) ** 2 + new_spread**2
    return gain, error <= (1 - MOTION.least_correlation) * variances + MOTION.noise**2, change
