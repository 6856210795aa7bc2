"""Leads: what the rules' priors promise, and how far the detector's answers have borne them out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ctx_priming_ros.core.boxes import areas
from ctx_priming_ros.core.grid import Size, resample
from ctx_priming_ros.core.matching import touching

LEARNING = 0.03  # how far one object moves the trust
PROMISED = 1.0  # new objects a second that a fully trusted prior stands for, in a tenth of the view


@dataclass(frozen=True, eq=False)
class Lead:
    """One target's prior."""

    map: np.ndarray
    sizes: np.ndarray | None  # the size to expect at each place
    regions: np.ndarray
    zooms: np.ndarray


class Leads:
    def __init__(self) -> None:
        self.trust = 1.0  # the share of the objects lately found that lay in the regions
        self.regions, self.zooms = np.zeros((0, 4)), np.zeros(0)
        self.given = False

    @property
    def rule_out_everything(self) -> bool:
        return self.given and self.trust > 0.5 and not len(self.regions)

    def take(self, leads: Sequence[Lead]) -> None:
        self.given = bool(leads)
        self.regions = np.vstack([np.zeros((0, 4)), *(lead.regions for lead in leads)])
        self.zooms = np.concatenate([np.zeros(0), *(lead.zooms for lead in leads)])

    def shift(self, pan: np.ndarray, size: Size) -> None:
        if len(self.regions):
            regions = (self.regions + np.tile(pan, 2)).clip(0, size * 2)
            kept = (regions[:, 2:] - regions[:, :2] >= 2).all(1)
            self.regions, self.zooms = regions[kept], self.zooms[kept]

    def learn(self, boxes_xyxy: np.ndarray) -> None:
        if self.given and len(boxes_xyxy):
            rows, _, shared = touching(boxes_xyxy, self.regions)
            inside = np.bincount(rows, shared, len(boxes_xyxy)) >= 0.5 * areas(boxes_xyxy)
            self.trust += (1 - (1 - LEARNING) ** len(inside)) * (inside.mean() - self.trust)


def promised(leads: Sequence[Lead], bands: np.ndarray, grid: Size) -> np.ndarray:
    """(bands, rows, columns): the new objects a second that the priors stand for."""
    total = np.zeros((len(bands), grid[1], grid[0]), np.float32)
    for lead in leads:
        shares = np.ones_like(total)
        if lead.sizes is not None:
            octaves = np.log2(resample(lead.sizes, grid).clip(bands[0], bands[-1]) / bands[:, None, None])
            shares = np.exp(-0.5 * octaves**2)
        total += resample(lead.map**2, grid) * shares / shares.sum(0)
    return total * np.float32(PROMISED / max(total.sum(), 0.1 * grid[0] * grid[1]))
