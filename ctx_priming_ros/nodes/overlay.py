"""The `overlay` node: draws each camera's prior, tiles and detections, only while someone listens."""

import math
import sys
import time
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import Image

from ctx_priming_ros.adapters import messages
from ctx_priming_ros.bringup.cameras import CameraTopic, camera_topics
from ctx_priming_ros.bringup.options import OverlayOptions
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.io import drawing
from ctx_priming_ros.io.encodings import read_map
from ctx_priming_ros.nodes.support.base import Wanted, spin
from ctx_priming_ros.nodes.support.boxes_topic import BoxesTopic
from ctx_priming_ros.nodes.support.camera_input import CameraInput
from ctx_priming_ros.nodes.support.messages import image_message, installed_types, message_class, stamp_of
from ctx_priming_ros.nodes.support.pairing import Pairer
from ctx_priming_ros.nodes.support.ruled import RuledNode
from ctx_priming_ros.nodes.support.status import LIVE_PRIOR, STATUS, Status
from ctx_priming_ros.prior.prior import Prior
from ctx_priming_ros.prior.rule_set import RuleSet, prior_name
from ctx_priming_ros.settings import LIVE

OPTIONAL = ("regions", "detections", STATUS)
WAITING_BYTES = 100_000_000  # two seconds of pictures at 30 Hz; used only behind a detector that slow


class Painter:
    """One camera's overlay."""

    def __init__(self, node: "OverlayNode", camera: CameraTopic) -> None:
        self._node, self._image, self.prefix = node, camera.topic, camera.prefix
        self.topic, self.legend = f"{camera.prefix}overlay", ""
        self._camera = CameraInput(node, camera.topic, self._on_image)
        self._detections = BoxesTopic(node, f"{camera.prefix}detections") if installed_types() else None
        self._camera_stamps: dict[int, None] = {}

    def pair(self, queue: int, needed: list[str], optional: list[str]) -> Pairer:
        topics = [self.prefix + name for name in [*needed, *optional]]
        self._pairer = Pairer([self._image, *topics], queue, max_bytes=WAITING_BYTES)
        self._matched = dict.fromkeys(topics[len(needed) :], -math.inf)  # when each last spoke of our frames
        return self._pairer

    def wanted_inputs(self) -> Mapping[str, Wanted]:
        parts: dict[str, tuple[type, Any]] = {self._node.prior_topic: (Image, read_map)}
        if self._detections:
            parts["regions"] = message_class(), messages.read
            parts["detections"] = self._detections.follow(), lambda message: message
            parts[STATUS] = DiagnosticArray, Status.of
        inputs = self._camera.wanted()
        for name, (kind, read) in parts.items():
            topic = self.prefix + name
            inputs[topic] = Wanted(kind, partial(self._on_part, topic, read), optional=topic in self._matched)
        return inputs

    def problem(self) -> str:
        return self._camera.problem() or (self._detections.problem() if self._detections else "")

    def _on_image(self, frame: Frame, header: Any) -> None:
        backdrop, recent = drawing.backdrop(frame), list(self._camera_stamps)[-self._node.options.queue :]
        self._camera_stamps = dict.fromkeys([*recent, stamp_of(header)])
        self._add(self._image, header, (header, backdrop, frame.size), backdrop.nbytes)

    def _on_part(self, topic: str, read: Any, message: Any) -> None:
        if topic in self._matched and stamp_of(message.header) in self._camera_stamps:
            self._matched[topic] = time.monotonic()
        self._add(topic, message.header, read(message))

    def _add(self, topic: str, header: Any, item: Any, size: int = 0) -> None:
        # Boxes belong on their own frame, so a frame waits for them while they keep coming.
        node = self._node
        quiet = [t for t, at in self._matched.items() if time.monotonic() - at > node.options.patience]
        paired = self._pairer.add(topic, stamp_of(header), item, size, quiet)
        if paired and node.take_turn(node.options.max_rate, self._image):
            header, backdrop, frame_size = paired.pop(self._image)
            parts = {topic.removeprefix(self.prefix): part for topic, part in paired.items()}
            node.outputs[self.topic].publish(image_message(self._draw(backdrop, frame_size, parts), header))
            node.done(header)

    def _draw(self, backdrop: np.ndarray, size: Size, parts: Mapping[str, Any]) -> np.ndarray:
        node = self._node
        prior, status = parts.get(node.prior_topic), parts.get(STATUS)
        picture = (
            backdrop.copy() if prior is None else drawing.draw_prior(backdrop, prior, node.options.opacity)
        )
        live, drawn = node.options.rules == LIVE, []
        if prior is not None:
            drawn.append(f"tint: {LIVE if live else node.target.label} prior")
        if "regions" in parts:
            drawing.draw_boxes(picture, parts["regions"].boxes_xyxy, size, drawing.REGION_BGR, thickness=1)
            drawn.append("white: tiles" + (f" for {status.targets}" if status and not live else ""))
        elif prior is not None and not live:
            drawing.draw_boxes(picture, Prior(prior, size, node.target).regions(), size, drawing.REGION_BGR)
            drawn.append("white: its regions")
        if "detections" in parts:
            drawing.draw_detections(picture, self._read(parts["detections"], size, status), size)
            drawn.append("green: fresh; blue: carried" if status else "green: detections")
        self.legend = "; ".join(drawn)
        notes = [(self.legend, drawing.REGION_BGR)]
        if status:
            notes += [(status.warning, drawing.WARNING_BGR), (status.audit, drawing.REGION_BGR)]
        drawing.draw_legend(picture, notes)
        return picture

    def _read(self, message: Any, size: Size, status: Status | None) -> Detections:
        if self._detections and not self._node.get_publishers_info_by_topic(self.prefix + STATUS):
            return self._detections.read(message, size)
        found = messages.read(message)  # focus has put them in the camera's pixels
        known = status and len(status.ages) == len(found)
        return found.replace(ages=np.array([*status.ages.values()])) if status and known else found


