"""What one pass over an image gives: its cues, and the network's own likelihoods."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.core.grid import Size, fit, resample, resample_stack
from ctx_priming_ros.prior import colour, texture
from ctx_priming_ros.prior.network import GEOMETRY, STRIDE, Network, Runner

MOST_CHANNELS = 128  # that OpenCV resizes at once
FAINTEST = 1e-4  # the least chance of a geometry class that matters


def _resample_channels(maps: np.ndarray, size: Size) -> np.ndarray:
    """Interpolate many channels in one call."""
    if maps.shape[:0:-1] == size:
        return maps
    resized = cv2.resize(np.ascontiguousarray(maps.transpose(1, 2, 0)), size)
    return np.asarray(resized.transpose(2, 0, 1))


class Cues:
    """Each part is computed when first read, as (C, rows, columns) float32 on the grid."""

    def __init__(self, frame: Frame, cells: int, network: Network | None, run: Runner | None) -> None:
        self.grid = fit(frame.size, cells)
        self._frame, self._network, self._run = frame, network, run

    def from_afar(self, factor: float) -> "Cues":
        """The cues of the same frame, seen smaller by this factor and on a grid that is as much coarser."""
        network = self._network and replace(self._network, side=round(self._network.side * factor))
        return Cues(self._frame, round(max(self.grid) * factor), network, self._run)

    def stack(self, names: Sequence[str]) -> np.ndarray:
        cues = [getattr(self, name) for name in names]
        return np.asarray(cues[0] if len(cues) == 1 else np.concatenate(cues))

    def network_likelihoods(self, names: Sequence[str]) -> np.ndarray:
        assert self._network
        return resample_stack(
            self._outputs[0][[self._network.likelihoods.index(n) for n in names]], self.grid
        )

    @cached_property
    def texture(self) -> np.ndarray:
        columns, rows = self.grid
        pixels = self._frame.bgr((columns * texture.PIXELS_PER_CELL, rows * texture.PIXELS_PER_CELL))
        return texture.texture_cues(pixels, self.grid)

    @cached_property
    def colour(self) -> np.ndarray:
        return colour.colour_cues(resample(self._frame.bgr((2 * self.grid[0], 2 * self.grid[1])), self.grid))

    @cached_property
    def geometry(self) -> np.ndarray:
        # The logarithm lets a faint chance of ground or sky count on a facade that is nearly all planar.
        return np.asarray(np.log1p(self.network_likelihoods(GEOMETRY) / FAINTEST) / math.log1p(1 / FAINTEST))

    @cached_property
    def embedding(self) -> np.ndarray:
        parts = [
            p[at : at + MOST_CHANNELS] for p in self._outputs[1:] for at in range(0, len(p), MOST_CHANNELS)
        ]
        return np.concatenate([_resample_channels(part, self.grid) for part in parts])

    @cached_property
    def _outputs(self) -> Sequence[np.ndarray]:
        assert self._network and self._run
        return self._run(self._frame.bgr(fit(self._frame.size, self._network.side, STRIDE)))
