"""The audit: what share of the objects that spot checks find was in the output without them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

KEPT = 0.99  # of the evidence, with each check
LEAST_OBJECTS = 8.0  # behind an estimate, counted as if all weighed the same
Z = 1.645  # the interval is meant to hold the recall nine times in ten
MOST_CLASSES = 1000


@dataclass(frozen=True)
class Estimate:
    recall: float
    interval: tuple[float, float]
    objects: float  # how many stand behind it


def _estimate(tally: np.ndarray) -> Estimate | None:
    """From the summed weights of all objects and of those in the output, and the summed squares."""
    total, found, squares = tally.tolist()
    count = total**2 / squares if squares else 0.0
    if count < LEAST_OBJECTS or total < 1:
        return None
    share, pull = found / total, Z**2 / count  # Wilson's interval
    middle = (share + pull / 2) / (1 + pull)
    reach = math.sqrt(max(pull * share * (1 - share), 0) + pull**2 / 4) / (1 + pull)
    return Estimate(share, (max(min(middle - reach, share), 0), min(max(middle + reach, share), 1)), count)


class Audit:
    """A running estimate of the recall, against what the detector finds on a close look."""

    def __init__(self) -> None:
        self._all = np.zeros(3)
        self._by_class: dict[Any, np.ndarray] = {}

    def record(self, classes: np.ndarray, weights: np.ndarray, found: np.ndarray) -> None:
        """One check's objects: what each stands for, and whether the output had it."""
        rows = np.column_stack([weights, weights * found, weights**2])
        fading = np.array([KEPT, KEPT, KEPT**2])
        self._all = fading * self._all + rows.sum(0)
        self._by_class = {name: fading * tally for name, tally in self._by_class.items() if tally[0] > 0.1}
        for name, row in zip(classes.tolist(), rows, strict=True):
            if name in self._by_class or len(self._by_class) < MOST_CLASSES:
                self._by_class[name] = self._by_class.get(name, 0) + row

    @property
    def overall(self) -> Estimate | None:
        return _estimate(self._all)

    @property
    def recall(self) -> float | None:
        """None until there is enough evidence."""
        return overall.recall if (overall := self.overall) else None

    @property
    def interval(self) -> tuple[float, float] | None:
        return overall.interval if (overall := self.overall) else None

    @property
    def classes(self) -> dict[Any, Estimate]:
        """For each class that has enough evidence."""
        return {name: found for name, tally in self._by_class.items() if (found := _estimate(tally))}

    def summary(self) -> str:
        if not (overall := self.overall):
            return "recall unknown: too few objects checked"
        low, high = overall.interval
        return f"recall {overall.recall:.2f} ({low:.2f} to {high:.2f})"
