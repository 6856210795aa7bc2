"""How long the detector takes to answer."""

import math
import statistics
from collections import deque

SAMPLES = 20


class Latency:
    def __init__(self) -> None:
        self._recent: deque[float] = deque(maxlen=SAMPLES)
        self.unloaded = math.inf  # for a canvas that does not have to queue

    def note(self, seconds: float, queued: bool) -> None:
        self._recent.append(seconds)
        self.unloaded = min(self.unloaded, seconds) if queued else seconds

    @property
    def usual(self) -> float:
        return statistics.median(self._recent) if self._recent else math.inf

    @property
    def longest(self) -> float:
        return max(self._recent, default=0)
