"""Finds the place and zoom at which a tile of each shape would show the most that is wanted."""

import math

import numpy as np

from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.search.detection import DetectionProbability, detail
from ctx_priming_ros.search.look import FAR, fit, fits, reach_of
from ctx_priming_ros.search.parameters import SEARCH
from ctx_priming_ros.search.request import Targets
from ctx_priming_ros.tiling.parameters import TILING
from ctx_priming_ros.tiling.slots import Box


class Windows:
    """The candidates for one camera. A window's chances are the product of those of its two axes."""

    def __init__(
        self,
        targets: Targets,
        size: Size,
        sides: tuple[np.ndarray, np.ndarray],
        detection: DetectionProbability,
    ) -> None:
        """`sides` are the widths and the heights that a tile may have."""
        self._size, self._sides, self._boxes = size, sides, targets.boxes_xyxy
        self._targets, self._detection = targets, detection
        whole = min(sides[0][-1] / size[0], sides[1][-1] / size[1])
        # About half an octave apart: from the whole frame on a small tile up to the camera's resolution.
        closer = np.linspace(0, max(-math.log2(whole), 0), max(round(-2 * math.log2(whole)), 0) + 1)
        smallest = min(sides[0][0] / size[0], sides[1][0] / size[1]) * math.sqrt(2)
        coarser = -np.arange(1, max(round(2 * math.log2(whole / smallest)), 0) + 1) / 2
        self._zooms = (whole * 2 ** np.concatenate([coarser, closer])).astype(np.float32)
        self._chances = detection.certain(detail(self._zooms)[:, None] * targets.sizes).astype(np.float32)
        self._best = self._chances.max(0)
        self._worth = targets.worth.astype(np.float32)
        self._axes = [self._axis(axis) for axis in (0, 1)]
        self._score()

    def _axis(self, axis: int) -> tuple[np.ndarray, np.ndarray]:
        """(zooms, sides, places) centres, and (zooms, sides x places, targets) fits."""
        extent, zooms = self._size[axis], self._zooms[:, None, None]
        low, high = (self._boxes[:, column].astype(np.float32) for column in (axis, axis + 2))
        # Windows begin, in the first half of the places, or end at a target where targets are dense.
        order = np.argsort(low + high)
        total = np.sqrt(self._worth[order]).cumsum()
        steps = np.arange(TILING.places, dtype=np.float32) / (TILING.places - 1)
        anchors = order[np.searchsorted(total, (0.02 + 0.96 * steps) * total[-1])]
        half = np.minimum(self._sides[axis].astype(np.float32)[:, None] / zooms, extent) / 2
        inset = half - SEARCH.margin / zooms
        middles = np.where(steps < 0.5, low[anchors] + inset, high[anchors] - inset)
        middles = np.minimum(np.maximum(middles, half), extent - half)
        starts, ends = ((middles + sign * half).reshape(len(zooms), -1, 1) * zooms for sign in (-1, 1))
        starts[starts < 0.5], ends[ends > extent * zooms - 0.5] = -FAR, FAR
        return middles, fit(np.minimum(low * zooms - starts, ends - high * zooms))

    def _score(self) -> None:
        (_, across), (_, down) = self._axes
        gains = (down * (self._chances * self._worth)[:, None]) @ across.transpose(0, 2, 1)
        zooms, rows, columns, places = (
            len(self._zooms),
            len(self._sides[1]),
            len(self._sides[0]),
            TILING.places,
        )
        gains = gains.reshape(zooms, rows, places, columns, places).transpose(1, 3, 0, 2, 4)
        self._all = gains.reshape(rows, columns, -1)
        self.gains = self._all.max(2)  # (heights, widths): the worth that the best window of each shape meets

    def best(self, row: int, column: int) -> tuple[float, tuple[float, float]]:
        """The zoom and centre of the best window for a tile of this shape."""
        shape = len(self._zooms), TILING.places, TILING.places
        step, y, x = np.unravel_index(self._all[row, column].argmax(), shape)
        (xs, across), (ys, down) = self._axes
        met = across[step, column * TILING.places + x] * down[step, row * TILING.places + y]
        met *= self._chances[step] * self._worth
        served = met > met.max() / 8
        centre = xs[step, column, x], ys[step, row, y]
        if served.any():  # leave the most room round what the window was chosen for
            centre = (self._boxes[served, :2].min(0) + self._boxes[served, 2:].max(0)) / 2
        return float(self._zooms[step]), centre

    def serve(self, region: Box, zoom: float) -> None:
        """A tile shows this, so what it meets is wanted no longer."""
        zooms = np.array([zoom])
        chances = self._detection.certain(detail(zooms) * self._targets.sizes)
        chances *= (
            fits(reach_of(np.array([region]), self._size), zooms, self._boxes)[0] > 0.5
        )  # a second tile would show the same
        self._worth *= np.maximum(1 - chances / self._best, 0)
        self._score()
