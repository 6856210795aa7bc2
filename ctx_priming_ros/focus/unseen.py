"""Where objects that nobody has seen yet may be: for each size of object, a map of the view."""

import math
from collections.abc import Sequence

import numpy as np

from ctx_priming_ros.core.boxes import between
from ctx_priming_ros.core.grid import Size, fit
from ctx_priming_ros.focus.acuity import Acuity, box_sizes, detail
from ctx_priming_ros.focus.windows import Wants

CELLS = 32  # on the longer side
SMALLEST = 16.0  # pixels. Each band of sizes is an octave
GUESSES = 96
MEMORY = 10.0  # seconds
# New objects a second: anywhere in the view, where an object has stayed for a second, and beside one now.
ANYWHERE, STAYED, BESIDE = 0.3, 0.25, 0.12
SPREAD, SPREAD_CELLS = (
    (0.7, 0.3),
    (0.8, 0.5),
)  # how far an object speaks for, across and down: sizes and cells
ABREAST = (0.3, 0.0)  # the share that it spreads over its whole row, as objects of one size stand abreast
LIFETIME, LONGEST = 3.0, 6.0  # seconds of waiting, after which arrivals stop adding up, and curiosity too
CURIOUS = 0.035  # what an unseen view is worth in itself, in objects for each second squared
STILL, CHANGE = (
    0.3,
    8.0,
)  # a place waits this slowly if it is still, and fully if it changes by so many levels


