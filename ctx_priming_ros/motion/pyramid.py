"""What is kept of a frame to follow things from it: copies at half its size, a quarter, and so on."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.core.grid import Size, fit, size_of
from ctx_priming_ros.motion.parameters import MOTION

MID_GREY = 110


@dataclass(frozen=True, eq=False)
class Pyramid:
    size: Size  # of the frame
    levels: list[np.ndarray]  # BGR, each half the size of the one before
    thumbnail: np.ndarray  # grey

    @staticmethod
    def of(frame: Frame) -> "Pyramid":
        width, height = frame.size
        longer = max(width, height)
        if longer <= 2 * MOTION.thumbnail_side:
            levels = [frame.bgr(frame.size).copy()]  # the caller may reuse the frame's memory
        else:
            step = 2 ** max(math.ceil(math.log2(longer / MOTION.largest_side)), 1)
            levels = [frame.bgr((max(width // step, 1), max(height // step, 1)))]
        while max(size_of(levels[-1])) >= MOTION.thumbnail_side and min(size_of(levels[-1])) > 1:
            levels.append(_halved(levels[-1]))
        grey = cv2.cvtColor(levels[max(len(levels) - 2, 0)], cv2.COLOR_BGR2GRAY)
        return Pyramid(frame.size, levels, cv2.resize(grey, fit(frame.size, MOTION.thumbnail_side)))

    @cached_property
    def texture(self) -> np.ndarray:
        """The thumbnail over its local mean, which neither exposure nor the bands of a flicker change."""
        return cv2.divide(self.thumbnail, cv2.blur(self.thumbnail, (15, 5)), scale=MID_GREY)

    def patches(self, boxes_xyxy: np.ndarray, side: int) -> np.ndarray:
        """(N, side, side, 3): each box stretched to a square, from the level that suits its size."""
        scales = np.divide([size_of(level) for level in self.levels], self.size)
        steps = (boxes_xyxy[:, 2:] - boxes_xyxy[:, :2]) / side
        finest = np.maximum(steps.min(1) * scales[0, 0], 1)
        chosen = np.minimum(np.log2(finest) + 0.3, len(self.levels) - 1).astype(int)
        matrices = np.zeros((len(steps), 2, 3))
        matrices[:, (0, 1), (0, 1)] = steps * scales[chosen]
        matrices[:, :, 2] = (boxes_xyxy[:, :2] + steps / 2) * scales[chosen] - 0.5
        patches = np.empty((len(steps), side, side, 3), np.uint8)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        for level, matrix, patch in zip(chosen.tolist(), matrices, patches, strict=True):
            cv2.warpAffine(self.levels[level], matrix, (side, side), patch, flags, cv2.BORDER_REPLICATE)
        return patches


def _halved(image: np.ndarray) -> np.ndarray:
    """At exactly half the size, cv2.resize averages each 2x2 block by a quick path."""
    width, height = (n // 2 for n in size_of(image))
    return cv2.resize(image[: 2 * height, : 2 * width], (width, height))
