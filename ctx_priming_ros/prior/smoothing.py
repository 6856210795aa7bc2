"""Steadies a prior over time."""

import math

import numpy as np


class Smoother:
    """Follows a rise at once and lets a fall fade, so that a new object is never late."""

    def __init__(self) -> None:
        self._last: tuple[float, np.ndarray] | None = None

    def update(self, prior: np.ndarray, time: float, fade: float) -> np.ndarray:
        """`fade` is the time constant in seconds. It starts afresh when time does not advance."""
        if fade > 0 and self._last and time > self._last[0] and self._last[1].shape == prior.shape:
            kept = math.exp((self._last[0] - time) / fade)
            prior = np.maximum(prior, prior + np.float32(kept) * (self._last[1] - prior))
        self._last = time, prior
        return prior
