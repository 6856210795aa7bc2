"""Between arrays and ROS messages."""

import importlib
from importlib.util import find_spec
from typing import Any

import numpy as np
from cv_bridge import CvBridge
from sensor_msgs.msg import Image

from ctx_priming_ros.adapters import messages
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.detections import Detections

_bridge = CvBridge()


def stamp_of(header: Any) -> int:
    return int(header.stamp.sec) * 10**9 + int(header.stamp.nanosec)


def image_message(pixels: np.ndarray, header: Any, colours: str = "bgr8") -> Image:
    """A uint8 map, or an image whose colours are in this order."""
    message = _bridge.cv2_to_imgmsg(pixels, "mono8" if pixels.ndim == 2 else colours)
    message.header = header
    return message


def installed_types() -> list[str]:
    """The names of the detection messages that can be used here."""
    return [kind for package, kind in messages.PACKAGES.items() if find_spec(package)]


def message_class(kind: str = "") -> type:
    """The class of this type name, or of the first that is installed. The default graph needs none."""
    package, _, name = (kind or next(iter(installed_types()), messages.TYPES[0])).split("/")
    try:
        found: type = getattr(importlib.import_module(f"{package}.msg"), name)
    except ImportError as error:
        raise PrimingError(
            f"this node needs {package}: source the workspace that holds it, "
            f"or apt install ros-$ROS_DISTRO-{package.replace('_', '-')}"
        ) from error
    return found


def detections_message(found: Detections, header: Any, kind: type | None = None) -> Any:
    """As a message of this class; by default vision_msgs'."""
    name = messages.type_name(kind or message_class())
    types = importlib.import_module(f"{name.partition('/')[0]}.msg")
    return messages.ADAPTERS[name].write(found, header, types)


def vision_msgs() -> Any:
    """Imported late, because the default graph runs without it."""
    try:
        import vision_msgs.msg
    except ImportError as error:
        raise PrimingError("this node needs vision_msgs: apt install ros-$ROS_DISTRO-vision-msgs") from error
    return vision_msgs.msg


def set_box(box: Any, xyxy: np.ndarray) -> None:
    x0, y0, x1, y1 = map(float, xyxy)
    box.center.position.x, box.center.position.y, box.center.theta = (x0 + x1) / 2, (y0 + y1) / 2, 0.0
    box.size_x, box.size_y = x1 - x0, y1 - y0


def boxes_message(boxes_xyxy: np.ndarray, scores: np.ndarray, label: str, header: Any) -> Any:
    types = vision_msgs()
    message = types.Detection2DArray(header=header)
    for box, score in zip(boxes_xyxy, scores, strict=True):
        guess = types.ObjectHypothesis(class_id=label, score=float(score))
        detection = types.Detection2D(
            header=header, results=[types.ObjectHypothesisWithPose(hypothesis=guess)]
        )
        set_box(detection.bbox, box)
        message.detections.append(detection)
    return message
