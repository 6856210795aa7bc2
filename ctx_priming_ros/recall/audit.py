"""The audit: the seconds for which objects were in the output, against those for which they were missed."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ctx_priming_ros.recall.parameters import RECALL

USUAL_MISS = (
    1.0  # seconds; the evidence is counted in misses of the usual length, and this is the first guess
)
Z = 1.645  # the interval is meant to hold the recall nine times in ten
MOST_CLASSES = 1000


@dataclass(frozen=True)
class Estimate:
    recall: float
    interval: tuple[float, float]
    objects: float  # as many independent objects as the evidence is worth


@dataclass
class _Tally:
    found: float = 0.0
    missed: float = 0.0
    squares: float = 0.0  # of each miss

    def estimate(self) -> Estimate | None:
        total = self.found + self.missed
        count = total * (self.missed + USUAL_MISS) / (self.squares + USUAL_MISS**2)
        if count < RECALL.least_objects:
            return None
        share, pull = self.found / total, Z**2 / count  # Wilson's interval
        middle = (share + pull / 2) / (1 + pull)
        reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
        return Estimate(
            share, (max(min(middle - reach, share), 0.0), min(max(middle + reach, share), 1.0)), count
        )


class Audit:
    """A running estimate of the recall, as a share of what the detector would find on whole frames."""

    def __init__(self) -> None:
        self._all = _Tally()
        self._by_class: dict[Any, _Tally] = {}

    def record(self, seconds: float, put_out: Iterable[Any], misses: Iterable[tuple[Any, float]]) -> None:
        """The classes of what was in the output for these seconds, and each miss's class and seconds."""
        kept = math.exp(-seconds / RECALL.memory)
        self._by_class = {name: t for name, t in self._by_class.items() if t.found + t.missed > 0.01}
        for tally in (self._all, *self._by_class.values()):
            tally.found *= kept
            tally.missed *= kept
            tally.squares *= kept**2
        for name, count in Counter(put_out).items():
            for tally in self._tallies(name):
                tally.found += count * seconds
        for name, missed in misses:
            for tally in self._tallies(name):
                tally.missed += missed
                tally.squares += missed**2

    def _tallies(self, name: Any) -> list[_Tally]:
        if name not in self._by_class and len(self._by_class) >= MOST_CLASSES:
            return [self._all]
        return [self._all, self._by_class.setdefault(name, _Tally())]

    @property
    def overall(self) -> Estimate | None:
        """None until there is enough evidence."""
        return self._all.estimate()

    @property
    def recall(self) -> float | None:
        return overall.recall if (overall := self.overall) else None

    @property
    def interval(self) -> tuple[float, float] | None:
        return overall.interval if (overall := self.overall) else None

    @property
    def classes(self) -> dict[Any, Estimate]:
        """For each class that has enough evidence; the most missed first."""
        tallies = sorted(self._by_class.items(), key=lambda entry: -entry[1].missed)
        return {name: estimate for name, tally in tallies if (estimate := tally.estimate())}

    def summary(self) -> str:
        if not (overall := self.overall):
            return "recall unknown: too few objects seen"
        low, high = overall.interval
        return f"recall {overall.recall:.2f} ({low:.2f} to {high:.2f})"
