"""The audit: the objects in the output, against those that spot checks show it to be missing."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

KEPT = 0.98  # of the evidence, with each check
LEAST_OBJECTS = 5.0  # checked, behind an estimate
Z = 1.645  # the interval is meant to hold the recall nine times in ten
MOST_CLASSES = 1000
FADING = np.array([KEPT, KEPT, KEPT, KEPT**2])


@dataclass(frozen=True)
class Estimate:
    recall: float
    interval: tuple[float, float]
    objects: float  # as many checked objects as the evidence is worth
    missed: float  # the number of objects that the output lacks, in a usual frame


def _estimate(tally: np.ndarray, checks: float) -> Estimate | None:
    """From the sums of: objects put out, weights of those missed, and all weights and their squares."""
    found, missed, weights, squares = tally.tolist()
    count = (found + missed) * weights / squares if squares > 1e-3 else 0.0
    if count < LEAST_OBJECTS:
        return None
    share, pull = found / (found + missed), Z**2 / count  # Wilson's interval
    middle = (share + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    interval = max(min(middle - reach, share), 0.0), min(max(middle + reach, share), 1.0)
    return Estimate(share, interval, count, missed / checks)


class Audit:
    """A running estimate of the recall, against what the detector finds on a close look."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._checks, self._all = 0.0, np.zeros(4)
        self._by_class: dict[Any, np.ndarray] = {}
        self.overall: Estimate | None = None

    def record(
        self, put_out: np.ndarray, checked: np.ndarray, weights: np.ndarray, missed: np.ndarray
    ) -> None:
        """One check: the classes of the whole output and of the checked objects, and for each of
        those how many it stands for, and whether the output lacked it."""
        rows = np.zeros((len(put_out) + len(checked), 4))
        rows[: len(put_out), 0] = 1
        rows[len(put_out) :, 1:] = np.column_stack([weights * missed, weights, weights**2])
        self._checks, self._all = KEPT * self._checks + 1, FADING * self._all + rows.sum(0)
        by_class = {name: FADING * tally for name, tally in self._by_class.items() if tally.max() > 0.1}
        for name, row in zip([*put_out.tolist(), *checked.tolist()], rows, strict=True):
            if name in by_class or len(by_class) < MOST_CLASSES:
                by_class[name] = by_class.get(name, 0) + row
        self._by_class, self.overall = by_class, _estimate(self._all, self._checks)

    @property
    def recall(self) -> float | None:
        """None until there is enough evidence."""
        return self.overall.recall if self.overall else None

    @property
    def interval(self) -> tuple[float, float] | None:
        return self.overall.interval if self.overall else None

    @property
    def classes(self) -> dict[Any, Estimate]:
        """For each class that has enough evidence."""
        estimates = {name: _estimate(tally, self._checks) for name, tally in self._by_class.items()}
        return {name: estimate for name, estimate in estimates.items() if estimate}

    def summary(self) -> str:
        if not self.overall:
            return "recall unknown: too few objects checked"
        low, high = self.overall.interval
        return f"recall {self.overall.recall:.2f} ({low:.2f} to {high:.2f})"
