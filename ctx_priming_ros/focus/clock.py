"""Time that only runs forwards, made from the caller's stamps."""

import math
from numbers import Real

from ctx_priming_ros.core.errors import PrimingError

USUAL_PERIOD = 0.1  # seconds between frames, until stamps tell


class Clock:
    """Where a stamp repeats or jumps back, it goes on by the last period."""

    def __init__(self) -> None:
        self.now = 0.0
        self.stamp: float | None = None
        self._period, self._offset = USUAL_PERIOD, 0.0

    def tick(self, stamp: float) -> bool:
        """Whether this frame follows the last one, rather than going back in time."""
        if not isinstance(stamp, Real) or not math.isfinite(stamp):
            raise PrimingError(f"a stamp is a number of seconds, not {stamp!r}")
        last, self.stamp = self.stamp, float(stamp)
        if last is not None and self.stamp > last:
            self._period = min(self.stamp - last, USUAL_PERIOD)
        else:
            self._offset = self.now + self._period - self.stamp
        self.now = self.stamp + self._offset
        return last is not None and self.stamp >= last
