"""supervision's `Detections`, both ways. The library is imported only to make one."""

import zlib
from typing import Any

import numpy as np

from ctx_priming_ros.core.errors import PrimingError

NAMES, CORNERS = "class_name", "xyxyxyxy"  # supervision's keys in `data`


def recognises(answer: Any) -> bool:
    return all(hasattr(answer, name) for name in ("xyxy", "confidence", "class_id", "data"))


def fields(answer: Any) -> dict[str, Any]:
    """The classes are names where it has them, and then their numbers go into `data["class_id"]`."""
    data, count = dict(answer.data), len(answer.xyxy)
    if NAMES in data and answer.class_id is not None:
        data["class_id"] = answer.class_id
    return {
        "boxes_xyxy": answer.xyxy,
        "scores": np.ones(count) if answer.confidence is None else answer.confidence,
        "classes": data.pop(NAMES, answer.class_id),
        "ids": answer.tracker_id,
        "corners": data.pop(CORNERS, None),
        "masks": None if answer.mask is None else np.asarray(answer.mask),
        "data": data,
    }


def _class_ids(classes: np.ndarray) -> np.ndarray:
    """Annotators need numbers. A name with none gets one that is the same in every frame."""
    labels = [str(label) for label in classes.tolist()]
    return np.array([int(s) if s.isdecimal() else zlib.crc32(s.encode()) % 1_000_000 for s in labels], int)


def _corners(corners: np.ndarray, boxes_xyxy: np.ndarray) -> np.ndarray:
    upright = boxes_xyxy[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
    return np.reshape([u if c is None else c for c, u in zip(corners, upright, strict=True)], (-1, 4, 2))


def converted(found: Any) -> Any:
    try:
        import supervision
    except ImportError as error:
        raise PrimingError("to_supervision needs `pip install supervision`") from error
    data = {**found.data, NAMES: found.classes.astype(str)}
    if found.ages is not None:
        data["age"] = found.ages
    if found.corners is not None:
        data[CORNERS] = _corners(found.corners, found.boxes_xyxy)
    return supervision.Detections(
        xyxy=found.boxes_xyxy,
        mask=found.masks,
        confidence=found.scores,
        class_id=np.asarray(data.pop("class_id", _class_ids(found.classes)), int),
        tracker_id=found.ids,
        data=data,
    )
