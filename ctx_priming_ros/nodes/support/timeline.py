"""Times for frames whose stamps may be 0, or repeat."""

from collections import deque

FRAMES = 30  # over which the period is measured


class Timeline:
    """Follows the stamps, jumps included, and goes on by the camera's period while they stand still.

    Not by each frame's arrival: frames come in bursts, and a step that is too short is a wild speed.
    """

    def __init__(self) -> None:
        self._recent: deque[tuple[int, float]] = deque(maxlen=FRAMES)  # stamp and arrival
        self._stamp_time = self._time = (
            0  # nanoseconds: of the last stamp's first frame, and of the last frame
        )

    def _period(self) -> int:
        (first, first_arrived), (last, last_arrived) = self._recent[0], self._recent[-1]
        span = last - first or round((last_arrived - first_arrived) * 1e9)
        return max(span // (len(self._recent) - 1), 1000)

    def time_of(self, stamp: int, arrived: float) -> float:
        """In seconds, as `arrived` is."""
        if self._recent and stamp < self._recent[-1][0]:
            self._recent.clear()
        self._recent.append((stamp, arrived))
        if len(self._recent) == 1:
            self._stamp_time = self._time = stamp
        elif not (step := stamp - self._recent[-2][0]):
            self._time += self._period()
        else:
            least = self._period() // 2 if self._time > self._stamp_time else 0
            self._stamp_time = self._time = max(self._stamp_time + step, self._time + least)
        return self._time / 1e9
