"""Where new objects of each size turn up, learned from where they have."""

import math

import numpy as np

from ctx_priming_ros.core.boxes import between, box_sizes, centres
from ctx_priming_ros.search.bands import Bands
from ctx_priming_ros.search.parameters import SEARCH


class BirthMap:
    def __init__(self, bands: Bands) -> None:
        self._bands = bands
        self._births = np.zeros(bands.shape, np.float32)
        self._seconds = 1.0

    def move(self, homography: np.ndarray) -> None:
        self._births = self._bands.moved(self._births, homography)

    def fade(self) -> None:
        """The view has changed at a stroke. What was learned of it still counts for a little."""
        self._births, self._seconds = self._births / self._seconds, 1.0

    def learn(
        self, boxes_xyxy: np.ndarray, weights: np.ndarray, new_xyxy: np.ndarray, seconds: float
    ) -> None:
        """From the known objects, with their weights, and the new ones. Each speaks for like places and sizes."""
        births = np.concatenate([SEARCH.beside * seconds * weights, np.ones(len(new_xyxy))])
        boxes_xyxy = np.concatenate([boxes_xyxy, new_xyxy])
        bands, sizes, middles = self._bands, box_sizes(boxes_xyxy)[:, None], centres(boxes_xyxy)
        octaves = np.abs(np.log2(between(sizes, bands.sizes[0], bands.sizes[-1]) / bands.sizes))
        bells = []
        for axis in (0, 1):
            width = (SEARCH.spread * sizes + bands.cell[axis]) / (1 + axis)
            bell = 1 / (1 + ((bands.centres[axis] - middles[:, axis, None]) / width) ** 2) ** 2
            bells.append(bell / bell.sum(1, keepdims=True))
        across = (1 - SEARCH.abreast) * bells[0] + SEARCH.abreast / bands.grid[0]
        by_row = (births * np.maximum(1 - octaves, 0).T)[:, None] * bells[1].T
        kept = math.exp(-seconds / SEARCH.memory)
        self._births = kept * self._births + (by_row @ across).astype(np.float32)
        self._seconds = kept * self._seconds + seconds

    def rates(self) -> np.ndarray:
        """New objects a second, in each band and cell."""
        return np.asarray(self._births / self._seconds + SEARCH.anywhere / self._births.size)
