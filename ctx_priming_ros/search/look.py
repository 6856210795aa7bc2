"""A look: the tiles that one canvas gives to one camera."""

from dataclasses import dataclass

import numpy as np

from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.search.parameters import SEARCH

FAR = 1e6  # pixels


def fit(room: np.ndarray) -> np.ndarray:
    """How much of its chance an object keeps, by the canvas pixels between it and the nearest edge."""
    slope, least = np.float32((1 - SEARCH.tight) / SEARCH.margin), np.float32(SEARCH.tight)
    return np.asarray(np.minimum(room * slope + least, 1) * (room > 0))


def reach_of(regions: np.ndarray, size: Size) -> np.ndarray:
    """Regions that go on for ever where they meet the frame's edge, as nothing can be cut there."""
    return np.where(regions == (0, 0, *size), (-FAR, -FAR, FAR, FAR), regions)


def fits(reach: np.ndarray, zooms: np.ndarray, boxes_xyxy: np.ndarray) -> np.ndarray:
    """(tiles, N): how well each box lies on each tile."""
    room = np.minimum(boxes_xyxy[:, :2] - reach[:, None, :2], reach[:, None, 2:] - boxes_xyxy[:, 2:])
    both = fit(room * zooms[:, None, None])
    return np.asarray(both[..., 0] * both[..., 1])


@dataclass(frozen=True, eq=False)
class Look:
    time: float
    reach: np.ndarray  # (tiles, 4)
    zooms: np.ndarray  # (tiles,)
    shown: np.ndarray  # for each band and cell, the chance that it finds a new object there
    swept: np.ndarray  # the cells that it shows at the sweep's zoom
