"""Where new objects of each size turn up, learned from where they have."""

import math

import numpy as np

from ctx_priming_ros.core.boxes import between, box_sizes, centres
from ctx_priming_ros.search.bands import Bands
from ctx_priming_ros.search.parameters import SEARCH


class BirthMap:
    def __init__(self, bands: Bands) -> None:
        self._bands = bands
        # New objects, the exposure that looks cleared to find them, and what the known objects suggest.
        self._births, self._exposure, self._suggested = np.zeros((3, *bands.shape), np.float32)
        self._seconds, self._unspread = 1.0, SEARCH.beside_period
        # For each band, of the places long unseen: the objects found there, the exposure that looks have
        # cleared, and the exposure that has stood there, times the seconds for which it did.
        self._found, self._searched, self._stood = np.zeros((3, len(bands.sizes)))

    def move(self, homography: np.ndarray) -> None:
        maps = self._bands.moved(np.vstack([self._births, self._exposure, self._suggested]), homography)
        self._births, self._exposure, self._suggested = np.split(maps, 3)

    def fade(self) -> None:
        """The view has changed at a stroke. What was learned of it still counts for a little."""
        for learned in (self._births, self._exposure, self._suggested):
            learned /= self._seconds
        self._seconds = 1.0

    def learn(
        self,
        known_xyxy: np.ndarray,
        weights: np.ndarray,
        new_xyxy: np.ndarray,
        cleared: np.ndarray,
        seconds: float,
    ) -> None:
        """From one answer: the known objects with their weights, the new ones, and the exposure cleared."""
        kept = math.exp(-seconds / SEARCH.memory)
        self._seconds = kept * self._seconds + seconds
        self._exposure = kept * self._exposure + cleared
        self._births *= kept
        self._suggested *= kept
        self._unspread += seconds
        if self._unspread >= SEARCH.beside_period:
            self._suggested += self._spread(known_xyxy, SEARCH.beside * self._unspread * weights)
            self._unspread = 0.0
        if len(new_xyxy):
            self._births += self._spread(new_xyxy, np.ones(len(new_xyxy)))

    def _spread(self, boxes_xyxy: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        """Each object speaks for the places and sizes near its own."""
        bands, sizes, middles = self._bands, box_sizes(boxes_xyxy)[:, None], centres(boxes_xyxy)
        octaves = np.abs(np.log2(between(sizes, bands.sizes[0], bands.sizes[-1]) / bands.sizes))
        bells = []
        for axis in (0, 1):
            width = (SEARCH.spread * sizes + bands.cell[axis]) / (1 + axis)
            bell = 1 / (1 + ((bands.centres[axis] - middles[:, axis, None]) / width) ** 2) ** 2
            bells.append(bell / bell.sum(1, keepdims=True))
        across = (1 - SEARCH.abreast) * bells[0] + SEARCH.abreast / bands.grid[0]
        by_row = (amounts * np.maximum(1 - octaves, 0).T)[:, None] * bells[1].T
        return np.asarray(by_row @ across, np.float32)

    def learn_unpredicted(
        self, found: np.ndarray, searched: np.ndarray, standing: np.ndarray, seconds: float
    ) -> None:
        """From one look at the places that nothing has drawn a look to for long. Each is a sum by band."""
        kept = math.exp(-seconds / SEARCH.memory)
        self._found = kept * self._found + found
        self._searched = kept * self._searched + searched
        self._stood = kept * self._stood + standing * seconds

    @property
    def unpredicted_wait(self) -> np.ndarray:
        """For each band, the seconds of misses that one find in such a place stands for."""
        return np.asarray(self._stood / (self._searched + 1))

    def rates(self) -> np.ndarray:
        """New objects a second, in each band and cell."""
        cells = self._births[0].size
        anywhere = (self._found + SEARCH.anywhere / len(self._found)) / (self._searched + cells)
        learned = self._births / (self._exposure + SEARCH.lifetime) + self._suggested / self._seconds
        return np.asarray(learned + anywhere.astype(np.float32)[:, None, None])
