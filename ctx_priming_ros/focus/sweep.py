"""The sweep: sees to it that no part of the view goes unseen for long, whatever else is believed."""

import math
from functools import lru_cache

import numpy as np

from ctx_priming_ros.core.grid import Size, fit
from ctx_priming_ros.focus.canvas import GAP, Box

CELLS = 32  # on the longer side. Pieces are whole cells, and overlap by one
SHARE = 0.1  # of a fixed canvas's pixels that it takes at most, unless whole shrunk frames need more


@lru_cache(maxsize=16)
def _pieces(size: Size, grid: Size, parts: int) -> tuple[list[tuple[slice, slice]], list[Box]]:
    spans = []
    for cells in grid:
        length = min(math.ceil((cells - 1) / parts) + 1, cells)
        starts = np.unique(np.linspace(0, cells - length, parts).round().astype(int)).tolist()
        spans.append([slice(start, start + length) for start in starts])
    pieces = [(rows, columns) for rows in spans[1] for columns in spans[0]]
    boxes = [
        (
            columns.start * size[0] // grid[0],
            rows.start * size[1] // grid[1],
            -(-columns.stop * size[0] // grid[0]),
            -(-rows.stop * size[1] // grid[1]),
        )
        for rows, columns in pieces
    ]
    return pieces, boxes


class Sweep:
    def __init__(self, size: Size, now: float) -> None:
        self._size, self._grid = size, fit(size, CELLS)
        self._edges = [
            np.linspace(0, extent, cells + 1) for extent, cells in zip(size, self._grid, strict=True)
        ]
        self.seen = np.full(self._grid[::-1], now)  # when each cell was last shown at the sweep's zoom
        self._zoom = 1.0

    def covered(self, regions: np.ndarray, zooms: np.ndarray) -> np.ndarray:
        """Which cells these tiles show as closely as the sweep would."""
        regions = regions[zooms >= 0.97 * self._zoom]
        across, down = (
            (edges[:-1] >= regions[:, axis, None] - 1) & (edges[1:] <= regions[:, axis + 2, None] + 1)
            for axis, edges in enumerate(self._edges)
        )
        return np.asarray((down[:, :, None] & across[:, None]).any(0))

    def due(
        self, seen: np.ndarray, now: float, step: float, interval: float, room: Size, fixed: bool
    ) -> tuple[Box, float] | None:
        """The piece that must be shown now, and its zoom, if a look comes every `step` seconds.

        `room` is the largest canvas. The pieces are as many as leaves a look for each.
        """
        looks = interval / step - 1
        whole = min(room[0] / self._size[0], room[1] / self._size[1], 1)
        most = max(int(math.sqrt(max(looks, 0))), 1)
        wanted = min(max(math.sqrt(SHARE * max(looks, 0)) * whole, whole), 1) if fixed else 1.0
        parts = min(math.ceil(2.2 * wanted / whole), most) if fixed else min(most, CELLS // 4)
        pieces, boxes = _pieces(self._size, self._grid, parts)
        sides = np.max([(x1 - x0, y1 - y0) for x0, y0, x1, y1 in boxes], 0)
        space = (np.array(room) - GAP) // 2 if fixed and parts > 2 else np.array(room)
        self._zoom = max(min(*(space / sides), whole * parts if fixed else 1, 1), whole)
        if (now - seen.min()) / step + len(pieces) < looks:
            return None
        oldest = np.array([seen[piece].min() for piece in pieces])
        spare = looks - (now - np.sort(oldest)) / step - np.arange(len(pieces))
        return (boxes[oldest.argmin()], self._zoom) if spare.min() < 0.5 else None
