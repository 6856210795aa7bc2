"""The `overlay` node: draws the prior, tiles and detections, only while someone listens."""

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
from ctx_priming_ros.bringup.options import OverlayOptions
from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.io import drawing
from ctx_priming_ros.io.encodings import FrameDecoder, read_map
from ctx_priming_ros.nodes.support.base import Wanted, spin
from ctx_priming_ros.nodes.support.boxes_topic import BoxesTopic
from ctx_priming_ros.nodes.support.messages import image_message, installed_types, message_class, stamp_of
from ctx_priming_ros.nodes.support.pairing import Pairer
from ctx_priming_ros.nodes.support.ruled import RuledNode
from ctx_priming_ros.nodes.support.status import LIVE_PRIOR, STATUS, Status
from ctx_priming_ros.prior.prior import Prior
from ctx_priming_ros.prior.rule_set import RuleSet, prior_name
from ctx_priming_ros.settings import LIVE

OPTIONAL = ("regions", "detections", STATUS)
WAITING_BYTES = 100_000_000  # two seconds of pictures at 30 Hz; used only behind a detector that slow


class OverlayNode(RuledNode[OverlayOptions]):
    pairer: Pairer

    def __init__(self) -> None:
        super().__init__("overlay", OverlayOptions)
        self._decoder = FrameDecoder(self.resolve_topic_name("image"))
        self._detections = BoxesTopic(self, "detections") if installed_types() else None
        self._camera_stamps: dict[int, None] = {}
        self._legend = ""

    def configure(self, options: OverlayOptions, changed: set[str]) -> None:
        if options.rules != LIVE:
            super().configure(options, changed)
            return
        self.prior_topic, self.rules_hash = LIVE_PRIOR, ""
        self._pair(options, [], [LIVE_PRIOR, *OPTIONAL])

    def adopt(self, options: OverlayOptions, rules: RuleSet, changed: set[str]) -> None:
        self._pair(options, [prior_name(rules.target_name(options.target))], [*OPTIONAL])

    def _pair(self, options: OverlayOptions, needed: list[str], optional: list[str]) -> None:
        self.pairer = Pairer(["image", *needed, *optional], options.queue, max_bytes=WAITING_BYTES)
        self._matched = dict.fromkeys(optional, -math.inf)  # when each last spoke of one of our frames

    def wanted_outputs(self) -> Mapping[str, type]:
        return {"overlay": Image}

    def wanted_inputs(self) -> Mapping[str, Wanted]:
        if self.idle_reason():
            return {}
        parts: dict[str, tuple[type, Any]] = {self.prior_topic: (Image, read_map)}
        if self._detections:
            parts["regions"] = message_class(), messages.read
            parts["detections"] = self._detections.follow(), lambda message: message
            parts[STATUS] = DiagnosticArray, Status.of
        return self.camera(self.options.transport, self._on_image) | {
            topic: Wanted(kind, partial(self._on_part, topic, read), optional=topic in self._matched)
            for topic, (kind, read) in parts.items()
        }

    def idle_reason(self) -> str:
        return super().idle_reason() or ("" if self.listened_to("overlay") else "nobody listens")

    def other_problem(self) -> str:
        return self._detections.problem() if self._detections else ""

    def details(self) -> dict[str, str]:
        return super().details() | {"draws": self._legend}

    def _on_image(self, message: Any) -> None:
        frame = self._decoder.decode(message)
        backdrop = drawing.backdrop(frame)
        self._camera_stamps = dict.fromkeys(
            [*list(self._camera_stamps)[-self.options.queue :], stamp_of(message.header)]
        )
        self._add("image", message.header, (message.header, backdrop, frame.size), backdrop.nbytes)

    def _on_part(self, topic: str, read: Any, message: Any) -> None:
        if topic in self._matched and stamp_of(message.header) in self._camera_stamps:
            self._matched[topic] = time.monotonic()
        self._add(topic, message.header, read(message))

    def _add(self, topic: str, header: Any, item: Any, size: int = 0) -> None:
        # Boxes belong on their own frame, so a frame waits for them while they keep coming.
        quiet = [t for t, at in self._matched.items() if time.monotonic() - at > self.options.patience]
        paired = self.pairer.add(topic, stamp_of(header), item, size, quiet)
        if paired and self.take_turn(self.options.max_rate):
            header, backdrop, frame_size = paired["image"]
            self.outputs["overlay"].publish(image_message(self._draw(backdrop, frame_size, paired), header))
            self.done(header)

    def _draw(self, backdrop: np.ndarray, size: Size, paired: Mapping[str, Any]) -> np.ndarray:
        prior, status = paired.get(self.prior_topic), paired.get(STATUS)
        picture = (
            backdrop.copy() if prior is None else drawing.draw_prior(backdrop, prior, self.options.opacity)
        )
        live, drawn = self.options.rules == LIVE, []
        if prior is not None:
            drawn.append(f"tint: {LIVE if live else self.target.label} prior")
        if "regions" in paired:
            drawing.draw_boxes(picture, paired["regions"].boxes_xyxy, size, drawing.REGION_BGR, thickness=1)
            drawn.append("white: tiles" + (f" for {status.targets}" if status and not live else ""))
        elif prior is not None and not live:
            drawing.draw_boxes(picture, Prior(prior, size, self.target).regions(), size, drawing.REGION_BGR)
            drawn.append("white: its regions")
        if "detections" in paired:
            drawing.draw_detections(picture, self._read(paired["detections"], size, status), size)
            drawn.append("green: fresh; blue: carried" if status else "green: detections")
        self._legend = "; ".join(drawn)
        notes = [(self._legend, drawing.REGION_BGR)]
        if status:
            notes += [(status.warning, drawing.WARNING_BGR), (status.audit, drawing.REGION_BGR)]
        drawing.draw_legend(picture, notes)
        return picture

    def _read(self, message: Any, size: Size, status: Status | None) -> Detections:
        if self._detections and not self.count_publishers(STATUS):
            return self._detections.read(message, size)
        found = messages.read(message)  # focus has put them in the camera's pixels
        known = status and len(status.ages) == len(found)
        return found.replace(ages=np.array([*status.ages.values()])) if status and known else found


def main() -> int:
    return spin(OverlayNode)


if __name__ == "__main__":
    sys.exit(main())
