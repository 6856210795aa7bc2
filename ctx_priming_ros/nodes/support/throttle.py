"""How fast a detector takes canvases, learned from its answers."""

import math
import statistics
from collections import deque
from typing import NamedTuple

from ctx_priming_ros.nodes.support.latency import Latency

SAMPLES = 5
LOST = 1.5  # service times without news, after which the detector is taken to be free
WARY = 50  # answers for which nothing is sent ahead, after a canvas that was sent ahead got lost


class _Sent(NamedTuple):
    stamp: int
    time: float
    ahead: bool  # another canvas was under way


class Throttle:
    """A canvas that waits for the detector goes stale, and one that is skipped was made in vain.

    So a frame is offered only if the detector will be free before the next one comes. The *service
    time* is the gap between the answers of a busy detector. In a pipeline it is less than the
    latency, and the difference may be filled with further canvases.
    """

    def __init__(self, latency: Latency) -> None:
        self._under_way: deque[_Sent] = deque(maxlen=1000)
        self._services: deque[float] = deque(maxlen=SAMPLES)
        self._latency = latency
        self._answered = -math.inf
        self._wary = 0

    def ready(self, now: float, period: float) -> bool:
        """Whether to offer this frame, of a camera with this period. Until the first answer, all are."""
        if not self._under_way or not self._services:
            return True
        service = statistics.median(self._services)
        if now - max(self._under_way[-1].time, self._answered) > LOST * service:
            return True
        if self._wary and self._latency.unloaded < LOST * service:
            return False
        backlog = max(self._under_way[0].time, self._answered) + len(self._under_way) * service - now
        return backlog <= max(self._latency.unloaded - service, 0) + period

    def sent(self, stamp: int, now: float) -> None:
        self._under_way.append(_Sent(stamp, now, bool(self._under_way)))

    def answered(self, stamp: int, now: float) -> None:
        if not any(sent.stamp == stamp for sent in self._under_way):
            return
        self._wary = max(self._wary - 1, 0)
        while (sent := self._under_way.popleft()).stamp != stamp:
            if sent.ahead and len(self._services) == SAMPLES:  # perhaps it drops what comes while it works
                self._wary = WARY
        self._services.append(now - max(sent.time, self._answered))
        self._answered = now
