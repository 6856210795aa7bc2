"""Cuts the free part of a canvas into tiles, and gives each the window that meets the most need."""

import numpy as np

from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.focus.canvas import GAP, Box, Canvas, area, region_round
from ctx_priming_ros.focus.windows import Window, Windows

# Ways to cut a rectangle, in halves of its sides. A few large tiles beat many small ones.
TOP, BOTTOM, LEFT, RIGHT = (0, 0, 2, 1), (0, 1, 2, 2), (0, 0, 1, 2), (1, 0, 2, 2)
QUARTERS = (0, 0, 1, 1), (1, 0, 2, 1), (0, 1, 1, 2), (1, 1, 2, 2)
PARTITIONS = (
    ((0, 0, 2, 2),),
    (TOP, BOTTOM),
    (LEFT, RIGHT),
    (TOP, *QUARTERS[2:]),
    (LEFT, *QUARTERS[1::2]),
    QUARTERS,
)
MOST_TILES = 6
LEAST_SIDE = 40  # pixels; a thinner rectangle stays grey
FEW = 0.88  # what a further tile must make up for: objects need their surroundings
LEAST_HALF, LEAST_QUARTER = 90, 150  # nor is a rectangle cut into thinner tiles than this
MOST_ZOOM = 1.5
STEP = 0.5  # octaves between the zooms that are tried


def zoom_ladder(size: Size, canvas: Size) -> np.ndarray:
    """From the zoom at which a quarter of the canvas holds the frame, to a slight enlargement."""
    whole = min(canvas[0] / size[0], canvas[1] / size[1])
    zooms = whole * 2 ** np.arange(-1, np.log2(max(MOST_ZOOM / whole, 1)) + 0.01, STEP)
    zooms[np.abs(np.log2(zooms)).argmin()] = 1
    return zooms


def _halved(free: Box, partition: tuple[Box, ...]) -> list[Box]:
    x0, y0, x1, y1 = free
    width, height = (x1 - x0 - GAP) // 2, (y1 - y0 - GAP) // 2
    return [
        (
            x1 - width if left else x0,
            y1 - height if top else y0,
            x1 if right == 2 else x0 + width,
            y1 if bottom == 2 else y0 + height,
        )
        for left, top, right, bottom in partition
    ]


def fill(canvas: Canvas, windows: Windows, worth: np.ndarray, size: Size) -> np.ndarray:
    """Fill the canvas, and give what is left of each want's worth."""
    worth = worth.astype(np.float32)
    most = len(canvas.tiles) + MOST_TILES
    while canvas.free and len(canvas.tiles) < most:
        canvas.free.remove(free := max(canvas.free, key=area))
        shortest = min(free[2] - free[0], free[3] - free[1])
        if shortest < min(LEAST_SIDE, *canvas.size):
            continue
        # Partitions that begin with tiles of the same sizes begin with the same windows.
        tried: dict[tuple[Size, ...], tuple[list[Window], np.ndarray, float]] = {(): ([], worth, 0.0)}
        options = []
        for partition in PARTITIONS if 4 * area(free) > canvas.size[0] * canvas.size[1] else PARTITIONS[:1]:
            tiles = _halved(free, partition)
            sizes = tuple((x1 - x0, y1 - y0) for x0, y0, x1, y1 in tiles)
            least = min(LEAST_HALF, shortest) if len(sizes) < 3 else LEAST_QUARTER
            if min(map(min, sizes)) < least:
                continue
            for count in range(1, len(sizes) + 1):
                if sizes[:count] not in tried:
                    chosen, left, gain = tried[sizes[: count - 1]]
                    window = windows.best(sizes[count - 1], left)
                    tried[sizes[:count]] = (
                        [*chosen, window],
                        left * (1 - window.served),
                        gain + left @ window.chances,
                    )
            options.append((tiles, *tried[sizes]))
        tiles, chosen, worth, _ = max(options, key=lambda option: option[3] * FEW ** len(option[0]))
        for tile, window in zip(tiles, chosen, strict=True):
            zoom = max(window.zoom, min(window.tile[0] / size[0], window.tile[1] / size[1]))
            canvas.put(region_round(windows.centred(window), window.tile, zoom, size), zoom, tile)
    return worth
