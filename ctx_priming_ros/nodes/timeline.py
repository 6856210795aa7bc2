"""Times for frames whose stamps may be 0, or repeat."""

LEAST_STEP = 1_000_000  # nanoseconds


class Timeline:
    """Follows the stamps, jumps included, and goes by the frames' arrival while they stand still."""

    def __init__(self) -> None:
        self._stamp: int | None = None
        self._stamp_time = self._time = 0  # nanoseconds: of that stamp's first frame, and of the last frame
        self._arrived = 0.0

    def time_of(self, stamp: int, arrived: float) -> float:
        """In seconds, as `arrived` is."""
        if self._stamp is None or stamp < self._stamp:
            self._stamp_time = self._time = stamp
        elif stamp == self._stamp:
            self._time += max(round((arrived - self._arrived) * 1e9), LEAST_STEP)
        else:
            stamped = self._stamp_time + stamp - self._stamp
            self._stamp_time = self._time = stamped if stamped > self._time else self._time + LEAST_STEP
        self._stamp, self._arrived = stamp, arrived
        return self._time / 1e9