class Unseen:
    """All maps are (sizes, rows, columns)."""

    def __init__(self, size: Size, by_position: bool) -> None:
        self.size, self.grid, self._by_position = size, fit(size, CELLS), by_position
        self.sizes = SMALLEST * 2.0 ** np.arange(max(int(np.log2(min(size) / SMALLEST)), 0) + 1)
        self._cell = np.divide(size, self.grid)
        self.centres = [(np.arange(n) + 0.5) * cell for n, cell in zip(self.grid, self._cell, strict=True)]
        self._spans = [  # of an object of each size in each column, and in each row
            (
                np.maximum(centres - self.sizes[:, None] / 2, 0),
                np.minimum(centres + self.sizes[:, None] / 2, n),
            )
            for centres, n in zip(self.centres, size, strict=True)
        ]
        shape = len(self.sizes), self.grid[1], self.grid[0]
        self.waiting = np.full(shape, LONGEST, np.float32)  # seconds since it was shown closely enough
        self.unchecked = np.full(
            shape, np.inf
        )  # and since it was shown nearly as well as a whole frame would
        self._whole = np.ones((len(self.sizes), 1, 1))  # what `shown` is for a whole frame
        self.promised: np.ndarray | float = 0.0  # new objects a second, by the priors
        self.odds: np.ndarray | float = 1.0  # the factor that the live rule puts on the rates
        self.widening = 1.0
        self._arrivals, self._beside = np.zeros((2, *shape), np.float32)
        self._counts = np.zeros((2, *shape), np.float32)
        self._seconds, self._pan = 1.0, np.zeros(2)

    def advance(self, seconds: float, pan: np.ndarray, change: np.ndarray) -> None:
        """To the next frame. What has come into view has waited longest."""
        self._pan += pan / self._cell
        right, down = (round(cells) for cells in self._pan.tolist())
        if right or down:
            self._pan -= right, down
            rows, columns = np.arange(self.grid[1]) - down, np.arange(self.grid[0]) - right
            inside = np.outer((rows >= 0) & (rows < len(rows)), (columns >= 0) & (columns < len(columns)))
            moved = self.waiting.take(rows, 1, mode="clip").take(columns, 2, mode="clip")
            self.waiting = np.where(inside, moved, np.float32(LIFETIME))
        self.unchecked += seconds
        self.waiting = np.minimum(self.waiting + seconds * np.minimum(STILL + change / CHANGE, 1), LONGEST)

    def forget(self) -> None:
        """The view has changed at a stroke. What was learned of it still counts for a little."""
        self.waiting[:], self._beside[:], self._counts[:], self.odds = LONGEST, 0, 0, 1.0
        self.unchecked[:] = np.inf
        self._arrivals, self._seconds = self._arrivals * (0.3 / self._seconds), 1.0

    def learn(self, boxes: np.ndarray, weights: np.ndarray, new: np.ndarray, seconds: float) -> None:
        """From the tracks of one answer, each spread over the places and sizes near its own."""
        for box, weight in zip(boxes[new].tolist(), weights[new], strict=True):
            self._counts[0][self.place_of(box)] += weight
        if not self._by_position:
            return
        sizes, middles = box_sizes(boxes)[:, None], (boxes[:, :2] + boxes[:, 2:]) / 2
        octaves = np.abs(np.log2(between(sizes, SMALLEST, self.sizes[-1]) / self.sizes))
        bells = []
        for axis in (0, 1):
            width = SPREAD[axis] * sizes + SPREAD_CELLS[axis] * self._cell[axis]
            bell = 1 / (1 + ((self.centres[axis] - middles[:, axis, None]) / width) ** 2) ** 2
            bells.append(
                bell * ((1 - ABREAST[axis]) / bell.sum(1, keepdims=True)) + ABREAST[axis] / bell.shape[1]
            )
        amounts = np.array([weights * np.where(new, 1, STAYED * seconds), weights * BESIDE])
        by_row = (amounts[:, None] * np.maximum(1 - octaves / 1.2, 0).T)[:, :, None] * bells[1].T
        arrived, self._beside = (by_row @ bells[0]).astype(np.float32)
        kept = math.exp(-seconds / MEMORY)
        self._arrivals, self._seconds = kept * self._arrivals + arrived, kept * self._seconds + seconds

    def shown(self, regions: np.ndarray, zooms: np.ndarray, acuity: Acuity) -> np.ndarray:
        """The chance that these tiles show the detector an object, of those that it can find at all."""
        across, down = (
            (low >= regions[:, axis, None, None]) & (high <= regions[:, axis + 2, None, None])
            for axis, (low, high) in enumerate(self._spans)
        )
        self._whole = np.sqrt(acuity.chance(self.sizes))[:, None, None]
        chances = acuity.chance(detail(zooms)[:, None] * self.sizes) / self._whole.ravel()
        chances = np.minimum(chances, 0.95).astype(np.float32)
        return np.asarray(1 - (1 - (down * chances[..., None])[..., None] * across[:, :, None]).prod(0))

    def looked(self, shown: np.ndarray, seconds_ago: float) -> None:
        cleared = shown * np.maximum(self.waiting - seconds_ago, 0)
        self.waiting -= cleared
        self.unchecked[shown >= 0.6 * self._whole] = seconds_ago
        self._counts[1] += cleared * self._usual()

    def take_counts(self) -> np.ndarray:
        """The new objects since the last call, and how many were expected in what the detector saw."""
        counts, self._counts = self._counts, np.zeros_like(self._counts)
        return counts

    def middle_cell(self, box: Sequence[float]) -> tuple[int, int]:
        """The row and column."""
        x, y = (box[0] + box[2]) / 2 / self._cell[0], (box[1] + box[3]) / 2 / self._cell[1]
        return min(int(y), self.grid[1] - 1), min(int(x), self.grid[0] - 1)

    def place_of(self, box: Sequence[float]) -> tuple[int, int, int]:
        """An object's index in the maps."""
        size = math.sqrt(max((box[2] - box[0]) * (box[3] - box[1]), SMALLEST**2))
        return min(round(math.log2(size / SMALLEST)), len(self.sizes) - 1), *self.middle_cell(box)

    def _usual(self) -> np.ndarray:
        anywhere = ANYWHERE / self.waiting.size
        return np.asarray(self._arrivals / self._seconds + self._beside + (self.promised + anywhere))

    def rates(self) -> np.ndarray:
        """New objects a second."""
        return np.asarray(self._usual() * self.odds)

    def prior(self) -> np.ndarray:
        """One map in [0, 1] for all sizes."""
        rates = self.rates().sum(0)
        return np.asarray(1 - np.exp(-rates * (rates.size / 10)), np.float32)

    def guesses(self, waiting: np.ndarray, rng: np.random.Generator, acuity: Acuity) -> Wants:
        """Objects that may be there, drawn evenly by worth.

        Worth grows faster than the wait, because a late find has been missed in every frame since.
        """
        findable, recent = acuity.chance(self.sizes)[:, None, None], np.minimum(waiting, LIFETIME)
        worth = self.rates() * recent * (recent / 0.3) ** 0.4 * findable**0.2
        worth += waiting**2 * (self.widening * CURIOUS / waiting.size / findable)
        total = worth.ravel().cumsum()
        each = total[-1] / GUESSES
        drawn = np.searchsorted(total, (np.arange(GUESSES) + rng.random(GUESSES)) * each)
        bands, rows, columns = np.unravel_index(np.minimum(drawn, len(total) - 1), worth.shape)
        (left, right), (top, bottom) = self._spans
        boxes = left[bands, columns], top[bands, rows], right[bands, columns], bottom[bands, rows]
        return Wants(np.column_stack(boxes), np.full(GUESSES, each + 1e-9))
