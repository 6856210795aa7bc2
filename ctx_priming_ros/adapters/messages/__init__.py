"""Detection messages, whether from rclpy or from a bag. Nothing here imports ROS.

An adapter is a module in ADAPTERS with:

`TYPE`         the name of the message type
`DEFINITIONS`  the fields of that type and of its parts, for bags that store none
`read`         a message as `Detections`, with a row for each of its objects, in order
`write`        `Detections` as a message, given the module that holds the package's classes
`guesses`      for each object, each class that it may be and the part that holds its `score`
"""

from types import ModuleType
from typing import Any

from ctx_priming_ros.adapters.messages import vision_msgs, yolo_msgs
from ctx_priming_ros.detections import Detections

ADAPTERS: dict[str, ModuleType] = {adapter.TYPE: adapter for adapter in (vision_msgs, yolo_msgs)}
TYPES = tuple(ADAPTERS)
PACKAGES = {kind.partition("/")[0]: kind for kind in TYPES}
DEFINITIONS: dict[str, str] = {
    f"{kind.rpartition('/')[0]}/{name}": fields
    for kind, adapter in ADAPTERS.items()
    for name, fields in adapter.DEFINITIONS.items()
}


def type_name(kind: type) -> str:
    """Such as "vision_msgs/msg/Detection2DArray", for a class of rclpy's or of rosbags'."""
    return getattr(kind, "__msgtype__", None) or f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"


def adapter_of(message: Any) -> ModuleType:
    return ADAPTERS[type_name(type(message))]


def read(message: Any) -> Detections:
    """Its objects, as they are: a box may be empty or hold NaN. Whatever is in 3D is left behind."""
    found: Detections = adapter_of(message).read(message)
    return found
