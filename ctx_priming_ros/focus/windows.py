"""Finds the part of the frame, and the zoom, at which a tile would show the most that is wanted."""

from dataclasses import dataclass

import numpy as np

from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.focus.acuity import Acuity, box_sizes, detail

PLACES = 12  # tried along each axis
MARGIN = 10.0  # canvas pixels of its surroundings that an object needs
TIGHT = 0.35  # the share of its chance that it has with none
FAR = 1e6


@dataclass(frozen=True, eq=False)
class Wants:
    """Boxes in which the detector should look, and what finding an object in each is worth."""

    boxes: np.ndarray
    worth: np.ndarray


@dataclass(frozen=True, eq=False)
class Window:
    tile: Size
    zoom: float
    centre: tuple[float, float]
    chances: np.ndarray  # of finding each want
    served: np.ndarray  # the same, as a share of what the closest look could do


def fit(room: np.ndarray) -> np.ndarray:
    """How much of its chance an object keeps, by the canvas pixels between it and the nearest edge."""
    return np.asarray(np.minimum(room * np.float32((1 - TIGHT) / MARGIN) + np.float32(TIGHT), 1) * (room > 0))


class Windows:
    """A window is separable: its chances are the product of those of its two axes."""

    def __init__(self, wants: Wants, size: Size, zooms: np.ndarray, acuity: Acuity) -> None:
        self._boxes, self._size, self._zooms = wants.boxes.astype(np.float32), size, zooms.astype(np.float32)
        self._chances = acuity.chance(detail(zooms)[:, None] * box_sizes(wants.boxes)).astype(np.float32)
        self._inverse_best = 1 / self._chances.max(0)
        self._axes: dict[tuple[int, int], tuple[np.ndarray, np.ndarray]] = {}
        self._anchors = []
        for axis in (0, 1):  # windows are centred where the wants are dense
            middles = (wants.boxes[:, axis] + wants.boxes[:, axis + 2]) / 2
            order = np.argsort(middles)
            total = np.sqrt(wants.worth[order]).cumsum()
            self._anchors.append(
                order[np.searchsorted(total, (np.arange(PLACES) + 0.5) / PLACES * total[-1])]
            )

    def _axis(self, axis: int, length: int) -> tuple[np.ndarray, np.ndarray]:
        """For a tile of this length: (zooms, places) centres, and (zooms, places, wants) fits."""
        if (axis, length) not in self._axes:
            zooms, extent = self._zooms[:, None], self._size[axis]
            low, high, anchors = self._boxes[:, axis], self._boxes[:, axis + 2], self._anchors[axis]
            half = np.minimum(length / zooms, extent) / 2
            # Each anchor lies at the window's start in the first half of the places, and else at its end.
            first = np.arange(PLACES) < PLACES / 2
            centres = np.where(
                first, low[anchors] + half - MARGIN / zooms, high[anchors] - half + MARGIN / zooms
            )
            centres = np.minimum(np.maximum(centres, half), extent - half)
            starts, ends = (centres - half) * zooms, (centres + half) * zooms
            starts[starts < 0.5], ends[ends > extent * zooms - 0.5] = -FAR, FAR
            room = np.minimum(
                (low * zooms)[:, None] - starts[..., None], ends[..., None] - (high * zooms)[:, None]
            )
            self._axes[axis, length] = centres, fit(room)
        return self._axes[axis, length]

    def best(self, tile: Size, worth: np.ndarray) -> Window:
        (xs, across), (ys, down) = self._axis(0, tile[0]), self._axis(1, tile[1])
        gains = (down * (self._chances * worth)[:, None]) @ across.transpose(0, 2, 1)
        zoom, row, column = np.unravel_index(gains.argmax(), gains.shape)
        chances = self._chances[zoom] * down[zoom, row] * across[zoom, column]
        centre = float(xs[zoom, column]), float(ys[zoom, row])
        return Window(tile, float(self._zooms[zoom]), centre, chances, chances * self._inverse_best)

    def centred(self, window: Window) -> tuple[float, float]:
        """The centre that leaves the most room round what the window was chosen for."""
        boxes = self._boxes[window.served > 0.1]
        if not len(boxes):
            return window.centre
        x, y = (boxes[:, :2].min(0) + boxes[:, 2:].max(0)) / 2
        return x, y


def chances_in(regions: np.ndarray, zooms: np.ndarray, boxes: np.ndarray, acuity: Acuity) -> np.ndarray:
    """(tiles, N): each tile's chance of showing the detector each box. The regions are open-ended."""
    room = np.minimum(boxes[:, :2] - regions[:, None, :2], regions[:, None, 2:] - boxes[:, 2:])
    fits = fit(room * zooms[:, None, None])
    return np.asarray(fits[..., 0] * fits[..., 1] * acuity.chance(detail(zooms)[:, None] * box_sizes(boxes)))
