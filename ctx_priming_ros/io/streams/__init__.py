"""H.264 and H.265 camera topics, whether from rclpy or from a bag. Nothing here imports ROS."""

from ctx_priming_ros.io.streams.decoder import KEYFRAME_CURE, StreamDecoder
from ctx_priming_ros.io.streams.forms import DEFINITIONS, TYPES, header_of, is_stream, nanoseconds_of

__all__ = [
    "DEFINITIONS",
    "KEYFRAME_CURE",
    "TYPES",
    "StreamDecoder",
    "header_of",
    "is_stream",
    "nanoseconds_of",
]
