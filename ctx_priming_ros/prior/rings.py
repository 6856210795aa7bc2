"""The paper's spatial sampling: points on rings round each cell."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


@dataclass(frozen=True)
class Rings:
    """Radii in cells. A ring of radius 0 is one point, the cell itself."""

    radii: tuple[int, ...] = (3, 5, 10, 15, 20)
    orientations: int = 12

    @cached_property
    def offsets(self) -> np.ndarray:
        """(K, 2) steps down and right: inner ring first, clockwise from straight up."""
        angles = np.arange(self.orientations) * 2 * np.pi / self.orientations
        circle = np.round(np.column_stack([-np.cos(angles), np.sin(angles)]), 9)
        points = np.concatenate([radius * circle[: None if radius else 1] for radius in self.radii])
        return np.asarray(np.sign(points) * np.floor(np.abs(points) + 0.5), np.intp)

    def sample(self, maps: np.ndarray, cells: np.ndarray | None = None) -> np.ndarray:
        """Read (C, rows, columns) maps round each cell, repeating the edge beyond the border.

        Returns (C * K, N): a column for each of the flat indices in `cells`, or for every cell.
        """
        channels, rows, columns = maps.shape
        reach = max(self.radii)
        if reach:
            maps = np.pad(maps, ((0, 0), (reach, reach), (reach, reach)), "edge")
        shifted = sliding_window_view(maps, (channels, rows, columns))[0].transpose(2, 0, 1, 3, 4)
        down, right = (self.offsets + reach).T
        if cells is None:
            samples = shifted[np.arange(channels)[:, None], down, right]  # a slice would cost a second copy
        else:
            samples = shifted[:, down[:, None], right[:, None], cells // columns, cells % columns]
        return np.asarray(samples.reshape(channels * len(down), -1))


PAPER_RINGS = Rings()
CENTRE = Rings((0,))
