"""The grid on which a camera's maps live: for each band of object sizes, the cells of its view."""

import cv2
import numpy as np

from ctx_priming_ros.core.boxes import between, box_sizes, centres
from ctx_priming_ros.core.grid import Size, fit
from ctx_priming_ros.motion.camera import scaling
from ctx_priming_ros.search.parameters import SEARCH


class Bands:
    """Maps have the `shape` (bands, rows, columns)."""

    def __init__(self, size: Size) -> None:
        self.size, self.grid = size, fit(size, SEARCH.cells)
        count = max(int(np.log2(min(size) / SEARCH.smallest)), 0) + 1
        self.sizes = SEARCH.smallest * 2.0 ** np.arange(count)
        self.shape = count, self.grid[1], self.grid[0]
        self.cell = np.divide(size, self.grid)
        self.centres = [(np.arange(n) + 0.5) * cell for n, cell in zip(self.grid, self.cell, strict=True)]
        halves = self.sizes[:, None] / 2
        self.spans = [  # of an object of each size in each column, and in each row
            (np.maximum(middles - halves, 0), np.minimum(middles + halves, extent))
            for middles, extent in zip(self.centres, size, strict=True)
        ]
        across, down = (
            np.minimum(middles, extent - middles) < np.maximum(halves, cell)
            for middles, extent, cell in zip(self.centres, size, self.cell, strict=True)
        )
        # Where the frame may cut an object.
        self.at_edge = (down[:, :, None] | across[:, None]).astype(np.float32)
        self._from_cells = scaling(self.grid, size) @ np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
        self._to_cells = np.linalg.inv(self._from_cells)

    def places(self, boxes_xyxy: np.ndarray) -> tuple[np.ndarray, ...]:
        """Each object's index in the maps."""
        bands = between(np.log2(box_sizes(boxes_xyxy) / SEARCH.smallest) + 0.5, 0, len(self.sizes) - 1)
        columns, rows = between(centres(boxes_xyxy) / self.cell, 0, np.subtract(self.grid, 1)).astype(int).T
        return bands.astype(int), rows, columns

    def boxes(self, places: np.ndarray) -> np.ndarray:
        """The box of an object at each of these flat indices."""
        bands, rows, columns = np.unravel_index(places, self.shape)
        (left, right), (top, bottom) = self.spans
        return np.array(
            [left[bands, columns], top[bands, rows], right[bands, columns], bottom[bands, rows]]
        ).T

    def moved(self, maps: np.ndarray, homography: np.ndarray, outside: float | None = None) -> np.ndarray:
        """The maps after the camera's motion. What comes into view is `outside`, or else like the edge."""
        matrix, moved = self._to_cells @ homography @ self._from_cells, np.empty_like(maps)
        border = cv2.BORDER_REPLICATE if outside is None else cv2.BORDER_CONSTANT
        for old, new in zip(maps, moved, strict=True):
            cv2.warpPerspective(old, matrix, self.grid, new, cv2.INTER_LINEAR, border, outside or 0)
        return moved

    def covered(self, regions: np.ndarray) -> np.ndarray:
        """(1, rows, columns): the cells that lie wholly in one of the regions."""
        across, down = (
            (middles - reach >= regions[:, axis, None]) & (middles + reach <= regions[:, axis + 2, None])
            for axis, (middles, reach) in enumerate(zip(self.centres, self.cell / 2 - 0.01, strict=True))
        )
        return np.asarray(down.T @ across)[None]

    def shown(self, reach: np.ndarray, chances: np.ndarray) -> np.ndarray:
        """The chance that any tile shows an object, from each tile's region and its chance for each band."""
        across, down = (
            (low >= reach[:, axis, None, None]) & (high <= reach[:, axis + 2, None, None])
            for axis, (low, high) in enumerate(self.spans)
        )
        shown = (down * chances[..., None].astype(np.float32))[..., None] * across[:, :, None]
        return np.asarray(shown.max(0, initial=0))
