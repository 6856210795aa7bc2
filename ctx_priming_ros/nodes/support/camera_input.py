"""A camera's topic as frames, whether it carries raw images, compressed ones or video."""

import math
import time
from collections.abc import Callable
from typing import Any

from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from ctx_priming_ros.adapters.messages import type_name
from ctx_priming_ros.bringup.cameras import transport_topic
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.io import streams
from ctx_priming_ros.io.encodings import FrameDecoder
from ctx_priming_ros.nodes.support.base import PrimingNode, Wanted
from ctx_priming_ros.nodes.support.messages import message_class
from ctx_priming_ros.nodes.support.topics import COMPRESSED, IMAGE

PACKETS = 100  # that may wait to be decoded; a video stream cannot skip any


class CameraInput:
    """It follows the publisher's type. Where frames have piled up, only the newest is passed on."""

    def __init__(self, node: PrimingNode[Any], topic: str, on_frame: Callable[[Frame, Any], None]) -> None:
        self._node, self._on_frame = node, on_frame
        self.name = transport_topic(node.resolve_topic_name(topic), node.options.transport)
        self._topic = topic if node.options.transport == "raw" else self.name
        self._kind: type = CompressedImage if self.name.endswith("/compressed") else Image
        self._decoder = FrameDecoder(node.resolve_topic_name(topic))
        self._stream: streams.StreamDecoder | None = None
        self._missing = ""  # why the publisher's type cannot be read
        self._waiting_since = math.inf  # for a keyframe
        self._fault = -math.inf, ""

    def wanted(self) -> dict[str, Wanted]:
        offered = {p.topic_type for p in self._node.get_publishers_info_by_topic(self._topic)}
        known, self._missing = [kind for kind in (IMAGE, COMPRESSED, *streams.TYPES) if kind in offered], ""
        if known and type_name(self._kind) not in known:
            try:
                self._kind = message_class(known[0])
            except PrimingError as error:
                self._missing = f"{self.name} is {known[0]}, so {error}"
        return {self._topic: Wanted(self._kind, self._on_message, 1 if self._kind is Image else PACKETS)}

    def _on_message(self, message: Any) -> None:
        messages = [message] if self._kind is Image else [message, *self._node.inputs[self._topic].backlog()]
        try:
            newest = self._decode(messages)
        except PrimingError as error:
            self._fault = time.monotonic(), f"{self.name}: {error}"
            raise
        if newest:
            self._on_frame(*newest)

    def _decode(self, messages: list[Any]) -> tuple[Frame, Any] | None:
        if not streams.is_stream(messages[-1]):
            self._waiting_since = math.inf
            return self._decoder.decode(messages[-1]), messages[-1].header
        stream = self._stream = self._stream or streams.StreamDecoder()
        losses, newest = stream.losses, None
        for message in filter(streams.is_stream, messages):
            newest = next(reversed([*stream.decode(message)]), newest)
        self._node.health.drop("lost video packets", stream.losses - losses)
        self._waiting_since = min(self._waiting_since, time.monotonic()) if stream.waiting else math.inf
        if not newest:
            return None
        stamp, frame_id = streams.header_of(newest[1])
        return newest[0], Header(stamp=stamp, frame_id=frame_id)

    def problem(self) -> str:
        """What keeps frames from coming although the camera publishes."""
        if time.monotonic() - self._waiting_since > self._node.options.patience:
            return f"{self.name} waits for a keyframe; {streams.KEYFRAME_CURE}"
        return self._missing

    def why_silent(self) -> str:
        if time.monotonic() - self._fault[0] < self._node.options.patience:
            return self._fault[1]
        source = self._node.inputs.get(self._topic)
        if source and time.monotonic() - source.heard > self._node.options.patience:
            return self._missing or source.why_silent()
        return self.problem() or f"{self.name} gives no frame that can be used"
