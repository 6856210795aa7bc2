"""Spot checks: tiles drawn at random, with a known chance of showing any object."""

from dataclasses import dataclass

import numpy as np

from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.focus.acuity import box_sizes
from ctx_priming_ros.focus.canvas import Box, region_round
from ctx_priming_ros.focus.unseen import Unseen

ANYWHERE = 0.15  # the share of the checks that ignore where objects are believed to be
LARGEST = 0.6  # of the tile's height or width, for the objects that a zoom is meant for
ROOM = 4.0  # canvas pixels between an object and the tile's edge, for it to count as shown


@dataclass(frozen=True, eq=False)
class SpotCheck:
    region: Box
    zoom: float
    _size: Size
    _tile: Size
    _zooms: np.ndarray  # (Z,)
    _centres: list[np.ndarray]  # the cells', across and down
    _odds: np.ndarray  # (Z, rows, columns): the chance of each zoom and centre

    @staticmethod
    def draw(unseen: Unseen, tile: Size, rng: np.random.Generator) -> "SpotCheck":
        zooms = np.minimum(2 ** np.floor(np.log2(LARGEST * min(tile) / unseen.sizes) + 0.5), 1)
        believed = unseen.rates()
        odds = (1 - ANYWHERE) * believed / believed.sum() + ANYWHERE / believed.size
        total = odds.ravel().cumsum()
        band, row, column = np.unravel_index(np.searchsorted(total, rng.random() * total[-1]), odds.shape)
        centre, zoom = (unseen.centres[0][column], unseen.centres[1][row]), float(zooms[band])
        region = region_round(centre, tile, zoom, unseen.size)
        return SpotCheck(region, zoom, unseen.size, tile, zooms, unseen.centres, odds)

    def weights(self, boxes_xyxy: np.ndarray, enough: float) -> np.ndarray:
        """For objects found whole on this tile: one over the chance that a check would show each.

        A check shows an object at the camera's resolution, or at least `enough` pixels large. The
        weight is 0 where this one did not.
        """
        sizes = box_sizes(boxes_xyxy)
        fits = []
        for axis, extent in enumerate(self._size):
            half = np.minimum(self._tile[axis] / self._zooms, extent)[:, None] / 2
            centres = np.minimum(np.maximum(self._centres[axis], half), extent - half)
            inner = half - ROOM / self._zooms[:, None]
            starts = np.where(centres <= half, -np.inf, centres - inner)
            ends = np.where(centres >= extent - half, np.inf, centres + inner)
            fits.append(
                (boxes_xyxy[:, axis, None, None] >= starts) & (boxes_xyxy[:, axis + 2, None, None] <= ends)
            )
        close = (self._zooms >= 1) | (sizes[:, None] * self._zooms >= enough)
        chances = np.einsum("nzr,zrn->n", fits[1] & close[..., None], self._odds @ fits[0].transpose(1, 2, 0))
        shown = (self.zoom >= 1) | (sizes * self.zoom >= enough)
        return np.asarray(shown / np.maximum(chances, 0.05))
