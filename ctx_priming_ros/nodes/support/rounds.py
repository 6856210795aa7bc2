"""Gathers the frames of several cameras for one canvas, without waiting for a camera that is late."""

import itertools
import math
import statistics
from collections import defaultdict, deque

SAMPLES = 6
CLEARLY = 1.5  # times as long as any other pause between frames, for a round to end there


class Rounds:
    """A round takes a frame from each camera that delivers before the quickest of them delivers again.

    It ends at the longest pause between frames, so that its frames are as fresh as they can be.
    """

    def __init__(self) -> None:
        self._arrivals: defaultdict[str, deque[float]] = defaultdict(lambda: deque(maxlen=SAMPLES))
        self._open: dict[str, float] = {}  # when each camera of this round gave its first frame

    def period(self, camera: str) -> float:
        """The usual time between two of its frames; 0 until that is known."""
        gaps = [later - earlier for earlier, later in itertools.pairwise(self._arrivals[camera])]
        return statistics.median_low(gaps) if gaps else 0.0

    def add(self, camera: str, now: float) -> None:
        self._arrivals[camera].append(now)
        self._open.setdefault(camera, now)

    def wait(self, now: float) -> float:
        """The seconds until the round should be complete: 0 if it is, and infinite if it has no frame."""
        if not self._open:
            return math.inf
        deadline = min(first + self.period(camera) for camera, first in self._open.items())
        last, span = max(self._open.values()), deadline - min(self._open.values())
        expected = sorted(
            due
            for camera, times in self._arrivals.items()
            if camera not in self._open and times
            if now - min(period := self.period(camera), span) / 2 < (due := times[-1] + period) < deadline
        )
        if not expected or now >= deadline:
            return 0.0
        first_pause, *others = (b - a for a, b in itertools.pairwise([last, *expected, deadline]))
        return 0.0 if first_pause > CLEARLY * max(others) else max(expected[-1] - now, 1e-3)

    def close(self) -> None:
        self._open.clear()
