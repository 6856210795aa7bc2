"""The `focus` node: gives a detector the packed regions, and maps its answers back."""

import math
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sensor_msgs.msg import Image

from ctx_priming_ros.adapters.messages.vision_msgs import upright_boxes
from ctx_priming_ros.bringup.options import FocusOptions
from ctx_priming_ros.core.boxes import areas, probe
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.focus import packing
from ctx_priming_ros.focus.ledger import Ledger
from ctx_priming_ros.focus.smoothing import Smoother
from ctx_priming_ros.io.encodings import FrameDecoder, read_map
from ctx_priming_ros.nodes.base import STEADY, Wanted, spin
from ctx_priming_ros.nodes.messages import boxes_message, image_message, set_box, stamp_of, vision_msgs
from ctx_priming_ros.nodes.pairing import Pairer
from ctx_priming_ros.nodes.ruled import RuledNode
from ctx_priming_ros.prior.prior import Prior
from ctx_priming_ros.prior.rule_set import RuleSet, prior_name

WAITING_BYTES = 100_000_000  # half a second of 1080p at 30 Hz; used only while priors are that late


@dataclass(eq=False)
class _Arrival:
    header: Any
    frame: Frame | None  # None once it has gone out whole
    time: float


class FocusNode(RuledNode[FocusOptions]):
    pairer: Pairer

    def __init__(self) -> None:
        super().__init__("focus", FocusOptions)
        self._boxes = vision_msgs().Detection2DArray
        self._decoder, self._smoother, self._ledger = FrameDecoder(), Smoother(), Ledger()
        self._newest: _Arrival | None = None
        self._waiting_since = math.inf  # when the first frame came that no prior has answered
        self._sent_until = -math.inf
        self._unanswered_since = math.inf  # the same for the detector
        self._area = 0.0
        self.create_timer(0.25, self._send_if_overdue, clock=STEADY)

    def adopt(self, options: FocusOptions, rules: RuleSet, changed: set[str]) -> None:
        inputs = ["image", prior_name(rules.target_name(options.target))]
        self.pairer = Pairer(inputs, options.queue, max_bytes=WAITING_BYTES)
        width, height = options.canvas_width, options.canvas_height
        self._canvas = (width or height, height or width) if width or height else None

    def wanted_outputs(self) -> Mapping[str, type]:
        return {"regions": self._boxes, "focus/image": Image, "detections": self._boxes}

    def wanted_inputs(self) -> Mapping[str, Wanted]:
        return {
            **self.camera(self.options.transport, self._on_image),
            self.prior_topic: Wanted(Image, self._on_prior),
            "focus/detections": Wanted(self._boxes, self._on_detections, optional=True),
        }

    def _on_image(self, message: Any) -> None:
        self._newest = _Arrival(message.header, self._decoder.decode(message), time.monotonic())
        self._waiting_since = min(self._waiting_since, self._newest.time)
        self._pair("image", message.header, self._newest, len(message.data))
        self._send_if_overdue()

    def _on_prior(self, message: Image) -> None:
        self._pair(self.prior_topic, message.header, read_map(message))

    def _pair(self, topic: str, header: Any, item: Any, size: int = 0) -> None:
        if not self.options.enabled or not (paired := self.pairer.add(topic, stamp_of(header), item, size)):
            return
        arrival = paired["image"]
        if time.monotonic() - arrival.time <= self.options.prior_timeout:
            self._waiting_since = math.inf if self._newest in (None, arrival) else self._newest.time
        self._send(arrival, paired[self.prior_topic])

    def _overdue(self) -> bool:
        return time.monotonic() - self._waiting_since > self.options.prior_timeout

    def _send_if_overdue(self) -> None:
        if self._newest and (self._overdue() or not self.options.enabled):
            self._guarded(next(iter(self.inputs)), lambda arrival: self._send(arrival, None), self._newest)

    def _send(self, arrival: _Arrival, values: np.ndarray | None) -> None:
        frame, header, options = arrival.frame, arrival.header, self.options
        arrival.frame = None
        if not frame or arrival.time < self._sent_until or not self.take_turn(options.max_rate):
            return
        self._sent_until, stamp = arrival.time, stamp_of(header)
        prior, regions, scores = None, np.array([[0, 0, *frame.size]]), np.ones(1)
        if values is not None:
            prior = Prior(
                self._smoother.update(values, stamp / 1e9, options.smoothing), frame.size, self.target
            )
            regions = prior.regions(options.recall, options.budget)
            scores = probe(prior.map, regions, frame.size).max(1)
        self._area = areas(regions).sum() / np.prod(frame.size)
        self.outputs["regions"].publish(boxes_message(regions, scores, self.target.label, header))
        self.done(header)

        # Answers to frames of one stamp cannot be told apart, so such frames all go out whole.
        latest = self._ledger.latest()
        ambiguous = stamp == 0 or (latest and latest[0] == stamp and latest[1].whole)
        if ambiguous or self._ledger.whole_is_due(arrival.time, options.full_frame_interval):
            prior = None
        if prior and not len(regions):
            self.outputs["detections"].publish(self._boxes(header=header))
        elif self.listened_to("focus/image"):
            layout = (
                prior.layout(regions, self._canvas, options.thickness)
                if prior
                else packing.whole(frame.size, self._canvas)
            )
            pixels = layout.render(frame.bgr(frame.size))
            del frame  # publishing makes several copies, so each one held raises the peak of memory
            picture = image_message(pixels, header)
            del pixels
            self.outputs["focus/image"].publish(picture)
            self._ledger.record(stamp, layout, header, not prior, arrival.time)
            self._unanswered_since = min(self._unanswered_since, arrival.time)

    def _on_detections(self, message: Any) -> None:
        if not (sent := self._ledger.answer(stamp_of(message.header))):
            name = self.inputs["focus/detections"].name
            self.health.fault(
                "unknown stamp",
                f"{name} answers no frame that was sent; the detector must copy the image's header",
            )
            return
        self._unanswered_since = math.inf
        upright = upright_boxes(message.detections)
        boxes, kept = sent.layout.to_camera(upright)
        self.health.drop("box off the regions", len(upright) - len(kept))
        answer = self._boxes(header=sent.header, detections=[message.detections[index] for index in kept])
        for detection, before, after in zip(answer.detections, upright[kept], boxes, strict=True):
            box, zoom = detection.bbox, (after[2:] - after[:2]) / (before[2:] - before[:2])
            turned = box.center.theta, float(box.size_x * zoom.min()), float(box.size_y * zoom.min())
            set_box(box, after)
            if turned[0] and math.isclose(*zoom, rel_tol=0.03):  # its tile did not cut it, so it stays turned
                box.center.theta, box.size_x, box.size_y = turned
            detection.header = sent.header
        self.outputs["detections"].publish(answer)

    def other_problem(self) -> str:
        since = time.monotonic() - self.options.patience
        if self._overdue() and self._waiting_since < since:
            cause = (
                self.silent_input(since) or self.stamp_mismatch() or "the prior comes after `prior_timeout`"
            )
            return f"sending whole frames: {cause}"
        if self.health.last_fault[0] > since:
            return self.health.last_fault[1]
        if (latest := self._ledger.latest()) and latest[0] == 0:
            return "sending whole frames: the camera stamps them 0, so no answer could be told from another"
        if not self.listened_to("focus/image") and not self.listened_to("regions"):
            return f"no detector listens to {self.resolve_topic_name('focus/image')}"
        if self._unanswered_since < since:
            return f"the detector does not answer: {self.inputs['focus/detections'].why_silent()}"
        return super().other_problem()

    def details(self) -> dict[str, str]:
        return super().details() | {"area kept": f"{self._area:.3f}"}


def main() -> int:
    return spin(FocusNode)


if __name__ == "__main__":
    sys.exit(main())
