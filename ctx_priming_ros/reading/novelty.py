"""Which places in a camera's view look different from when the detector last saw them."""

import math
from typing import Any

import cv2
import numpy as np

from ctx_priming_ros.core.grid import Size, fit, size_of
from ctx_priming_ros.motion.camera import scaling
from ctx_priming_ros.motion.pyramid import MID_GREY, Pyramid
from ctx_priming_ros.reading.parameters import READING

AGE, TEXTURE, SEEN, LOOKS = range(4)  # the channels of the map
FINE = 4  # pixels of the remembered picture, along a cell
SHIFT_COST = 10  # a shift by a tenth of the frame counts as a change of all of it
DARK = 16  # grey levels that are added, so that noise in the dark is no change
NEIGHBOURS = np.ones((3, 3), np.uint8)


class NoveltyMap:
    """It remembers how each place looked, so a car that passes before a sign leaves no change behind."""

    def __init__(self, pyramid: Pyramid) -> None:
        self.size, self.grid = pyramid.size, fit(pyramid.size, min(READING.cells, max(pyramid.size)))
        self._unseen = (READING.newcomer * READING.sweep, 0.0, 0.0, 0.0)
        self._cells = np.full((*self.grid[::-1], 4), self._unseen, np.float32)
        self._texture = np.zeros(self.grid[::-1], np.float32)
        self._memory = self._last = self._picture(pyramid)  # each place at its last look, and at `update`
        self._pending = np.eye(3)  # the camera's motion that these have yet to follow

    @property
    def ages(self) -> np.ndarray:
        """The seconds for which each cell has been different; 0 for one too plain to hold anything small."""
        return np.asarray(self._cells[..., AGE] * (self._texture > READING.plain))

    @property
    def looks(self) -> np.ndarray:
        """How often each cell has been shown of late."""
        return self._cells[..., LOOKS]

    def move(self, homography: np.ndarray) -> None:
        self._pending = homography @ self._pending

    def update(self, pyramid: Pyramid, seconds: float) -> float:
        """Bring the map to this frame. Gives the share of the view that has changed since the last call."""
        now = self._picture(pyramid)
        moved, shift = self._warped(self._last, 0), 0.0
        shared = cv2.inRange(moved, (1, 1, 1), (255, 255, 255))
        # Warping blurs, and passing traffic can feign a motion, so it must explain the change better.
        if cv2.norm(now, moved, cv2.NORM_L1, shared) < 0.8 * cv2.norm(now, self._last, cv2.NORM_L1, shared):
            shift = self._follow()
        changed = self._differs(now, self._last)
        self._pending, self._last, self._texture = np.eye(3), now, _texture(pyramid, self.grid)
        cells = self._cells
        clearer = self._texture > READING.sharper * cells[..., TEXTURE] + READING.plain
        different = self._differs(now, self._memory) | (cells[..., SEEN] < 0.5) | clearer
        cells[..., AGE] = different * (cells[..., AGE] + seconds)
        cells[..., LOOKS] *= math.exp(-seconds / READING.sweep)
        return float(changed.mean()) + SHIFT_COST * shift

    def looked(self, shown: np.ndarray) -> None:
        """The detector sees these cells of the frame of the last `update`."""
        self._cells[shown, AGE], self._cells[shown, SEEN] = 0, 1
        self._cells[shown, LOOKS] += 1
        self._cells[shown, TEXTURE] = self._texture[shown]
        fine = cv2.resize(shown.view(np.uint8), size_of(self._last), interpolation=cv2.INTER_NEAREST)
        self._memory = cv2.copyTo(self._last, fine, self._memory.copy())

    def _follow(self) -> float:
        """Move the maps, and give how far they went, as a share of the frame's length."""
        self._cells, self._memory = self._warped(self._cells, self._unseen), self._warped(self._memory, 0)
        # A place that has grown by much shows more than it did.
        corners = np.array([[(0, 0), (1, 0), (1, 1), (0, 1)]], np.float32) * np.float32(self.size)
        moved = cv2.perspectiveTransform(corners, self._pending)
        growth = cv2.contourArea(moved) / math.prod(self.size)
        self._cells[..., SEEN] = np.minimum(self._cells[..., SEEN] / max(growth, 0.8), 1)
        return float(np.hypot(*(moved - corners)[0].T).mean() / max(self.size))

    def _warped(self, values: np.ndarray, outside: Any) -> np.ndarray:
        to_pixels = scaling(size_of(values), self.size) @ np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
        matrix = np.linalg.inv(to_pixels) @ self._pending @ to_pixels
        return cv2.warpPerspective(values, matrix, size_of(values), borderValue=outside)

    def _picture(self, pyramid: Pyramid) -> np.ndarray:
        """The colours over their local mean, which no change of exposure alters."""
        size = self.grid[0] * FINE, self.grid[1] * FINE
        level = next((level for level in pyramid.levels if level.shape[1] < 2 * size[0]), pyramid.levels[-1])
        picture = cv2.convertScaleAbs(cv2.resize(level, size), beta=DARK)
        return cv2.divide(picture, cv2.blur(picture, (15, 15)), scale=MID_GREY)

    def _differs(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The cells in which some pixels lie outside the range of their neighbours in the other picture."""
        beyond = cv2.max(
            cv2.subtract(first, cv2.dilate(second, NEIGHBOURS)),
            cv2.subtract(cv2.erode(second, NEIGHBOURS), first),
        )
        return np.asarray(cv2.resize(_grey(beyond), self.grid, interpolation=cv2.INTER_AREA) > READING.change)


def _grey(differences: np.ndarray) -> np.ndarray:
    """Taken after the difference, so that red on a green of the same brightness counts."""
    return cv2.cvtColor(differences, cv2.COLOR_BGR2GRAY)


def _texture(pyramid: Pyramid, grid: Size) -> np.ndarray:
    """In each cell, the mean step between neighbouring pixels: across or down, whichever is less."""
    image = pyramid.levels[0]
    if min(size_of(image)) < 2:
        return np.zeros(grid[::-1], np.float32)
    steps = _grey(cv2.absdiff(image[:, 1:], image[:, :-1])), _grey(cv2.absdiff(image[1:], image[:-1]))
    side = max(image.shape[1] // grid[0], 1)
    return np.asarray(
        np.minimum(*(cv2.resize(cv2.blur(step, (side, side)), grid) for step in steps)), np.float32
    )
