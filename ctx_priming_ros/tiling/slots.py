"""A canvas that is being laid out: the shapes that a tile may have, and the rectangles still free."""

import math

import numpy as np

from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.tiling.parameters import TILING

Box = tuple[int, int, int, int]


class Slots:
    """Shapes are whole units on each side. A tile gives or grows a little, to fill its place."""

    def __init__(self, canvas: Size, cameras: int) -> None:
        least = math.ceil(math.sqrt(cameras))
        units = [min(max(round(side / TILING.unit), least), TILING.most_units) for side in canvas]
        self._unit = [(side + TILING.gap) / count for side, count in zip(canvas, units, strict=True)]
        across, down = (np.arange(1, count + 1) for count in units)
        self.sides = (
            np.maximum((across * self._unit[0] + 1e-6).astype(int) - TILING.gap, 1),
            np.maximum((down * self._unit[1] + 1e-6).astype(int) - TILING.gap, 1),
        )
        self.shares = np.outer(down, across) / math.prod(units)  # (heights, widths), of the canvas
        self.free = [(0, 0, *canvas)]  # x, y, width and height

    def _units(self, width: int, height: int) -> tuple[int, int]:
        across, down = (
            max(round((side + TILING.gap) / unit), int(side >= TILING.least_side))
            for side, unit in zip((width, height), self._unit, strict=True)
        )
        return across, down

    def possible(self) -> np.ndarray:
        """(heights, widths): the shapes for which there is room."""
        possible = np.zeros(self.shares.shape, bool)
        for _, _, width, height in self.free:
            across, down = self._units(width, height)
            possible[:down, :across] = True
        return possible

    def place_for(self, row: int, column: int) -> tuple[Box, Size]:
        """The smallest free rectangle that holds this shape, and the size of the tile there."""
        roomy = [(free, self._units(*free[2:])) for free in self.free]
        roomy = [(free, units) for free, units in roomy if units[0] > column and units[1] > row]
        free, (across, down) = min(roomy, key=lambda entry: math.prod(entry[1]))
        width = free[2] if across == column + 1 else int(self.sides[0][column])
        return free, (width, free[3] if down == row + 1 else int(self.sides[1][row]))

    def take(self, free: Box, tile: Size) -> Box:
        """Put a tile in the corner of a free rectangle. What it leaves is free again."""
        self.free.remove(free)
        x, y, width, height = free
        across, down = tile[0] + TILING.gap, tile[1] + TILING.gap
        if width * (height - down) >= height * (width - across):
            rest = (x, y + down, width, height - down), (x + across, y, width - across, tile[1])
        else:
            rest = (x + across, y, width - across, height), (x, y + down, tile[0], height - down)
        self.free += [part for part in rest if min(self._units(*part[2:])) > 0 and min(part[2:]) > 0]
        return x, y, x + tile[0], y + tile[1]
