"""The trial run. Families share shapes, so it must show that scores are scores and boxes are boxes."""

from dataclasses import dataclass

import cv2
import numpy as np

from ctx_priming_ros.adapters.models.form import Outputs
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.core.runtime import Session

PYRAMIDS = ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32), (16, 32))  # the strides of a head's grids
ROUNDING = 0.01  # how far past 0 and 1 a quantised or half-precision score may lie


class MisfitError(PrimingError):
    def __init__(self, family: str, fault: str) -> None:
        super().__init__(f"its output has the shape of {family}, but {fault}")


def trial_picture(size: Size) -> np.ndarray:
    """(3, height, width) blocks of colour from 0 to 1. On plain grey, too many values would be alike."""
    blocks = np.random.default_rng(0).random((9, 11, 3), np.float32)
    return np.ascontiguousarray(cv2.resize(blocks, size, interpolation=cv2.INTER_NEAREST).transpose(2, 0, 1))


def prove_scores(family: str, scores: np.ndarray) -> None:
    low, high = scores.min(initial=np.inf), scores.max(initial=-np.inf)
    if not (low >= -ROUNDING and high <= 1 + ROUNDING):
        raise MisfitError(family, f"its scores run from {low:.3g} to {high:.3g}, so it is of another family")


def prove_resolution(boxes: np.ndarray, scores: np.ndarray) -> None:
    """8 bits that span boxes in pixels leave no step between 0 and 1."""
    if not scores.any() and 1 < len(np.unique(boxes)) <= 256:
        raise PrimingError(
            "its scores are all 0, because it was quantised with one scale for boxes and scores; "
            "quantise it again, and leave out the last nodes of its head"
        )


def are_shares(boxes: np.ndarray) -> bool:
    """Whether boxes are in shares of the image, and not in pixels."""
    return bool(boxes.any() and np.percentile(np.abs(boxes), 90) < 2)


@dataclass(frozen=True)
class Trial:
    """What a file gave for the trial picture at this size."""

    session: Session
    size: Size
    outputs: Outputs

    @property
    def by_ultralytics(self) -> bool:
        return "task" in self.session.metadata

    def strides(self, rows: int, per_cell: int = 1) -> tuple[int, ...] | None:
        """The strides of the grids that would give so many rows."""
        width, height = self.size
        for strides in PYRAMIDS:
            cells = [(width // stride) * (height // stride) for stride in strides]
            if all(cells) and rows == per_cell * sum(cells):
                return strides
        return None

    def slopes(self, boxes: np.ndarray, stride: int) -> np.ndarray:
        """How each of four columns grows with its cell's place on the first grid: with x, y, x and y."""
        columns, rows = (side // stride for side in self.size)
        places = stride * np.indices((rows, columns))[::-1].reshape(2, -1).T[:, [0, 1, 0, 1]].astype(float)
        places -= places.mean(0)
        return np.asarray((places * boxes[: len(places)]).sum(0) / np.square(places).sum(0).clip(1))

    def prove_grid(self, family: str, boxes: np.ndarray, stride: int) -> None:
        """Centres in pixels follow their cells, and sizes do not."""
        slopes = self.slopes(boxes, stride)
        if are_shares(boxes):
            raise MisfitError(family, "its boxes are not in pixels")
        if self.by_ultralytics:  # its word counts unless the boxes are plainly corners
            fits = not (np.abs(slopes - 1) < 0.25).all()
        else:
            fits = ((slopes[:2] > 0.25) & (slopes[:2] < 2) & (np.abs(slopes[2:]) < slopes[:2] / 2)).all()
        if not fits:
            raise MisfitError(family, "its boxes are not a centre and a size for each cell")

    def prove_classes(self, family: str, chances: np.ndarray) -> None:
        """A "class" that alone is found in most cells is objectness if it is first, and an angle if last."""
        if self.by_ultralytics or chances.shape[1] < 2:
            return
        usual = np.median(chances, 0)
        if any(usual[end] > max(0.05, 20 * np.delete(usual, end).max()) for end in (0, -1)):
            raise MisfitError(family, "one class fills most cells, so it is of another family")
