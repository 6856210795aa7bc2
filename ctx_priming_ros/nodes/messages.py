"""Between arrays and ROS messages."""

from typing import Any

import numpy as np
from cv_bridge import CvBridge
from sensor_msgs.msg import Image

from ctx_priming_ros.core.errors import PrimingError

_bridge = CvBridge()


def stamp_of(header: Any) -> int:
    return int(header.stamp.sec) * 10**9 + int(header.stamp.nanosec)


def image_message(pixels: np.ndarray, header: Any) -> Image:
    """A uint8 map or BGR image."""
    message = _bridge.cv2_to_imgmsg(pixels, "mono8" if pixels.ndim == 2 else "bgr8")
    message.header = header
    return message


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
