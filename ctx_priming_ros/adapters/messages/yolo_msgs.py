"""yolo_msgs, of the yolo_ros package: boxes with outlines and keypoints."""

from typing import Any

import numpy as np

from ctx_priming_ros.adapters.messages.shapes import from_centres, outlines_of, to_centres, track_ids
from ctx_priming_ros.core import columns
from ctx_priming_ros.detections import Detections

TYPE = "yolo_msgs/msg/DetectionArray"
DEFINITIONS = {
    "DetectionArray": "std_msgs/Header header\nDetection[] detections",
    "Detection": "int32 class_id\nstring class_name\nfloat64 score\nstring id\nBoundingBox2D bbox\n"
    "BoundingBox3D bbox3d\nMask mask\nKeyPoint2DArray keypoints\nKeyPoint3DArray keypoints3d",
    "BoundingBox2D": "Pose2D center\nVector2 size",
    "BoundingBox3D": "geometry_msgs/Pose center\ngeometry_msgs/Vector3 size\nstring frame_id",
    "Mask": "int32 height\nint32 width\nPoint2D[] data",
    "KeyPoint2DArray": "KeyPoint2D[] data",
    "KeyPoint2D": "int32 id\nPoint2D point\nfloat64 score",
    "KeyPoint3DArray": "KeyPoint3D[] data\nstring frame_id",
    "KeyPoint3D": "int32 id\ngeometry_msgs/Point point\nfloat64 score",
    "Pose2D": "Point2D position\nfloat64 theta",
    "Point2D": "float64 x\nfloat64 y",
    "Vector2": "float64 x\nfloat64 y",
}


def _label(item: Any) -> str:
    return str(item.class_name or item.class_id)


def guesses(message: Any) -> list[list[tuple[str, Any]]]:
    return [[(_label(item), item)] for item in message.detections]


def _if_any(rows: list[list[Any]]) -> np.ndarray | None:
    return columns.objects(rows) if any(rows) else None


def read(message: Any) -> Detections:
    """Keypoints are x, y, score and id, since a message holds only those that were seen."""
    items = message.detections
    boxes, corners = from_centres(
        [
            (box.center.position.x, box.center.position.y, box.size.x, box.size.y, box.center.theta)
            for box in (item.bbox for item in items)
        ]
    )
    return Detections(
        boxes,
        [item.score for item in items],
        [_label(item) for item in items],
        corners=corners,
        outlines=_if_any([[(p.x, p.y) for p in item.mask.data] for item in items]),
        keypoints=_if_any([[(k.point.x, k.point.y, k.score, k.id) for k in i.keypoints.data] for i in items]),
        data={
            "class_id": np.array([item.class_id for item in items], int),
            "id": [item.id for item in items],
        },
    )


def _keypoints(rows: np.ndarray, types: Any) -> list[Any]:
    """Those that were seen. Without ids of their own they count from 1, as yolo_ros does."""
    scores = rows[:, 2] if rows.shape[1] > 2 else np.ones(len(rows))
    numbers = rows[:, 3] if rows.shape[1] > 3 else np.arange(len(rows)) + 1
    return [
        types.KeyPoint2D(id=int(number), point=types.Point2D(x=x, y=y), score=float(score))
        for (x, y), score, number in zip(rows[:, :2].tolist(), scores, numbers, strict=True)
        if np.isfinite(x + y)
    ]


def write(found: Detections, header: Any, types: Any) -> Any:
    message = types.DetectionArray(header=header)
    numbers, outlines, tracks = found.data.get("class_id"), outlines_of(found), track_ids(found)
    for index, centre in enumerate(to_centres(found)):
        item = types.Detection(
            class_name=str(found.classes[index]), score=float(found.scores[index]), id=tracks[index]
        )
        if numbers is not None and numbers[index] is not None:
            item.class_id = int(numbers[index])
        box = item.bbox
        box.center.position.x, box.center.position.y, box.size.x, box.size.y, box.center.theta = centre
        if (outline := outlines[index]) is not None:
            item.mask.width, item.mask.height = map(int, found.size or (0, 0))
            item.mask.data = [types.Point2D(x=x, y=y) for x, y in outline[:, :2].tolist()]
        if found.keypoints is not None and found.keypoints[index] is not None:
            item.keypoints.data = _keypoints(found.keypoints[index], types)
        message.detections.append(item)
    return message
