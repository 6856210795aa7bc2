"""The three messages that carry video: FFMPEGPacket, CompressedVideo and CompressedImage."""

import re
from typing import Any

from ctx_priming_ros.core.errors import FrameError

DEFINITIONS = {
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket": (
        "std_msgs/Header header\nint32 width\nint32 height\nstring encoding\n"
        "uint64 pts\nuint8 flags\nbool is_bigendian\nuint8[] data"
    ),
    "foxglove_msgs/msg/CompressedVideo": (
        "builtin_interfaces/Time timestamp\nstring frame_id\nuint8[] data\nstring format"
    ),
}
TYPES = tuple(DEFINITIONS)
# Drivers write the codec's name or an encoder's: "h.264", "libx264", "hevc_nvenc", "h264;yuv420p;bgr8;bgr8".
CODEC_NAME = re.compile(r"(?P<h264>[hx]\.?264|avc)|(?P<hevc>[hx]\.?265|hevc)", re.I)


def is_stream(message: Any) -> bool:
    """Whether a camera's message is a packet of video, and not a picture by itself."""
    if hasattr(message, "pts") or hasattr(message, "timestamp"):
        return True
    return bool(CODEC_NAME.search(getattr(message, "format", "")))


def codec_of(message: Any) -> str:
    """FFmpeg's name for it."""
    stated = message.encoding if hasattr(message, "pts") else message.format
    if not (match := CODEC_NAME.search(stated)):
        raise FrameError(f"the video's codec is {stated!r}; set the camera to H.264 or H.265")
    return str(match.lastgroup)


def header_of(message: Any) -> tuple[Any, str]:
    """The stamp and the frame_id of any stamped message. CompressedVideo has no header to hold them."""
    if hasattr(message, "header"):
        return message.header.stamp, message.header.frame_id
    return message.timestamp, message.frame_id


def nanoseconds_of(message: Any) -> int:
    stamp = header_of(message)[0]
    return int(stamp.sec) * 10**9 + int(stamp.nanosec)
