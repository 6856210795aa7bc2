"""Objects with positions, as `vision_msgs/Detection3DArray` and as markers."""

import importlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ctx_priming_ros.detections import Detections
from ctx_priming_ros.nodes.support.messages import message_class

DETECTIONS_3D, MARKERS = "vision_msgs/msg/Detection3DArray", "visualization_msgs/msg/MarkerArray"
MARKER = "visualization_msgs/msg/Marker"
TRACK_RGB, ITEM_RGB = (0.2, 0.8, 0.2), (1.0, 0.7, 0.1)
DOT, LETTERS = 0.25, 0.4  # metres


class Placed(NamedTuple):
    id: int
    label: str
    score: float
    position: np.ndarray  # (3,); NaN where unknown
    covariance: np.ndarray  # (3, 3)
    size: tuple[float, float] = (0.0, 0.0)  # width and height in metres


def detections_3d(objects: Sequence[Placed], header: Any, withdrawn: Sequence[int] = ()) -> Any:
    """An id that is withdrawn gets a detection with no result."""
    message, types = message_class(DETECTIONS_3D)(header=header), importlib.import_module("vision_msgs.msg")
    for each in objects:
        result = types.ObjectHypothesisWithPose()
        result.hypothesis.class_id, result.hypothesis.score = each.label, float(each.score)
        centre = result.pose.pose.position
        centre.x, centre.y, centre.z = map(float, each.position)
        result.pose.covariance = np.pad(np.asarray(each.covariance, float), (0, 3)).ravel()
        detection = types.Detection3D(header=header, id=str(each.id), results=[result])
        box = detection.bbox
        box.center, box.size.x, box.size.y, box.size.z = result.pose.pose, each.size[0], *each.size
        message.detections.append(detection)
    message.detections += [types.Detection3D(header=header, id=str(number)) for number in withdrawn]
    return message


def markers(
    objects: Sequence[Placed], header: Any, group: str, rgb: Sequence[float], seconds: int = 0
) -> Any:
    """A dot and its text for each. They last for so many seconds, or for ever."""
    message = message_class(MARKERS)()
    kind: Any = message_class(MARKER)
    for each in objects:
        dot = kind(header=header, ns=group, id=each.id, type=kind.SPHERE)
        text = kind(
            header=header, ns=f"{group}/text", id=each.id, type=kind.TEXT_VIEW_FACING, text=each.label
        )
        dot.scale.x = dot.scale.y = dot.scale.z = DOT
        text.scale.z = LETTERS
        for marker, lift in (dot, 0), (text, LETTERS):
            centre, colour = marker.pose.position, marker.color
            centre.x, centre.y, centre.z = map(float, each.position + np.array([0, 0, lift]))
            colour.r, colour.g, colour.b, colour.a = *rgb, 1.0
            marker.lifetime.sec = seconds
            message.markers.append(marker)
    return message


def unmarked(number: int, group: str) -> Any:
    kind: Any = message_class(MARKER)
    deletions = [kind(ns=name, id=number, action=kind.DELETE) for name in (group, f"{group}/text")]
    return message_class(MARKERS)(markers=deletions)


def placed(
    found: Detections, camera_matrix: np.ndarray, pose: np.ndarray, to_fixed: np.ndarray
) -> list[Placed]:
    """The tracks whose position is known, in the fixed frame. Each one's size follows from its depth."""
    assert found.ids is not None and found.positions is not None and found.covariances is not None
    turn, shift = to_fixed[:3, :3], to_fixed[:3, 3]
    depths = (found.positions - pose[:3, 3]) @ pose[:3, 2]
    sides = (found.boxes_xyxy[:, 2:] - found.boxes_xyxy[:, :2]) / camera_matrix.diagonal()[:2]
    return [
        Placed(
            int(found.ids[row]),
            str(found.classes[row]),
            found.scores[row],
            turn @ found.positions[row] + shift,
            turn @ found.covariances[row] @ turn.T,
            tuple((sides[row] * abs(depths[row])).tolist()),
        )
        for row in np.flatnonzero(np.isfinite(found.positions).all(1))
    ]
