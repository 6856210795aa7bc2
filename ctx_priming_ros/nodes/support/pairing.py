"""Pairs messages from several inputs by their stamps."""

from collections import deque
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

MAX_BYTES = 25_000_000  # held for one input, beyond its two newest messages


class _Entry(NamedTuple):
    stamp: int
    item: Any
    size: int


class Pairer:
    """Goes by order of arrival and never asks which stamp is later, so time may jump at will."""

    def __init__(
        self, inputs: Sequence[str], length: int, tolerance: float = 0.0, max_bytes: int = MAX_BYTES
    ) -> None:
        """The first input is the one trusted when stamps differ. `tolerance` is in seconds."""
        self._queues: dict[str, deque[_Entry]] = {name: deque() for name in inputs}
        self._length, self._tolerance = length, round(tolerance * 1e9)
        self._max_bytes, self._unpaired = max_bytes, 0

    def add(
        self, name: str, stamp: int, item: Any, size: int = 0, optional: Collection[str] = ()
    ) -> dict[str, Any] | None:
        """The set of items that this one completes, if any. Whatever came before them is let go."""
        queue = self._queues[name]
        queue.append(_Entry(stamp, item, size))
        while len(queue) > self._length or (len(queue) > 2 and sum(e.size for e in queue) > self._max_bytes):
            queue.popleft()
            self._unpaired += 1
        places = {
            other: place for other in self._queues if (place := self._nearest(other, stamp)) is not None
        }
        if any(other not in places and other not in optional for other in self._queues):
            return None
        self._unpaired += sum(places.values())
        return {
            other: [self._queues[other].popleft() for _ in range(place + 1)][-1].item
            for other, place in places.items()
        }

    def _nearest(self, name: str, stamp: int) -> int | None:
        gaps = [(abs(entry.stamp - stamp), -place) for place, entry in enumerate(self._queues[name])]
        return -min(gaps)[1] if gaps and min(gaps)[0] <= self._tolerance else None

    def take_unpaired(self) -> int:
        """How many messages were let go without a partner since the last call."""
        count, self._unpaired = self._unpaired, 0
        return count

    def stamp_mismatch(self) -> tuple[str, str, float | None] | None:
        """The input whose stamps fit the others least, a trusted one, and how far behind it is.

        The lag is None where the guilty input is stamped 0.
        """
        waiting = {name: queue for name, queue in self._queues.items() if queue}
        if len(waiting) < 2:
            return None

        def agrees(name: str, other: str) -> bool:
            return any(self._nearest(other, entry.stamp) is not None for entry in waiting[name])

        trusted = max(waiting, key=lambda n: (waiting[n][-1].stamp != 0, sum(agrees(n, o) for o in waiting)))
        guilty = next((name for name in waiting if not agrees(name, trusted)), None)
        if guilty is None:
            return None
        stamp = waiting[guilty][-1].stamp
        return guilty, trusted, (waiting[trusted][-1].stamp - stamp) / 1e9 if stamp else None
