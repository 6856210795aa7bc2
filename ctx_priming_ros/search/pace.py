"""How often and how late the detector answers."""

from collections.abc import Sequence

from ctx_priming_ros.motion.clock import LONGEST_PERIOD, USUAL_PERIOD

SHORTEST_SILENCE = 0.5  # seconds


class Pace:
    """The estimates take bad news at once and good news slowly."""

    def __init__(self) -> None:
        self.step = USUAL_PERIOD  # seconds between the frames that are answered
        self.latency = 0.0  # seconds by which an answer is behind the newest frame
        self.reliance = 1.0  # the share of the views that get an answer
        self._asked = self._answered = 0

    def asked(self) -> int:
        """The number of a new view."""
        self._asked += 1
        return self._asked

    def answered(self, number: int, timings: Sequence[tuple[float | None, float]]) -> None:
        """For each camera of that view: the seconds since its last answer, if it had one, and the latency."""
        self.reliance = min(1 / max(number - self._answered, 1), (self.reliance + 1) / 2)
        self._answered = number
        latency = min(max(late for _, late in timings), LONGEST_PERIOD)
        steps = [step for step, _ in timings if step is not None] or [max(self.step, latency)]
        step = min(*steps, LONGEST_PERIOD)
        self.step = max(step, (self.step + step) / 2)
        self.latency = max(latency, (self.latency + latency) / 2 if latency else 0)

    @property
    def patience(self) -> float:
        """The age of the last answered frame from which the detector counts as silent."""
        return 2 * (self.step + self.latency) + SHORTEST_SILENCE
