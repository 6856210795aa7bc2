"""The sweep: sees to it that no part of the view goes unseen for long, whatever else is believed."""

import math
from functools import lru_cache

import cv2
import numpy as np

from ctx_priming_ros.core.grid import Size, fit
from ctx_priming_ros.focus.canvas import Box, Piece

CELLS = 32  # on the longer side. Pieces are whole cells, and overlap by one

Due = tuple[list[Piece], float]  # what must be shown now, and the zoom at which the sweep looks


@lru_cache(maxsize=16)
def _pieces(size: Size, grid: Size, parts: int) -> tuple[list[tuple[slice, slice]], list[Box]]:
    spans = []
    for cells in grid:
        length = min(math.ceil((cells - 1) / parts) + 1, cells)
        starts = np.unique(np.linspace(0, cells - length, parts).round().astype(int)).tolist()
        spans.append([slice(start, start + length) for start in starts])
    pieces = [(rows, columns) for rows in spans[1] for columns in spans[0]]
    return pieces, [_box(size, grid, *piece) for piece in pieces]


def _box(size: Size, grid: Size, rows: slice, columns: slice) -> Box:
    left, top = columns.start * size[0] // grid[0], rows.start * size[1] // grid[1]
    return left, top, math.ceil(columns.stop * size[0] / grid[0]), math.ceil(rows.stop * size[1] / grid[1])


class Sweep:
    def __init__(self, size: Size, now: float) -> None:
        self._size, self._grid = size, fit(size, CELLS)
        self._edges = [
            np.linspace(0, extent, cells + 1) for extent, cells in zip(size, self._grid, strict=True)
        ]
        self.seen = np.full(self._grid[::-1], now)  # when each cell was last shown at the sweep's zoom

    def covered(self, regions: np.ndarray, zooms: np.ndarray, zoom: float) -> np.ndarray:
        """Which cells these tiles show as closely as a sweep at `zoom` would."""
        regions = regions[zooms >= 0.97 * zoom]
        across, down = (
            (edges[:-1] >= regions[:, axis, None] - 1) & (edges[1:] <= regions[:, axis + 2, None] + 1)
            for axis, edges in enumerate(self._edges)
        )
        return np.asarray((down[:, :, None] & across[:, None]).any(0))

    def stalest(self, seen: np.ndarray, oldest: float, interval: float, canvas: Size) -> Due:
        """For a fixed canvas: what must be shown now, if any cell was last seen before `oldest`.

        It comes with its zoom, which is that of the whole frame on this canvas.
        """
        zoom = min(canvas[0] / self._size[0], canvas[1] / self._size[1], 1)
        if seen.min() >= oldest:
            return [], zoom
        x, y, width, height = cv2.boundingRect((seen < oldest + interval / 2).astype(np.uint8))
        rows, columns = (
            slice(max(y - 1, 0), min(y + height + 1, self._grid[1])),
            slice(max(x - 1, 0), min(x + width + 1, self._grid[0])),
        )
        return [(_box(self._size, self._grid, rows, columns), zoom)], zoom

    def next_piece(self, seen: np.ndarray, oldest: float, step: float, interval: float, room: Size) -> Due:
        """Without a canvas: the piece that must be shown now for all to meet their deadlines, if any.

        There is a look every `step` seconds, and a piece for each. They keep the camera's resolution
        if they fit in `room`.
        """
        parts = min(max(int(math.sqrt(max(interval / step - 2, 0))), 1), CELLS // 4)
        pieces, boxes = _pieces(self._size, self._grid, parts)
        zoom = min(*(room / np.max([(x1 - x0, y1 - y0) for x0, y0, x1, y1 in boxes], 0)), 1)
        stamps = np.array([seen[piece].min() for piece in pieces])
        behind = np.sort(stamps) < oldest + step * np.arange(len(pieces))
        return [(boxes[stamps.argmin()], zoom)] if behind.any() else [], zoom
