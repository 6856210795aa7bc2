"""The way that a robot has come, in a bounded number of points."""

import math

import numpy as np

MOST_POINTS = 2000
SILENCE = 100  # poses of other cameras after which one of them leads


class Route:
    """It follows one camera, since a line through several would zigzag between them."""

    def __init__(self) -> None:
        self.travelled = 0.0  # metres
        self._points: list[tuple[float, ...]] = []
        self._step = 0.25  # metres between points, which also keeps a pose's jitter out of `travelled`
        self._leader, self._silence = "", SILENCE

    @property
    def points(self) -> np.ndarray:
        return np.reshape(self._points, (-1, 3))

    def add(self, camera: str, position: np.ndarray) -> None:
        self._silence += 1
        if camera != self._leader and self._silence <= SILENCE:
            return
        self._leader, self._silence = camera, 0
        step = math.dist(position, self._points[-1]) if self._points else 0.0
        if self._points and step < self._step:
            return
        self.travelled += step
        self._points.append(tuple(position.tolist()))
        if len(self._points) > MOST_POINTS:
            self._points, self._step = self._points[::2], 2 * self._step
