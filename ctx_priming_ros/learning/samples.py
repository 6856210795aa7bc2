"""Draws positive and negative cells from scenes, and reads their feature vectors."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.core.grid import resample
from ctx_priming_ros.learning.scenes import Scene
from ctx_priming_ros.prior.rings import Rings

PAPER_SAMPLES = 10_000  # of each kind


@dataclass(frozen=True, eq=False)
class Samples:
    """Cells in random order, so that any first part of them is a fair sample too."""

    scene: np.ndarray
    cell: np.ndarray
    positive: np.ndarray

    def first(self, count: int) -> "Samples":
        return Samples(self.scene[:count], self.cell[:count], self.positive[:count])

    def features(self, scenes: Sequence[Scene], sources: Sequence[str], rings: Rings) -> np.ndarray:
        """(samples, C * K)."""
        order = np.argsort(self.scene, kind="stable")
        indices, starts = np.unique(self.scene[order], return_index=True)
        cells = np.split(self.cell[order], starts[1:])
        parts = [rings.sample(scenes[i].stack(sources), at).T for i, at in zip(indices, cells, strict=True)]
        return np.concatenate(parts)[np.argsort(order)]


def _middles(scene: Scene, label: str) -> np.ndarray:
    """A bell on the grid for each object, all of one volume, and faint at the edge of its box."""
    x, y = (np.arange(n) + 0.5 for n in scene.grid)
    bells = np.zeros(scene.grid[::-1])
    for x0, y0, x1, y1 in scene.truth[label].boxes * np.tile(np.divide(scene.grid, scene.size), 2):
        width, height = x1 - x0 + 1, y1 - y0 + 1
        across, down = ((x - (x0 + x1) / 2) / width) ** 2, ((y - (y0 + y1) / 2) / height) ** 2
        bells = np.maximum(bells, np.outer(np.exp(-8 * down), np.exp(-8 * across)) / (width * height))
    return bells


def _chances(scene: Scene, label: str, positive: bool, middles: bool) -> np.ndarray:
    """How likely each cell is to be drawn. A small object's cells count more than a large one's."""
    truth = scene.truth[label]
    cover = resample(truth.mask, scene.grid)
    if not positive:
        ignored = 0 if truth.ignored is None else resample(truth.ignored, scene.grid)
        return np.asarray((cover < 26) & (ignored < 26), float).ravel()
    # Half covered, or the most covered cell of an object smaller than that.
    inside = (cover >= 128) | ((cover > 0) & (cover >= cv2.dilate(cover, np.ones((3, 3), np.uint8))))
    if middles:
        return np.asarray(inside * _middles(scene, label)).ravel()
    _, parts, stats, _ = cv2.connectedComponentsWithStats(inside.astype(np.uint8))
    return np.asarray(inside / np.sqrt(stats[parts, cv2.CC_STAT_AREA].clip(1))).ravel()


def draw(
    scenes: Sequence[Scene],
    label: str,
    rng: np.random.Generator,
    count: int = PAPER_SAMPLES,
    middles: bool = False,
) -> Samples:
    """`count` cells of each kind, drawn with replacement.

    `middles` favours the middle of each box, whose edges often show background and would blur an appearance.
    """
    rows = []
    for positive in (True, False):
        totals = np.array([_chances(scene, label, positive, middles).sum() for scene in scenes])
        if not totals.sum():
            raise DataError(
                f"{label!r} " + ("is too small to see" if positive else "covers every photo whole")
            )
        for index, drawn in enumerate(rng.multinomial(count, totals / totals.sum())):
            if drawn:
                chances = _chances(scenes[index], label, positive, middles)
                cells = rng.choice(len(chances), drawn, p=chances / chances.sum())
                rows.append(np.column_stack([np.full(drawn, index), cells, np.full(drawn, positive)]))
    scene, cell, positives = rng.permutation(np.concatenate(rows)).T
    return Samples(scene, cell, positives.astype(bool))
