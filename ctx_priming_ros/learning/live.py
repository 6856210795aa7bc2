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
from ctx_priming_ros.focus.tracks import Tracks
from ctx_priming_ros.focus.unseen import Unseen
from ctx_priming_ros.io import rules_file
from ctx_priming_ros.primer import Primer
from ctx_priming_ros.prior.cues import Cues
from ctx_priming_ros.prior.network import CELL
from ctx_priming_ros.prior.rings import CENTRE, Rings
from ctx_priming_ros.prior.rule_set import RuleSet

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
        self._last, self._pixels = -math.inf, math.inf
        self._features: np.ndarray | None = None  # (F, cells), with a last row of ones
        self._scene: list[np.ndarray] = []
        self._arrived = self._expected = self._moments = np.zeros((1, 1))

    @cached_property
    def _primer(self) -> Primer:
        network = rules_file.scene_network()
        return Primer(RuleSet(network.side // CELL, {}, {}, network=network), self._backend)

    def update(self, frame: Frame, tracks: Tracks, unseen: Unseen, pixels: int) -> None:
        """Learn from what `unseen` has counted since the last update, and give it new `odds`."""
        self._pixels += pixels
        if not self._sources or tracks.glimpse.stamp - self._last < PERIOD - 1e-6:
            return
        self._last = tracks.glimpse.stamp
        arrived, expected = (counts.reshape(len(counts), -1) for counts in unseen.take_counts())
        if self._features is not None:
            self._arrived = KEPT * self._arrived + arrived @ self._features.T
            self._expected = KEPT * self._expected + expected @ self._features.T
            self._moments = KEPT * self._moments + (self._features * expected.sum(0)) @ self._features.T
        self._features = self._sample(frame, tracks, unseen)
        if self._moments[-1, -1] > 0:
            unseen.odds = self._odds(self._features[:-1]).reshape(unseen.waiting.shape)

    def _sample(self, frame: Frame, tracks: Tracks, unseen: Unseen) -> np.ndarray:
        if self._pixels >= NETWORK_PIXELS and self._sources != {"found"}:
            self._pixels, self._scene = 0, self._scene_features(self._primer.cues(frame), unseen)
        parts = [*self._scene, np.ones((1, unseen.waiting[0].size), np.float32)]
        if "found" in self._sources:
            found = boxes_to_likelihood(tracks.found.boxes_xyxy, tracks.weights(), frame.size, unseen.grid)
            parts.insert(0, RINGS.sample(np.sqrt(found)[None]))
        return np.concatenate(parts)

    def _scene_features(self, cues: Cues, unseen: Unseen) -> list[np.ndarray]:
        parts = []
        if "context" in self._sources:
            parts.append(SCENE_RINGS.sample(resample_stack(cues.network_likelihoods(CONTEXT), unseen.grid)))
        if "appearance" in self._sources:
            parts.append(CENTRE.sample(resample_stack(cues.embedding, unseen.grid)))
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
