"""An object's picture at the camera's resolution, and how good it is."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ctx_priming_ros.core.grid import size_of

LEAST_TILT = math.radians(2)  # below this a picture is cut out as it is, with no interpolation
NOISE = 6.0  # grey levels of contrast that are not detail
CUT = 0.5  # what a view is worth if the frame's edge may cut it
GLANCE, SLACK = (48, 16), 3  # pixels of the thumbnails that are compared, and by which they may be shifted


@dataclass(frozen=True, eq=False)
class Crop:
    image: np.ndarray
    stamp: float
    source: str
    box_xyxy: np.ndarray
    whole: bool
    quality: float  # in proportion to the picture's size and its sharpness
    glance: np.ndarray

    @staticmethod
    def of(image: np.ndarray, stamp: float, source: str, box_xyxy: np.ndarray, whole: bool) -> "Crop":
        glance = cv2.resize(image, GLANCE, interpolation=cv2.INTER_AREA)
        return Crop(image, stamp, source, box_xyxy, whole, detail(image) * (1 if whole else CUT), glance)


def cut_out(frame: np.ndarray, box_xyxy: np.ndarray, corners: np.ndarray | None = None) -> np.ndarray:
    """A copy of a box's pixels. A rotated box is turned upright by the shortest way."""
    if corners is not None:
        offsets = corners[:, :2] - corners[:, :2].mean(0)
        ring = corners[np.argsort(np.arctan2(offsets[:, 1], offsets[:, 0])), :2]  # clockwise
        edges = np.roll(ring, -1, 0) - ring
        tilts, lengths = np.abs(np.arctan2(edges[:, 1], edges[:, 0])), np.hypot(*edges.T)
        # A line of text is longer than high, so a long side goes on top unless it is nearly upright.
        top = int(np.argmin(tilts - math.radians(30) * (lengths > 1.5 * np.roll(lengths, 1))))
        width, height = (max(round(lengths[(top + side) % 4]), 1) for side in (0, 1))
        if tilts[top] >= LEAST_TILT and lengths.min() >= 1:
            goal = np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float32)
            matrix = cv2.getPerspectiveTransform(np.roll(ring, -top, 0).astype(np.float32) - 0.5, goal - 0.5)
            return cv2.warpPerspective(
                frame, matrix, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
            )
    x0, y0 = box_xyxy[:2].round().clip(0, np.subtract(size_of(frame), 1)).astype(int)
    x1, y1 = box_xyxy[2:].round().astype(int)
    return frame[y0 : max(y1, y0 + 1), x0 : max(x1, x0 + 1)].copy()


def detail(image: np.ndarray) -> float:
    """About the length of a picture's edges over their blur, whatever its exposure."""
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    across, down = (cv2.norm(cv2.Sobel(grey, cv2.CV_32F, dx, 1 - dx, scale=1 / 8)) for dx in (1, 0))
    return float(across * down / (cv2.meanStdDev(grey)[1].item() ** 2 + NOISE**2) + math.sqrt(grey.size) / 4)


def likeness(first: np.ndarray, second: np.ndarray) -> float:
    """The correlation of two crops' glances, at the small shift that suits them best."""
    middle = second[1:-1, SLACK:-SLACK]
    return float(cv2.matchTemplate(first, middle, cv2.TM_CCOEFF_NORMED).max())
