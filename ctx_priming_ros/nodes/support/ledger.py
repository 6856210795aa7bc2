"""Keeps the camera's order among answers that come late, out of turn or not at all."""

import math
from collections import OrderedDict, deque
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.nodes.support.latency import Latency

REMEMBERED = 1000  # stamps of canvases
MOST_OPEN = 150  # frames that wait for their turn; each holds a small picture for optical flow

Item = TypeVar("Item")


@dataclass(eq=False)
class _Entry(Generic[Item]):
    item: Item | None  # None once it has had its turn
    time: float
    awaited: bool
    size: Size | None
    queued: bool  # behind another canvas
    answer: Any = None
    overtaken: bool = False


class Ledger(Generic[Item]):
    def __init__(self) -> None:
        self._open: deque[_Entry[Item]] = deque()
        self._by_stamp: OrderedDict[int, _Entry[Item]] = OrderedDict()
        self.latency = Latency()
        self._overtakes = False  # whether the detector has been seen to answer out of turn

    def size_of(self, stamp: int) -> Size | None:
        """That of the canvas with this stamp, if one is remembered."""
        return self._by_stamp[stamp].size if stamp in self._by_stamp else None

    def free_stamp(self, stamp: int) -> int:
        """The camera's stamp, or the first nanosecond after it that no remembered canvas has."""
        while stamp == 0 or stamp in self._by_stamp:
            stamp += 1
        return stamp

    def record(self, item: Item, now: float, stamp: int | None = None, size: Size | None = None) -> None:
        """The next frame: with the stamp and size of its canvas, or with neither if it awaits no answer."""
        queued = any(entry.awaited for entry in self._open)
        self._open.append(_Entry(item, now, stamp is not None, size, queued))
        if stamp is not None:
            self._by_stamp[stamp] = self._open[-1]
        if len(self._by_stamp) > REMEMBERED:
            self._by_stamp.popitem(last=False)

    def answer(self, stamp: int, answer: Any, now: float) -> str:
        """Take the answer to a remembered canvas, or say why it is of no use."""
        entry = self._by_stamp[stamp]
        if not entry.awaited:
            return "second answer"
        entry.awaited = False
        self.latency.note(now - entry.time, entry.queued)
        if entry.item is None:
            self._overtakes |= entry.overtaken
            return "answer that came too late"
        entry.answer = answer
        return ""

    def due(self, now: float, patience: float) -> list[tuple[Item, Any]]:
        """The frames whose turn has come, each with its answer.

        A canvas is given up when a later one is answered; or, if only frames that need no answer
        are behind it, after `patience` seconds. A slow or unordered detector gets twice its latency.
        """
        usual, due = 2 * self.latency.longest, []
        while self._open:
            first = self._open[0]
            if any(entry.answer is not None for entry in self._open):
                first.overtaken, wait = True, usual if self._overtakes else 0
            else:
                wait = math.inf if all(entry.awaited for entry in self._open) else max(usual, patience)
            if first.awaited and now - first.time < wait and len(self._open) <= MOST_OPEN:
                break
            self._open.popleft()
            if not first.awaited and first.item is not None:
                due.append((first.item, first.answer))
            first.item = first.answer = None
        return due
