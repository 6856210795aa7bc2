"""Turns a recorded camera's messages into frames, whether they hold pictures or video."""

from typing import Any

from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.io import streams
from ctx_priming_ros.io.encodings import FrameDecoder


class CameraDecoder:
    """Give it every message, in order. Each frame comes with the message that carried it."""

    def __init__(self, topic: str) -> None:
        self._pictures = FrameDecoder(topic)
        self._video: streams.StreamDecoder | None = None

    def decode(self, message: Any) -> list[tuple[Frame, Any]]:
        if not streams.is_stream(message):
            return [(self._pictures.decode(message), message)]
        self._video = self._video or streams.StreamDecoder()
        return self._video.decode(message)

    def flush(self) -> list[tuple[Frame, Any]]:
        """The frames of a video that are left at its end."""
        return self._video.flush() if self._video else []
