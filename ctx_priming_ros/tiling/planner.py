"""Fills one canvas from the requests of all cameras."""

import math
from collections.abc import Mapping

import numpy as np

from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.search.detection import DetectionProbability
from ctx_priming_ros.search.request import Request
from ctx_priming_ros.tiling.packing import Layout
from ctx_priming_ros.tiling.parameters import TILING
from ctx_priming_ros.tiling.windows import Box, Windows


class Slots:
    """A canvas as a grid of equal units, and the rectangles of it that are still free."""

    def __init__(self, canvas: Size, cameras: int) -> None:
        least = math.ceil(math.sqrt(cameras))
        self.units = [min(max(round(side / TILING.unit), least), TILING.most_units) for side in canvas]
        self._pitch = [(side + TILING.gap) / count for side, count in zip(canvas, self.units, strict=True)]
        widths, heights = (
            (np.arange(1, count + 1) * pitch + 1e-6).astype(int) - TILING.gap
            for count, pitch in zip(self.units, self._pitch, strict=True)
        )
        self.sides = np.maximum(widths, 1), np.maximum(heights, 1)
        self.areas = np.outer(np.arange(1, len(heights) + 1), np.arange(1, len(widths) + 1))
        self.free = [(0, 0, *self.units)]  # x, y, width and height, in units

    def possible(self) -> np.ndarray:
        """(heights, widths): the shapes for which there is room."""
        possible = np.zeros(self.areas.shape, bool)
        for _, _, width, height in self.free:
            possible[:height, :width] = True
        return possible

    def take(self, row: int, column: int) -> tuple[int, int]:
        """The corner, in pixels, of the smallest free rectangle that holds this shape."""
        across, down = column + 1, row + 1
        roomy = [free for free in self.free if free[2] >= across and free[3] >= down]
        self.free.remove(chosen := min(roomy, key=lambda free: free[2] * free[3]))
        x, y, width, height = chosen
        if width * (height - down) >= height * (width - across):
            rest = (x, y + down, width, height - down), (x + across, y, width - across, down)
        else:
            rest = (x + across, y, width - across, height), (x, y + down, across, height - down)
        self.free += [free for free in rest if free[2] and free[3]]
        return int(x * self._pitch[0]), int(y * self._pitch[1])


class TilePlanner:
    """Each tile in turn takes the camera, shape, place and zoom that meet the most worth for their pixels."""

    def __init__(self) -> None:
        self._price = 0.0  # the worth that a whole canvas meets, at the rate of the poorest tile

    def plan(
        self, requests: Mapping[str, Request], canvas: Size, detection: DetectionProbability, may_idle: bool
    ) -> dict[str, Layout]:
        slots = Slots(canvas, len(requests))
        if may_idle and all(request.idle and request.overdue <= 0 for request in requests.values()):
            return dict.fromkeys(requests, Layout(canvas, *np.zeros((2, 0, 4), int)))
        windows = {name: Windows(r.targets, r.size, slots.sides, detection) for name, r in requests.items()}
        placed: dict[str, list[tuple[Box, Box]]] = {name: [] for name in requests}

        def place(name: str, row: int, column: int, region: Box, zoom: float) -> None:
            x, y = slots.take(row, column)
            width, height = (max(round((region[axis + 2] - region[axis]) * zoom), 1) for axis in (0, 1))
            placed[name].append((region, (x, y, x + width, y + height)))
            if slots.free:
                windows[name].serve(region, zoom)

        for name in sorted(requests, key=lambda name: -requests[name].overdue):
            if requests[name].overdue > 0 and slots.free:
                row, column = _overview(slots, requests[name].size, len(requests))
                place(name, row, column, *windows[name].window(row, column))

        names, rates = list(requests), []
        weights = np.array([request.weight for request in requests.values()])[:, None, None]
        shares = slots.areas / slots.areas.max()
        while slots.free:
            gains = np.array([each.gains for each in windows.values()]) * weights * slots.possible()
            # Where little is wanted, the price falls until the best tile pays.
            price = min(TILING.price * self._price, float((gains / shares).max()) / 2)
            profits = np.where(slots.possible(), gains - price * shares + 1e-9 * shares, -np.inf)
            camera, row, column = map(int, np.unravel_index(profits.argmax(), profits.shape))
            rates.append(gains[camera, row, column] / shares[row, column])
            place(names[camera], row, column, *windows[names[camera]].best(row, column))
        if rates:
            self._price += 0.3 * (min(rates) - self._price)
        return {
            name: Layout(canvas, *np.array(pairs, int).reshape(-1, 2, 4).transpose(1, 0, 2))
            for name, pairs in placed.items()
        }


def _overview(slots: Slots, size: Size, cameras: int) -> tuple[int, int]:
    """The shape within a camera's even share of the canvas that shows its whole frame largest."""
    zooms = np.minimum.outer(slots.sides[1] / size[1], slots.sides[0] / size[0]).clip(max=1)
    allowed = slots.possible() & (slots.areas <= max(slots.areas.max() // cameras, 1))
    row, column = np.unravel_index(((zooms - 1e-6 * slots.areas) * allowed).argmax(), zooms.shape)
    return int(row), int(column)
