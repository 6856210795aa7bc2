"""Time that only runs forwards, made from a camera's stamps."""

import math
from numbers import Real

from ctx_priming_ros.core.errors import PrimingError

USUAL_PERIOD = 0.1  # seconds between frames, until stamps tell
JITTER = 0.5  # seconds by which a stamp may go back without being a jump
LONGEST_PERIOD = 15.0  # seconds. Stamps that keep such a pace are in another unit
LATEST_STAMP = 1e11  # seconds; the year 5138


class Clock:
    """Where a stamp repeats or jumps back, it goes on by the last period."""

    def __init__(self) -> None:
        self.now = 0.0
        self.stamp: float | None = None
        self._period, self._long_steps = USUAL_PERIOD, 0
        self._origin = self._origin_stamp = 0.0

    def tick(self, stamp: float) -> bool:
        """Whether this frame follows the last one. It does not where a bag loops."""
        self._check(stamp)
        last, self.stamp = self.stamp, float(stamp)
        follows = last is not None and self.stamp > last - JITTER
        if last is None or not follows or self.stamp == last:
            self._origin, self._origin_stamp = self.now + self._period, self.stamp
        elif self.stamp > last:
            self._period = min(self.stamp - last, USUAL_PERIOD)
        self.now = max(self._origin + (self.stamp - self._origin_stamp), self.now + 1e-4)
        return follows

    def _check(self, stamp: float) -> None:
        if not isinstance(stamp, Real) or not math.isfinite(stamp):
            raise PrimingError(f"a stamp is a number of seconds, not {stamp!r}")
        step = 0.0 if self.stamp is None else stamp - self.stamp
        self._long_steps = self._long_steps + 1 if step > LONGEST_PERIOD else 0
        if stamp > LATEST_STAMP:
            unit = "nanoseconds" if stamp > 1e17 else "microseconds" if stamp > 1e14 else "milliseconds"
            raise PrimingError(f"stamps are in seconds, but {stamp!r} looks like {unit}")
        if self._long_steps >= 3:
            self.stamp = float(stamp)  # so that the next frame at a video's pace is taken
            unit = "nanoseconds" if step > 1e7 else "microseconds" if step > 1e4 else "milliseconds"
            raise PrimingError(
                f"stamps are in seconds, but these are {step:g} apart, which looks like {unit}. "
                f"Frames may be at most {LONGEST_PERIOD:g} s apart; use `Prior.detect` for photos"
            )
