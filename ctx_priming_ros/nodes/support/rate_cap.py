"""A limit on how often something is done."""

import math


class RateCap:
    """Holds the mean rate, and forgives half a period of jitter. A rate of 0 is no limit."""

    def __init__(self) -> None:
        self._rate, self._next = 0.0, -math.inf

    def allows(self, rate: float, now: float) -> bool:
        return rate != self._rate or now >= self._next

    def count(self, rate: float, now: float) -> None:
        last = self._next if rate == self._rate else -math.inf
        self._rate, self._next = rate, max(last + 1 / rate, now + 0.5 / rate) if rate else now
