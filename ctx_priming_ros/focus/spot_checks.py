"""Spot checks: tiles drawn at random, with a known chance of showing any object."""

from dataclasses import dataclass

import numpy as np

from ctx_priming_ros.core.boxes import between
from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.focus.acuity import box_sizes
from ctx_priming_ros.focus.canvas import GAP, Box, region_round
from ctx_priming_ros.focus.unseen import Unseen

ANYWHERE = 0.3  # the share of the checks that ignore where objects are believed to be
LEAST_SIDE = 90  # pixels; a smaller tile cuts most of what it shows
LARGEST = 0.6  # of the tile's shorter side, for the objects that a zoom is meant for
ROOM = 4.0  # canvas pixels between an object and the tile's edge, for it to count as shown
HEAVIEST = 30.0  # the most objects that one may stand for


def check_tile(canvas: Size) -> Size:
    """A quarter of the canvas, or more of a small one."""
    width, height = (half if (half := (side - GAP) // 2) >= LEAST_SIDE else side for side in canvas)
    return width, height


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
        """Likelier where a miss is likelier, and for the small sizes, of which a tile shows fewer places."""
        zooms = np.minimum(2 ** np.floor(np.log2(LARGEST * min(tile) / unseen.sizes) + 0.5), 1)
        anywhere = np.ones_like(unseen.waiting) * zooms[:, None, None]
        believed = anywhere * (unseen.rates() * (unseen.waiting + 0.2)) ** 0.7
        odds = (1 - ANYWHERE) * believed / believed.sum() + ANYWHERE * anywhere / anywhere.sum()
        band, row, column = np.unravel_index(rng.choice(odds.size, p=odds.ravel() / odds.sum()), odds.shape)
        centre, zoom = (unseen.centres[0][column], unseen.centres[1][row]), float(zooms[band])
        region = region_round(centre, tile, zoom, unseen.size)
        return SpotCheck(region, zoom, unseen.size, tile, zooms, unseen.centres, odds)

    def weights(self, boxes_xyxy: np.ndarray) -> np.ndarray:
        """For objects found whole on this tile: one over the chance that a check would show each.

        An object is checked at the camera's resolution, or at a zoom at which it would not fit twice
        as large. Its weight is 0 if this check's zoom is coarser.
        """
        sizes, fits = box_sizes(boxes_xyxy), []
        for axis, extent in enumerate(self._size):
            half = np.minimum(self._tile[axis] / self._zooms, extent)[:, None] / 2
            centres = between(self._centres[axis], half, extent - half)
            inner = half - ROOM / self._zooms[:, None]
            starts = np.where(centres <= half, -np.inf, centres - inner)
            ends = np.where(centres >= extent - half, np.inf, centres + inner)
            low, high = boxes_xyxy[:, axis, None, None], boxes_xyxy[:, axis + 2, None, None]
            fits.append((low >= starts) & (high <= ends))
        enough = LARGEST / 2 * min(self._tile)
        close = (self._zooms >= 1) | (sizes[:, None] * self._zooms >= enough)
        chances = np.einsum("nzr,zrn->n", fits[1] & close[..., None], self._odds @ fits[0].transpose(1, 2, 0))
        shown = (self.zoom >= 1) | (sizes * self.zoom >= enough)
        return np.asarray(shown * (chances > 0) / np.maximum(chances, 1 / HEAVIEST))
