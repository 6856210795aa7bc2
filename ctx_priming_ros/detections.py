"""The one type for what a detector finds."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ctx_priming_ros.adapters import results
from ctx_priming_ros.core import columns, stencils
from ctx_priming_ros.core.boxes import as_detections, between
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.core.grid import Size

POINTS = ("corners", "outlines", "keypoints")
TRACKED = ("ids", "ages", "velocities", "positions", "covariances")
OPTIONAL = (*TRACKED, *POINTS, "stencils")


class Detections:
    """N objects, in the pixels of one image. Index it as you would an array.

    `boxes_xyxy`  (N, 4)
    `scores`      (N,)
    `classes`     (N,) names or numbers, as the detector gave them; "" where it gave none
    `ids`, `ages` (N,) the track, and the seconds since the detector saw it; or None
    `velocities`  (N, 2) pixels a second; or None
    `positions`   (N, 3) metres in the world, NaN while unknown, with (N, 3, 3) `covariances`; or None
    `data`        further arrays by name, each with a row for each object
    `size`        the image's width and height, where known

    Each of these is None, or holds for each object an array or None:

    `corners`     (4, 2) the corners of a rotated box
    `outlines`    (K, 2) a polygon
    `keypoints`   (K, 2) x and y, and any further columns such as a score. NaN is a point not seen.
    `stencils`    a mask of any resolution, stretched over the box; see `masks`
    """

    def __init__(
        self,
        boxes_xyxy: Any,
        scores: Any,
        classes: Any = None,
        *,
        ids: Any = None,
        ages: Any = None,
        velocities: Any = None,
        positions: Any = None,
        covariances: Any = None,
        corners: Any = None,
        outlines: Any = None,
        keypoints: Any = None,
        stencils: Any = None,
        masks: Any = None,
        data: Mapping[str, Any] | None = None,
        size: Size | None = None,
    ) -> None:
        """`masks` are (N, H, W), over the whole image; only the part in each box is kept."""
        self.boxes_xyxy, self.scores = as_detections(boxes_xyxy, scores)
        count = len(self.scores)
        self.classes = np.full(count, "") if classes is None else columns.plain("classes", classes, count)
        self.ids = None if ids is None else columns.plain("ids", ids, count)
        self.ages = None if ages is None else columns.plain("ages", ages, count)
        self.velocities = None if velocities is None else columns.plain("velocities", velocities, count)
        self.positions = None if positions is None else columns.plain("positions", positions, count)
        self.covariances = None if covariances is None else columns.plain("covariances", covariances, count)
        self.corners = columns.points("corners", corners, count)
        self.outlines = columns.points("outlines", outlines, count)
        self.keypoints = columns.points("keypoints", keypoints, count)
        if masks is not None:
            stencils, size = _cut_masks(masks, self.boxes_xyxy, size)
        self.stencils = None if stencils is None else columns.ragged("stencils", stencils, count)
        self.data = {name: columns.plain(f"array {name}", rows, count) for name, rows in (data or {}).items()}
        self.size = size

    @classmethod
    def empty(cls) -> "Detections":
        return cls(np.zeros((0, 4)), np.zeros(0))

    @classmethod
    def of(cls, answer: Any) -> "Detections":
        """Whatever a detector returns. None is no objects."""
        if isinstance(answer, Detections):
            return answer
        if answer is None or (isinstance(answer, list | tuple) and not answer):
            return cls.empty()
        return cls(**results.fields_of(answer))

    @classmethod
    def joined(cls, parts: Sequence["Detections"]) -> "Detections":
        """All of their objects, in order. What only some parts have is None for the others."""
        parts = [part for part in parts if len(part)] or [parts[-1] if parts else cls.empty()]
        if len(parts) == 1:
            return parts[0]
        counts, result = [len(part) for part in parts], parts[0].replace()
        for name in ("boxes_xyxy", "scores", "classes", *OPTIONAL):
            setattr(result, name, columns.joined([getattr(part, name) for part in parts], counts))
        names = dict.fromkeys(name for part in parts for name in part.data)
        result.data = {
            name: columns.joined([part.data.get(name) for part in parts], counts) for name in names
        }
        return result

    def replace(self, **changes: Any) -> "Detections":
        """A copy with other values for some attributes, which are taken unchecked."""
        result = object.__new__(Detections)
        vars(result).update(vars(self), **changes)
        return result

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, index: Any) -> "Detections":
        rows = np.arange(len(self))[index].reshape(-1)
        arrays = {name: value[rows] for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return self.replace(**arrays, data={name: value[rows] for name, value in self.data.items()})

    def __iter__(self) -> Iterator["Detections"]:
        return (self[row] for row in range(len(self)))

    def __repr__(self) -> str:
        return f"Detections({self.boxes_xyxy.round(1)!r}, {self.scores.round(2)!r}, {self.classes!r})"

    @property
    def masks(self) -> np.ndarray | None:
        """(N, H, W) bool over the whole image, drawn from `stencils` at each call."""
        if self.stencils is None:
            return None
        if self.size is None:
            raise PrimingError("masks need the image's `size`")
        return stencils.paste(self.stencils, self.boxes_xyxy, self.size)

    def to_supervision(self) -> Any:
        """As supervision's `Detections`, for its annotators, zones and counters."""
        return results.supervision.converted(self)

    def moved(self, scale: Any, offset: Any) -> "Detections":
        """With every point p at p * scale + offset. Both are (2,), or (N, 2) for each object its own."""
        scale, offset = (np.zeros((len(self), 2)) + value for value in (scale, offset))
        boxes = (self.boxes_xyxy.reshape(-1, 2, 2) * scale[:, None] + offset[:, None]).reshape(-1, 4)
        points = {name: columns.moved(getattr(self, name), scale, offset) for name in POINTS}
        return self.replace(boxes_xyxy=boxes, **points)

    def with_boxes(self, boxes_xyxy: np.ndarray) -> "Detections":
        """With other boxes, and every shape stretched along."""
        if all(getattr(self, name) is None for name in POINTS):
            return self.replace(boxes_xyxy=boxes_xyxy)
        old = self.boxes_xyxy
        scale = (boxes_xyxy[:, 2:] - boxes_xyxy[:, :2]) / (old[:, 2:] - old[:, :2])
        return self.moved(scale, boxes_xyxy[:, :2] - old[:, :2] * scale).replace(boxes_xyxy=boxes_xyxy)

    def cut_to(self, limits_xyxy: Any) -> "Detections":
        """With boxes, outlines and masks cut to a (4,) box, or to one each. Keypoints outside become NaN.

        A rotated box whose upright box loses more than a tenth of a side is no longer rotated.
        """
        limits = np.zeros((len(self), 4)) + limits_xyxy
        boxes = between(self.boxes_xyxy.reshape(-1, 2, 2), limits[:, None, :2], limits[:, None, 2:]).reshape(
            -1, 4
        )
        result = self.replace(boxes_xyxy=boxes)
        if self.corners is not None:
            before, after = (b[:, 2:] - b[:, :2] for b in (self.boxes_xyxy, boxes))
            result.corners = np.where((after >= 0.9 * before).all(1), self.corners, np.array(None))
        if self.outlines is not None:
            result.outlines = columns.each(columns.points_clipped, self.outlines, limits)
        if self.keypoints is not None:
            result.keypoints = columns.each(columns.points_within, self.keypoints, limits)
        if self.stencils is not None:
            result.stencils = columns.each(stencils.cropped, self.stencils, self.boxes_xyxy, boxes)
        return result


def _cut_masks(masks: Any, boxes_xyxy: np.ndarray, size: Size | None) -> tuple[np.ndarray, Size | None]:
    masks = columns.plain("masks", masks, len(boxes_xyxy))
    if len(masks) and masks.ndim != 3:
        raise PrimingError(f"expected (N, H, W) masks, got {masks.shape}")
    size = size or ((masks.shape[2], masks.shape[1]) if masks.ndim == 3 else None)
    whole = np.broadcast_to([0, 0, *(size or (1, 1))], boxes_xyxy.shape)
    return columns.each(stencils.cropped, masks > 0.5, whole, boxes_xyxy), size
