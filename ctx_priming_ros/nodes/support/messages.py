"""Between arrays and ROS messages."""

import array
import importlib
from importlib.util import find_spec
from typing import Any

import numpy as np
from sensor_msgs.msg import Image

from ctx_priming_ros.adapters import messages
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.detections import Detections


def stamp_of(header: Any) -> int:
    return int(header.stamp.sec) * 10**9 + int(header.stamp.nanosec)


def image_message(pixels: np.ndarray, header: Any, colours: str = "bgr8") -> Image:
    """A uint8 map, or an image whose colours are in this order.

    cv_bridge would do this, but its table of types is wrong beside another OpenCV than it was built for.
    """
    height, width = pixels.shape[:2]
    return Image(
        header=header,
        height=height,
        width=width,
        encoding="mono8" if pixels.ndim == 2 else colours,
        step=pixels[0].nbytes,
        data=array.array("B", pixels.tobytes()),  # rclpy checks any other sequence byte by byte
    )


def installed_types() -> list[str]:
    """The names of the detection messages that can be used here."""
    specs = {kind: find_spec(package) for package, kind in messages.PACKAGES.items()}
    return [kind for kind, spec in specs.items() if spec and spec.origin]  # a source folder has no origin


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
