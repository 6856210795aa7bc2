"""What the rules' priors promise, and how far the detector's answers have borne them out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ctx_priming_ros.core.boxes import areas, between
from ctx_priming_ros.core.grid import resample
from ctx_priming_ros.core.matching import touching
from ctx_priming_ros.motion.camera import moved_boxes
from ctx_priming_ros.search.bands import Bands
from ctx_priming_ros.search.parameters import SEARCH


@dataclass(frozen=True, eq=False)
class TargetPrior:
    map: np.ndarray  # how much it promises at each place, from 0 to about 1
    sizes: np.ndarray | None  # the size to expect at each place
    regions: np.ndarray
    zooms: np.ndarray  # at which each region is to be shown


class PriorMap:
    """The priors of all targets, as births and as regions."""

    def __init__(self, bands: Bands) -> None:
        self._bands = bands
        self.trust = 1.0  # the share of the objects lately found that lay in the regions
        self.take([])

    def take(self, priors: Sequence[TargetPrior]) -> None:
        self.given = bool(priors)
        self.regions = np.vstack([np.zeros((0, 4)), *(prior.regions for prior in priors)])
        self.zooms = np.concatenate([np.zeros(0), *(prior.zooms for prior in priors)])
        bands, total = self._bands, np.zeros(self._bands.shape, np.float32)
        for prior in priors:
            shares = np.ones_like(total)
            if prior.sizes is not None:
                sizes = resample(prior.sizes, bands.grid).clip(bands.sizes[0], bands.sizes[-1])
                shares = np.exp(-0.5 * np.log2(sizes / bands.sizes[:, None, None]) ** 2)
            total += resample(prior.map, bands.grid) * shares / shares.sum(0)
        self._rates = total * np.float32(SEARCH.promised / max(total.sum(), total[0].size / 10))

    def rates(self) -> np.ndarray:
        """New objects a second, in each band and cell."""
        return np.asarray(self.trust * self._rates)

    @property
    def rules_out_everything(self) -> bool:
        return self.given and self.trust > 0.5 and not len(self.regions)

    def move(self, homography: np.ndarray) -> None:
        if self.given:
            self._rates = self._bands.moved(self._rates, homography)
            regions = between(moved_boxes(homography, self.regions), 0, np.array(self._bands.size * 2))
            kept = (regions[:, 2:] - regions[:, :2] >= 2).all(1)
            self.regions, self.zooms = regions[kept], self.zooms[kept]

    def learn(self, boxes_xyxy: np.ndarray) -> None:
        """From the new objects of one answer."""
        if self.given and len(boxes_xyxy):
            rows, _, shared = touching(boxes_xyxy, self.regions)
            inside = np.bincount(rows, shared, len(boxes_xyxy)) >= areas(boxes_xyxy) / 2
            weight = 1 - (1 - 1 / SEARCH.trust_memory) ** len(inside)
            self.trust += weight * float(inside.mean() - self.trust)
