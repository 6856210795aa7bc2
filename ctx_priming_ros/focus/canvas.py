"""A canvas that is being laid out: the tiles so far, and the rectangles that are still free."""

import math

import numpy as np

from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.tiling.packing import MULTIPLE, Layout

GAP = 4  # pixels of grey between tiles
Box = tuple[int, int, int, int]
Piece = tuple[Box, float]  # a region, and the zoom at which to show it


def tile_size(region: Box, zoom: float) -> Size:
    return max(round((region[2] - region[0]) * zoom), 1), max(round((region[3] - region[1]) * zoom), 1)


def region_round(centre: tuple[float, float], tile: Size, zoom: float, size: Size) -> Box:
    """What a tile shows at this zoom, as near to the centre as the frame's edges allow."""
    width, height = (max(min(int(n / zoom + 0.01), extent), 1) for n, extent in zip(tile, size, strict=True))
    x = int(min(max(centre[0] - width / 2, 0), size[0] - width))
    y = int(min(max(centre[1] - height / 2, 0), size[1] - height))
    return x, y, x + width, y + height


class Canvas:
    def __init__(self, size: Size) -> None:
        self.size = size
        self.free: list[Box] = [(0, 0, *size)]
        self.regions: list[Box] = []
        self.tiles: list[Box] = []

    def put(self, region: Box, zoom: float, place: Box) -> None:
        """Put a region in the corner of a rectangle that is no longer free. What it leaves is free again."""
        (x0, y0, x1, y1), (width, height) = place, tile_size(region, zoom)
        x, y = min(x0 + width, x1), min(y0 + height, y1)
        self.regions.append(region)
        self.tiles.append((x0, y0, x, y))
        across = (x0, y + GAP, x1, y1), (x + GAP, y0, x1, y)
        down = (x + GAP, y0, x1, y1), (x0, y + GAP, x, y1)
        self.free += filter(area, across if area(across[0]) >= area(down[0]) else down)

    def _roomy(self, tile: Size) -> list[Box]:
        return [(x0, y0, x1, y1) for x0, y0, x1, y1 in self.free if x1 - x0 >= tile[0] and y1 - y0 >= tile[1]]

    def has_room(self, tile: Size) -> bool:
        return bool(self._roomy(tile))

    def add(self, region: Box, zoom: float) -> bool:
        """Put a region in the smallest free rectangle that holds it. False if none does."""
        if roomy := self._roomy(tile_size(region, zoom)):
            self.free.remove(place := min(roomy, key=area))
            self.put(region, zoom, place)
        return bool(roomy)

    def layout(self) -> Layout:
        regions, tiles = (np.array(boxes, int).reshape(-1, 4) for boxes in (self.regions, self.tiles))
        return Layout(self.size, regions, tiles)


def holding(pieces: list[Piece], least: Size, most: Size) -> Canvas:
    """The smallest canvas between these sizes that holds the pieces; or the largest, with those that fit."""
    sides = zip(least, *(tile_size(*piece) for piece in pieces), strict=True)
    width, height = (
        min(math.ceil(max(side) / MULTIPLE) * MULTIPLE, n) for side, n in zip(sides, most, strict=True)
    )
    while True:
        canvas = Canvas((width, height))
        placed = [canvas.add(*piece) for piece in pieces]
        if all(placed) or (width, height) == most:
            return canvas
        if height == most[1] or width < min(height, most[0]):
            width = min(width + MULTIPLE, most[0])
        else:
            height = min(height + MULTIPLE, most[1])


def area(box: Box) -> int:
    return max(box[2] - box[0], 0) * max(box[3] - box[1], 0)
