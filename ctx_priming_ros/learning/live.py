"""The paper's rule, learned while the camera runs: where new objects of each size turn up.

Rings are sampled round each cell, over the objects found so far and over the scene network's maps.
The rule says how many times more new objects a cell gets than its position alone would predict. It is
one Newton step of a Poisson regression, which needs only running sums: memory is fixed, and each
update takes the same short time.
"""

import math
from collections.abc import Collection
from functools import cached_property

import numpy as np

from ctx_priming_ros.core.boxes import between, boxes_to_likelihood
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.core.grid import resample_stack
from ctx_priming_ros.io import rules_file
from ctx_priming_ros.primer import Primer
from ctx_priming_ros.prior.cues import Cues
from ctx_priming_ros.prior.network import CELL
from ctx_priming_ros.prior.rings import CENTRE, Rings
from ctx_priming_ros.prior.rule_set import RuleSet
from ctx_priming_ros.search.bands import Bands
from ctx_priming_ros.search.look import Look
from ctx_priming_ros.search.search import Search
from ctx_priming_ros.tracking.tracks import Tracks

RINGS, SCENE_RINGS = Rings((0, 1, 3), 4), Rings((0, 2), 4)
CONTEXT = ("pedestrian", "window", "ground", "sky", "planar", "porous", "solid")
PERIOD = 0.3  # seconds between updates
NETWORK_PIXELS = 2_000_000  # shown to the detector between two passes of the network
KEPT = 0.98  # of the evidence, with each update
RIDGE = 1.0  # in variances of each feature
DOUBT = 10.0  # new objects of a size, at which its rule counts half
STRONGEST = 1.5  # the most that the rule adds to the logarithm of a rate


class LiveRule:
    def __init__(self, sources: Collection[str], backend: str) -> None:
        self._sources, self._backend = set(sources) - {"position"}, backend
        self.forget()

    def forget(self) -> None:
        self.odds: np.ndarray | float = 1.0  # the factor on the birth rate of each band and cell
        self.pixels = math.inf  # shown to the detector since the network ran
        self._last = -math.inf
        self._counts: np.ndarray | None = None  # the new objects since the last update, and those expected
        self._features: np.ndarray | None = None  # (F, cells), with a last row of ones
        self._scene: list[np.ndarray] = []
        self._arrived = self._expected = self._moments = np.zeros((1, 1))

    @cached_property
    def _primer(self) -> Primer:
        network = rules_file.scene_network()
        return Primer(RuleSet(network.side // CELL, {}, {}, network=network), self._backend)

    def observe(self, search: Search, look: Look, new_xyxy: np.ndarray) -> None:
        """Count an answer's new objects against those that position alone predicts."""
        if self._counts is not None:
            np.add.at(self._counts[0], search.bands.places(new_xyxy), 1)
            self._counts[1] += look.shown * search.coverage.exposure * search.rates()

    def update(self, frame: Frame, tracks: Tracks, bands: Bands, min_score: float) -> None:
        """Learn new `odds` from what was counted since the last update."""
        if not self._sources or tracks.time - self._last < PERIOD - 1e-6:
            return
        counts, self._counts, self._last = self._counts, np.zeros((2, *bands.shape), np.float32), tracks.time
        if self._features is not None and counts is not None:
            arrived, expected = counts.reshape(2, len(bands.sizes), -1)
            self._arrived = KEPT * self._arrived + arrived @ self._features.T
            self._expected = KEPT * self._expected + expected @ self._features.T
            self._moments = KEPT * self._moments + (self._features * expected.sum(0)) @ self._features.T
        self._features = self._sample(frame, tracks.where(~tracks.lost), bands, min_score)
        if self._moments[-1, -1] > 0:
            self.odds = self._odds(self._features[:-1]).reshape(bands.shape)

    def _sample(self, frame: Frame, tracks: Tracks, bands: Bands, min_score: float) -> np.ndarray:
        if self.pixels >= NETWORK_PIXELS and self._sources != {"found"}:
            self.pixels, self._scene = 0, self._scene_features(self._primer.cues(frame), bands)
        parts = [*self._scene, np.ones((1, math.prod(bands.grid)), np.float32)]
        if "found" in self._sources:
            found = boxes_to_likelihood(
                tracks.found.boxes_xyxy, tracks.weights(min_score), frame.size, bands.grid
            )
            parts.insert(0, RINGS.sample(np.sqrt(found)[None]))
        return np.concatenate(parts)

    def _scene_features(self, cues: Cues, bands: Bands) -> list[np.ndarray]:
        parts = []
        if "context" in self._sources:
            parts.append(SCENE_RINGS.sample(resample_stack(cues.network_likelihoods(CONTEXT), bands.grid)))
        if "appearance" in self._sources:
            parts.append(CENTRE.sample(resample_stack(cues.embedding, bands.grid)))
        return parts

    def _odds(self, features: np.ndarray) -> np.ndarray:
        moments = self._moments / self._moments[-1, -1]
        covariance = moments[:-1, :-1] - np.outer(moments[-1, :-1], moments[-1, :-1])
        ridge = np.diag(RIDGE * (covariance.diagonal() + 0.1 * covariance.diagonal().mean()) + 1e-6)
        usual = self._expected[:, :-1] / (self._expected[:, -1:] + 1e-9)
        counts = self._arrived[:, -1:]
        surplus = (self._arrived[:, :-1] - counts * usual) / (counts + DOUBT * (1 + len(features) / 50))
        weights = np.linalg.solve(covariance + ridge, surplus.T).T
        scores = weights @ features - (weights * usual).sum(1, keepdims=True)
        return np.asarray(np.exp(between(scores, -STRONGEST, STRONGEST)), np.float32)