class OverlayNode(RuledNode[OverlayOptions]):
    def __init__(self) -> None:
        super().__init__("overlay", OverlayOptions)
        cameras = camera_topics(self.options.cameras, namespace=self.get_namespace())
        self._painters = [Painter(self, camera) for camera in cameras]

    def configure(self, options: OverlayOptions, changed: set[str]) -> None:
        if options.rules != LIVE:
            super().configure(options, changed)
            return
        self.prior_topic, self.rules_hash = LIVE_PRIOR, ""
        self.pairers = [
            painter.pair(options.queue, [], [LIVE_PRIOR, *OPTIONAL]) for painter in self._painters
        ]

    def adopt(self, options: OverlayOptions, rules: RuleSet, changed: set[str]) -> None:
        needed = [prior_name(rules.target_name(options.target))]
        self.pairers = [painter.pair(options.queue, needed, [*OPTIONAL]) for painter in self._painters]

    def _watched(self) -> list[Painter]:
        return [painter for painter in self._painters if self.listened_to(painter.topic)]

    def wanted_outputs(self) -> Mapping[str, type]:
        return {painter.topic: Image for painter in self._painters}

    def wanted_inputs(self) -> Mapping[str, Wanted]:
        painters = [] if self.idle_reason() else self._watched()
        return {topic: wanted for painter in painters for topic, wanted in painter.wanted_inputs().items()}

    def idle_reason(self) -> str:
        return super().idle_reason() or ("" if self._watched() else "nobody listens")

    def other_problem(self) -> str:
        return next(filter(None, (painter.problem() for painter in self._watched())), "")

    def details(self) -> dict[str, str]:
        return super().details() | {f"{painter.prefix}draws": painter.legend for painter in self._painters}


def main() -> int:
    return spin(OverlayNode)


if __name__ == "__main__":
    sys.exit(main())
