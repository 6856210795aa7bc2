"""Leads: what the rules' priors promise, and how far the detector's answers have borne them out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ctx_priming_ros.core.boxes import areas
from ctx_priming_ros.core.grid import Size, resample
from ctx_priming_ros.core.matching import touching
from ctx_priming_ros.focus.canvas import Piece, area, tile_size
from ctx_priming_ros.focus.unseen import Unseen

LEARNING = 0.03  # how far one object moves the trust
PROMISED = 0.5  # new objects a second that a fully trusted prior stands for, in a tenth of the view
STALE = 0.25  # seconds of waiting after which a region is shown again
LED = 0.7  # the most of a fixed canvas that the regions take
COMPACT = 1 / 3, 1 / 6  # the most that one takes: of a fixed canvas, and of the budget


@dataclass(frozen=True, eq=False)
class Lead:
    """One target's prior."""

    map: np.ndarray  # how much it promises at each place, from 0 to about 1
    sizes: np.ndarray | None  # the size to expect at each place
    regions: np.ndarray
    zooms: np.ndarray


class Leads:
    def __init__(self) -> None:
        self.trust = 1.0  # the share of the objects lately found that lay in the regions
        self.regions, self.zooms = np.zeros((0, 4)), np.zeros(0)
        self._rates: np.ndarray | None = None

    @property
    def promised(self) -> np.ndarray | float:
        """New objects a second, for each size and place."""
        return 0.0 if self._rates is None else self.trust * self._rates

    @property
    def strength(self) -> float:
        """The trust, or 0 where there are no priors."""
        return 0.0 if self._rates is None else self.trust

    @property
    def rule_out_everything(self) -> bool:
        return self.strength > 0.5 and not len(self.regions)

    def take(self, leads: Sequence[Lead], unseen: Unseen) -> None:
        self._rates = _rates(leads, unseen.sizes, unseen.grid) if leads else None
        self.regions = np.vstack([np.zeros((0, 4)), *(lead.regions for lead in leads)])
        self.zooms = np.concatenate([np.zeros(0), *(lead.zooms for lead in leads)])

    def shift(self, pan: np.ndarray, size: Size) -> None:
        if len(self.regions):
            regions = (self.regions + np.tile(pan, 2)).clip(0, size * 2)
            kept = (regions[:, 2:] - regions[:, :2] >= 2).all(1)
            self.regions, self.zooms = regions[kept], self.zooms[kept]

    def due(self, unseen: Unseen, waiting: np.ndarray, room: Size, fixed: bool) -> list[Piece]:
        """The compact regions that have waited longest, the tallest first. Others are left to the windows."""
        pixels, due = room[0] * room[1], []
        for (x0, y0, x1, y1), zoom in zip(
            self.regions.round().astype(int).tolist(), self.zooms.tolist(), strict=True
        ):
            region = x0, y0, x1, y1
            seconds, cost = waiting[(0, *unseen.middle_cell(region))], area(region) * zoom**2
            if seconds >= STALE and cost <= pixels * COMPACT[0 if fixed else 1]:
                due.append((seconds, cost, (region, zoom)))
        chosen, spare = [], pixels * self.trust**2 * (LED if fixed else self.trust**2)
        for _, cost, piece in sorted(due, key=lambda entry: -entry[0]):
            if cost <= spare:
                spare -= cost
                chosen.append(piece)
        return sorted(chosen, key=lambda piece: -tile_size(*piece)[1])

    def learn(self, boxes_xyxy: np.ndarray) -> None:
        """From the new objects of one answer."""
        if self._rates is not None and len(boxes_xyxy):
            rows, _, shared = touching(boxes_xyxy, self.regions)
            inside = np.bincount(rows, shared, len(boxes_xyxy)) >= 0.5 * areas(boxes_xyxy)
            self.trust += (1 - (1 - LEARNING) ** len(inside)) * float(inside.mean() - self.trust)


def _rates(leads: Sequence[Lead], bands: np.ndarray, grid: Size) -> np.ndarray:
    total = np.zeros((len(bands), grid[1], grid[0]), np.float32)
    for lead in leads:
        shares = np.ones_like(total)
        if lead.sizes is not None:
            octaves = np.log2(resample(lead.sizes, grid).clip(bands[0], bands[-1]) / bands[:, None, None])
            shares = np.exp(-0.5 * octaves**2)
        total += resample(lead.map, grid) * shares / shares.sum(0)
    return total * np.float32(PROMISED / max(total.sum(), 0.1 * grid[0] * grid[1]))
