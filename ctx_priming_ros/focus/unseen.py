"""Where objects that nobody has seen yet may be: for each size of object, a map of the view."""

import math

import cv2
import numpy as np

from ctx_priming_ros.core.boxes import between
from ctx_priming_ros.core.grid import Size, fit
from ctx_priming_ros.focus.acuity import Acuity, box_sizes
from ctx_priming_ros.focus.windows import Wants

CELLS = 32  # on the longer side
SMALLEST = 16.0  # pixels. Each band of sizes is an octave
GUESSES = 64
MEMORY = 10.0
SHORT = 1.0
FLOOR = 0.5
PRESENT, NEAR = 0.1, 0.3
SPREAD, SPREAD_CELLS = 0.7, 0.8
LONGEST = 3.0
POWER = 0.5
STILL, CHANGE = 0.2, 8.0
GAMMA = 0.5
FOUND = 1.0
REL = 1.0
FLAT = 0.4


class Unseen:
    def __init__(self, size: Size, by_position: bool) -> None:
        self.size, self.grid = size, fit(size, CELLS)
        self.sizes = SMALLEST * 2.0 ** np.arange(max(int(np.log2(min(size) / SMALLEST)), 0) + 1)
        self._cell = np.divide(size, self.grid)
        self.centres = [(np.arange(n) + 0.5) * cell for n, cell in zip(self.grid, self._cell, strict=True)]
        self._spans = [
            (
                np.maximum(centres - self.sizes[:, None] / 2, 0),
                np.minimum(centres + self.sizes[:, None] / 2, n),
            )
            for centres, n in zip(self.centres, size, strict=True)
        ]
        shape = len(self.sizes), self.grid[1], self.grid[0]
        self.waiting = np.full(shape, LONGEST, np.float32)  # seconds since it was shown closely enough
        self._arrivals = np.zeros(shape, np.float32)
        self._near = np.zeros(shape, np.float32)
        self._seconds = 1.0
        self._pan = np.zeros(2)
        self.promised: np.ndarray | float = 0.0
        self.widening = 1.0
        self.odds: np.ndarray | float = 1.0
        self._counts = np.zeros((2, *shape), np.float32)
        self._by_position = by_position

    def advance(self, seconds: float, pan: np.ndarray, change: np.ndarray) -> None:
        self._pan += pan / self._cell
        right, down = np.rint(self._pan).astype(int).tolist()
        if right or down:
            self._pan -= right, down
            rows, columns = np.arange(self.grid[1]) - down, np.arange(self.grid[0]) - right
            inside = np.outer((rows >= 0) & (rows < len(rows)), (columns >= 0) & (columns < len(columns)))
            moved = self.waiting.take(rows, 1, mode="clip").take(columns, 2, mode="clip")
            self.waiting = np.where(inside, moved, np.float32(LONGEST))
        self.waiting += seconds * np.minimum(STILL + change / CHANGE, 1)
        np.minimum(self.waiting, LONGEST, out=self.waiting)

    def learn(self, boxes: np.ndarray, weights: np.ndarray, new: np.ndarray, seconds: float) -> None:
        """From the tracks of one answer, each spread over the places and sizes near its own."""
        sizes = box_sizes(boxes)[:, None]
        octaves = np.abs(np.log2(between(sizes, SMALLEST, self.sizes[-1]) / self.sizes))
        bells = []
        for axis in (0, 1):
            middles = (boxes[:, axis, None] + boxes[:, axis + 2, None]) / 2
            width = SPREAD * sizes * (1, FLAT)[axis] + SPREAD_CELLS * self._cell[axis] * (1, 0.6)[axis]
            bell = 1 / (1 + ((self.centres[axis] - middles) / width) ** 2) ** 2
            bells.append(bell / bell.sum(1, keepdims=True))
        amounts = weights * np.array([np.where(new, FOUND, PRESENT * seconds), np.full(len(new), NEAR)])
        by_band = amounts[:, None] * np.maximum(1 - octaves / 1.2, 0).T
        arrived, self._near = ((by_band[:, :, None] * bells[1].T) @ bells[0]).astype(np.float32)
        columns, rows = ((boxes[new, :2] + boxes[new, 2:]) / 2 // self._cell).astype(int).T
        np.add.at(self._counts[0], (octaves[new].argmin(1), rows, columns), weights[new])
        kept = math.exp(-seconds / MEMORY)
        self._arrivals = kept * self._arrivals + arrived
        self._seconds = kept * self._seconds + seconds

    def shown(self, regions: np.ndarray, zooms: np.ndarray, acuity: Acuity) -> np.ndarray:
        """The chance that these tiles show the detector an object of each size at each place."""
        across, down = (
            (low >= regions[:, axis, None, None]) & (high <= regions[:, axis + 2, None, None])
            for axis, (low, high) in enumerate(self._spans)
        )
        chances = acuity.chance(zooms[:, None] * self.sizes) / acuity.chance(self.sizes) ** REL
        chances = np.minimum(chances, 0.95).astype(np.float32)
        return np.asarray(1 - (1 - (down * chances[..., None])[..., None] * across[:, :, None]).prod(0))

    def looked(self, shown: np.ndarray, seconds_ago: float) -> None:
        cleared = shown * np.maximum(self.waiting - seconds_ago, 0)
        self.waiting -= cleared
        self._counts[1] += cleared * self._usual()

    def take_counts(self) -> np.ndarray:
        """The new objects since the last call, and how many were expected in what the detector saw."""
        counts, self._counts = self._counts, np.zeros_like(self._counts)
        return counts

    def waited(self, waiting: np.ndarray, region: tuple[int, int, int, int], size: float) -> float:
        """The seconds for which the middle of a region has waited, for objects of this size."""
        band = np.abs(
            np.log2(self.sizes / min(size, min(region[2] - region[0], region[3] - region[1]) / 2))
        ).argmin()
        column, row = ((np.add(region[:2], region[2:]) / 2) // self._cell).astype(int)
        return float(waiting[band, min(row, self.grid[1] - 1), min(column, self.grid[0] - 1)])

    def forget(self) -> None:
        """The view has changed at a stroke. What was learned of it still counts for a little."""
        self.waiting[:] = LONGEST
        self._near[:], self._counts[:], self.odds = 0, 0, 1.0
        self._arrivals *= 0.3 / self._seconds
        self._seconds = 1.0

    def _usual(self) -> np.ndarray:
        anywhere = np.full_like(self.waiting, self.widening * FLOOR / self.waiting.size)
        if not self._by_position:
            return anywhere + self.promised
        return anywhere + self.promised + self._arrivals / self._seconds + self._near

    def rates(self) -> np.ndarray:
        """New objects a second."""
        return self._usual() * self.odds

    def guesses(self, waiting: np.ndarray, rng: np.random.Generator, acuity: Acuity) -> Wants:
        """Objects that may be there, drawn evenly from the maps."""
        worth = (
            self.rates()
            * waiting
            * (waiting / 0.3) ** POWER
            * acuity.chance(self.sizes)[:, None, None] ** GAMMA
        )
        total = worth.ravel().cumsum()
        drawn = np.searchsorted(total, (np.arange(GUESSES) + rng.random(GUESSES)) * (total[-1] / GUESSES))
        bands, rows, columns = np.unravel_index(np.minimum(drawn, len(total) - 1), worth.shape)
        (left, right), (top, bottom) = self._spans
        boxes = left[bands, columns], top[bands, rows], right[bands, columns], bottom[bands, rows]
        return Wants(np.column_stack(boxes), np.full(GUESSES, total[-1] / GUESSES))


def change_between(before: np.ndarray, after: np.ndarray, grid: Size) -> np.ndarray:
    """Grey levels by which each cell differs."""
    difference = cv2.resize(cv2.absdiff(before, after), (4 * grid[0], 4 * grid[1]))
    return np.asarray(cv2.resize(difference, grid, interpolation=cv2.INTER_AREA), np.float32)
