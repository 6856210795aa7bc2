"""The sweep: sees to it that no part of the view goes unseen for long, whatever else is believed."""

import math
from collections.abc import Iterable

import numpy as np

from ctx_priming_ros.search.bands import Bands
from ctx_priming_ros.search.look import Look
from ctx_priming_ros.search.pace import Pace

NEVER = 1e6  # seconds


class Sweep:
    """It asks for the whole view on one tile. Any other tile that is as close counts too."""

    def __init__(self, bands: Bands) -> None:
        self._bands = bands
        self._zoom = math.inf  # of the last sweep
        self._was_last = True  # whether the last look was a sweep
        self.reset()

    def reset(self) -> None:
        self._waited = np.full((1, *self._bands.shape[1:]), NEVER, np.float32)  # seconds

    @property
    def has_seen_all(self) -> bool:
        return bool(self._waited.max() < NEVER / 2)

    def move(self, homography: np.ndarray) -> None:
        self._waited = self._bands.moved(self._waited, homography)

    def advance(self, seconds: float) -> None:
        self._waited += seconds

    def overdue(self, now: float, pending: Iterable[Look], pace: Pace, interval: float, led: bool) -> float:
        """Seconds by which a part of the view would pass `interval` unseen, were it not shown now."""
        waited = self._waited
        for look in pending if pace.reliance > 0.9 else ():
            waited = np.where(look.swept, now - look.time, waited)
        longest = float(waited.max())
        if 1 <= self._zoom < math.inf:  # the frame fits on the canvas as it is
            return longest + pace.step
        if longest > NEVER / 2:  # where priors lead, their regions come first
            return 0 if led and self._was_last else NEVER
        # The sweep takes every second look at most, so that close looks go on however slow the detector.
        return 0 if self._was_last or not interval else longest + 1.5 * pace.step - interval

    def shown(self, regions: np.ndarray, zooms: np.ndarray, was_due: bool) -> np.ndarray:
        """Note a look, and give the cells that it sweeps. If a sweep was due, that is its first tile."""
        self._was_last = was_due and len(zooms) > 0
        if self._was_last:
            self._zoom = float(zooms[0])
        return self._bands.covered(regions[zooms >= 0.95 * self._zoom])

    def answered(self, swept: np.ndarray, seconds_ago: float) -> None:
        self._waited[swept] = seconds_ago
