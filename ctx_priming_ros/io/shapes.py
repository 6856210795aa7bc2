"""The labelled shapes on one photo."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ctx_priming_ros.core.errors import DataError

EVERY_CLASS = "__ignore__"  # the label of an area that is ignored whatever the target
FARTHEST = 1e12


@dataclass(frozen=True, eq=False)
class Shape:
    label: str
    outlines: Sequence[np.ndarray] = ()  # (N, 2) polygons of one object
    mask: Callable[[], np.ndarray] | None = None  # or a bool image, decoded when needed
    ignore: bool = False  # neither positive nor negative
    score: float = 1.0
    many: bool = False  # each connected part of the mask is an object of its own

    def __post_init__(self) -> None:
        if not all(len(outline) and np.abs(outline).max() < FARTHEST for outline in self.outlines):
            raise ValueError("a coordinate is missing, or is not a finite number of a likely size")


def rectangle(x0: float, y0: float, x1: float, y1: float) -> list[np.ndarray]:
    return [np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]], float)]


@dataclass(frozen=True, eq=False)
class Labels:
    shapes: Sequence[Shape]
    size: tuple[float, float] | None = None  # of the image that the coordinates refer to, if stated
    relative: bool = False  # coordinates are shares of the image
    origin: str = ""  # the file, for messages

    def __post_init__(self) -> None:
        if self.size and not all(1 <= side < FARTHEST for side in self.size):
            raise DataError(f"{self.origin}: the size that it states for its image cannot be one")
