"""Remembers what was sent to a detector whose answers come late, or not at all."""

import math
from collections import OrderedDict
from typing import Any, NamedTuple

from ctx_priming_ros.focus.packing import Layout

REMEMBERED = 1000  # frames: half a minute at 30 Hz


class Sent(NamedTuple):
    number: int
    layout: Layout
    header: Any
    whole: bool


class Ledger:
    def __init__(self) -> None:
        self._sent: OrderedDict[int, Sent] = OrderedDict()
        self._count = 0
        self._whole_time: float | None = None
        self._awaited: int | None = None  # the first whole frame that is still unanswered
        self._insist_until: float | None = -math.inf  # None: from the next frame on

    def whole_is_due(self, now: float, interval: float) -> bool:
        """At each interval, and again and again once the detector is seen to have dropped one.

        That lasts half an interval at most, in case whole frames never get through.
        """
        if self._insist_until is None:
            self._insist_until = now + interval / 2
        return interval > 0 and (
            now < self._insist_until or self._whole_time is None or now - self._whole_time >= interval
        )

    def record(self, stamp: int, layout: Layout, header: Any, whole: bool, now: float) -> None:
        self._count += 1
        self._sent[stamp] = Sent(self._count, layout, header, whole)
        self._sent.move_to_end(stamp)
        if len(self._sent) > REMEMBERED:
            self._sent.popitem(last=False)
        if whole:
            self._whole_time, self._awaited = now, self._awaited or self._count

    def latest(self) -> tuple[int, Sent] | None:
        return next(reversed(self._sent.items()), None)

    def answer(self, stamp: int) -> Sent | None:
        sent = self._sent.get(stamp)
        if sent and self._awaited and sent.number >= self._awaited:
            self._insist_until, self._awaited = -math.inf if sent.whole else None, None
        return sent
