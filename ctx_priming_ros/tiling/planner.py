"""Fills one canvas from the requests of all cameras."""

from collections.abc import Mapping

import numpy as np

from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.search.detection import DetectionProbability
from ctx_priming_ros.search.request import Request
from ctx_priming_ros.tiling.packing import Layout
from ctx_priming_ros.tiling.slots import Box, Slots
from ctx_priming_ros.tiling.windows import Windows


class TilePlanner:
    """Each tile in turn takes the camera, shape, place and zoom whose worth most exceeds their price."""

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

        def place(name: str, row: int, column: int, zoom: float, centre: tuple[float, float]) -> None:
            free, room = slots.place_for(row, column)
            region, zoom = _window(requests[name].size, room, zoom, centre)
            width, height = (min(max(round((region[i + 2] - region[i]) * zoom), 1), room[i]) for i in (0, 1))
            placed[name].append((region, slots.take(free, (width, height))))
            if slots.free:
                windows[name].serve(region, zoom)

        for name in sorted(requests, key=lambda name: -requests[name].overdue):
            if requests[name].overdue > 0 and slots.free:
                row, column = _overview(slots, requests[name].size, len(requests))
                place(name, row, column, 0, (0, 0))

        names, rates = list(requests), []
        weights = np.array([request.weight for request in requests.values()])[:, None, None]
        shares = slots.shares
        while slots.free:
            gains = np.array([each.gains for each in windows.values()]) * weights * slots.possible()
            # Where little is wanted, the price falls until the best tile pays.
            price = min(self._price, float((gains / shares).max()) / 2)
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


def _window(size: Size, tile: Size, zoom: float, centre: tuple[float, float]) -> tuple[Box, float]:
    """What a tile shows round a centre: at this zoom, or the least at which the frame fills it one way."""
    zoom = max(zoom, min(tile[0] / size[0], tile[1] / size[1]))
    width, height = (max(min(int(n / zoom + 0.01), extent), 1) for n, extent in zip(tile, size, strict=True))
    x = int(min(max(centre[0] - width / 2, 0), size[0] - width))
    y = int(min(max(centre[1] - height / 2, 0), size[1] - height))
    return (x, y, x + width, y + height), zoom


def _overview(slots: Slots, size: Size, cameras: int) -> tuple[int, int]:
    """The shape that shows a whole frame largest, within an even share of the canvas."""
    zooms = np.minimum.outer(slots.sides[1] / size[1], slots.sides[0] / size[0]).clip(max=1)
    allowed = slots.possible() & (slots.shares <= max(1 / cameras, slots.shares.min()) + 1e-9)
    row, column = np.unravel_index(((zooms - 1e-6 * slots.shares) * allowed).argmax(), zooms.shape)
    return int(row), int(column)
