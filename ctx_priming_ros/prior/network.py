"""Runs the scene network: one pass gives its likelihoods and its embedding."""

import hashlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from ctx_priming_ros.core.errors import PrimingError, RulesError
from ctx_priming_ros.core.runtime import OpenCVSession, onnxruntime_cure, open_session

OBJECTS = ("signboard", "lettering", "pedestrian", "window", "door")
GEOMETRY = ("ground", "sky", "planar", "porous", "solid")
LETTERING_HEIGHT = "lettering_height"  # a thickness map: see `level_to_cells`
THINNEST, OCTAVES = 0.25, 6  # the levels from 0 to 1 span these, in cells
CELL = 8  # input pixels for each cell of its maps
STRIDE = 32  # the input's sides are multiples of this
OUTPUTS = ("likelihoods", "fine", "coarse")  # the last two are the embedding, at strides 8 and 16
EMBEDDING_ALONE = "embedding"  # the one output of a network that has no likelihoods
MISDESCRIBED = "rule_set.network: `likelihoods` and `embedding` do not describe this network"

Runner = Callable[[np.ndarray], Sequence[np.ndarray]]


def level_to_cells(levels: np.ndarray) -> np.ndarray:
    """The values of a thickness map, in cells of the network's maps."""
    return np.asarray(THINNEST * np.exp2(OCTAVES * levels))


def cells_to_level(cells: float) -> float:
    return min(math.log2(max(cells / THINNEST, 1)) / OCTAVES, 1)


@dataclass(frozen=True)
class Network:
    """An ONNX model, and what a rules file records of it."""

    onnx: bytes = field(repr=False)
    side: int = 512  # the longer side of its input
    likelihoods: tuple[str, ...] = OBJECTS + GEOMETRY
    embedding: int = 176  # channels

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.onnx).hexdigest()

    @property
    def outputs(self) -> list[str]:
        return list(OUTPUTS) if self.likelihoods else [EMBEDDING_ALONE]

    def start(self, backend: str, threads: int) -> Runner:
        """A function from a BGR image to (C, rows, columns) arrays: the likelihoods, then the embedding."""
        session = open_session(self.onnx, backend, threads, accelerate=False)
        if isinstance(session, OpenCVSession):
            if not self.likelihoods:
                raise PrimingError(f"rules on DINOv2 do not run on OpenCV; {onnxruntime_cure()}")
        elif not set(self.outputs) <= {port.name for port in session.outputs}:
            raise RulesError(MISDESCRIBED)

        def forward(image: np.ndarray) -> list[np.ndarray]:
            planes = np.asarray(cv2.split(image), np.float32)
            outputs = [output[0] for output in session(planes[None], outputs=self.outputs)]
            return outputs if self.likelihoods else [outputs[0][:0], *outputs]

        channels = [len(output) for output in forward(np.zeros((2 * STRIDE, 2 * STRIDE, 3), np.uint8))]
        if (channels[0], sum(channels[1:])) != (len(self.likelihoods), self.embedding):
            raise RulesError(MISDESCRIBED)
        return forward
