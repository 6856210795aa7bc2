"""Camera frames, held in order until their priors come from the `prior` node."""

import math
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.nodes.support.pairing import Pairer

WAITING_BYTES = 100_000_000  # half a second of 1080p at 30 Hz; used only while priors are that late


@dataclass(frozen=True, eq=False)
class Arrival:
    header: Any
    frame: Frame
    arrived: float  # on the steady clock, which is also what tells two arrivals apart
    pose: np.ndarray | None = None  # from the optical frame to the odometry's

    @property
    def seconds(self) -> float:
        """Its stamp."""
        return float(self.header.stamp.sec + self.header.stamp.nanosec / 1e9)

    @property
    def size(self) -> int:
        """In bytes, as a colour image."""
        return 3 * math.prod(self.frame.size)


class Arrivals:
    def __init__(
        self, priors: Mapping[str, str], extras: Mapping[str, str], length: int, timeout: float
    ) -> None:
        """Both give a map's name by its topic. `extras` are passed on if they have come by then."""
        self.topics, self.extras = {**extras, **priors}, extras
        self._length, self._timeout = length, timeout
        self.pairer = Pairer(["image", *priors, *extras], length)
        self.late_since = math.inf  # when the first frame came whose priors did not, of those in a row
        self._waiting: deque[Arrival] = deque()
        self._primed: tuple[float, dict[str, np.ndarray]] = -math.inf, {}  # the newest frame with priors

    @property
    def has_paired(self) -> bool:
        return self._primed[0] > -math.inf

    def add(self, arrival: Arrival, stamp: int) -> None:
        self._waiting.append(arrival)
        self.pair("image", stamp, arrival.arrived, arrival.arrived)

    def pair(self, topic: str, stamp: int, item: Any, now: float) -> None:
        if paired := self.pairer.add(topic, stamp, item, optional=self.extras):
            self._primed = (
                paired["image"],
                {name: paired[t] for t, name in self.topics.items() if t in paired},
            )
            if now - paired["image"] <= self._timeout:
                self.late_since = math.inf

    def take(self, now: float, wait: bool) -> tuple[Arrival, dict[str, np.ndarray] | None] | None:
        """The next frame with its priors: {} if they are late, and None if it is not to be looked at.

        Without `wait`, no priors are needed and no frame is held.
        """
        if not self._waiting:
            return None
        first, (primed, priors) = self._waiting[0], self._primed
        if first.arrived == primed:
            return self._waiting.popleft(), priors
        if now - first.arrived > self._timeout:
            self.late_since = min(self.late_since, first.arrived)
        full = len(self._waiting) > self._length or sum(a.size for a in self._waiting) > WAITING_BYTES
        if self.late_since < math.inf:
            return self._waiting.popleft(), None if self._waiting else {}
        if first.arrived < primed or not wait:
            return self._waiting.popleft(), None
        if full and len(self._waiting) > 2:
            self.late_since = first.arrived
            return self._waiting.popleft(), None
        return None
