"""How often and how late the detector answers, and which views it still owes an answer."""

from collections import deque
from typing import Generic, TypeVar

from ctx_priming_ros.focus.clock import USUAL_PERIOD

MOST_PENDING = 8
LONGEST = 10.0  # seconds; a longer wait is an outage, and says nothing of the pace
Sent = TypeVar("Sent")


class Pace(Generic[Sent]):
    def __init__(self) -> None:
        self.step = USUAL_PERIOD  # seconds between the frames that are answered
        self.latency = 0.0  # seconds by which an answer is behind the newest frame
        self.answered = 1.0  # the share of the views that get an answer
        self._owed: deque[tuple[float, Sent]] = deque(maxlen=MOST_PENDING)
        self._last: float | None = None
        self._sent = 0

    def send(self, stamp: float, sent: Sent) -> None:
        self._owed.append((stamp, sent))
        self._sent += 1

    def pending(self, now: float) -> list[Sent]:
        return [sent for stamp, sent in self._owed if now - stamp <= 2 * (self.latency + self.step)]

    def answer(self, stamp: float, now: float) -> None:
        while self._owed and self._owed[0][0] <= stamp:
            self._owed.popleft()
        # Both estimates take bad news at once and good news slowly, so that the sweep keeps its deadline.
        share = 1 / max(self._sent - len(self._owed), 1)
        self.answered = min(share, self.answered + 0.2 * (share - self.answered))
        self._sent = len(self._owed)
        if self._last is not None and 0 < stamp - self._last < LONGEST:
            step = stamp - self._last
            self.step = max(step, self.step + 0.3 * (step - self.step))
        elif self._last is None:
            self.step = max(self.step, min(now - stamp, LONGEST))
        self._last = stamp
        self.latency = max(min(now - stamp, LONGEST), 0.8 * self.latency if now > stamp else 0.0)

    def forget(self) -> None:
        self._owed.clear()
        self._sent, self._last = 0, None
