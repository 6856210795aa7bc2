"""The `overlay` node: draws the prior, regions and detections, only while someone listens."""

import sys
import time
from collections.abc import Mapping
from functools import partial
from importlib.util import find_spec
from typing import Any

from sensor_msgs.msg import Image

from ctx_priming_ros.adapters.messages.vision_msgs import best_guess, upright_boxes
from ctx_priming_ros.bringup.options import OverlayOptions
from ctx_priming_ros.io import drawing
from ctx_priming_ros.io.encodings import FrameDecoder, read_map
from ctx_priming_ros.nodes.base import Wanted, spin
from ctx_priming_ros.nodes.messages import image_message, stamp_of, vision_msgs
from ctx_priming_ros.nodes.pairing import Pairer
from ctx_priming_ros.nodes.ruled import RuledNode
from ctx_priming_ros.prior.prior import Prior
from ctx_priming_ros.prior.rule_set import RuleSet, prior_name

BOX_TOPICS = ("regions", "detections") if find_spec("vision_msgs") else ()


class OverlayNode(RuledNode[OverlayOptions]):
    pairer: Pairer

    def __init__(self) -> None:
        super().__init__("overlay", OverlayOptions)
        self._decoder = FrameDecoder()
        self._camera_stamps: dict[int, None] = {}
        self._matched = dict.fromkeys(BOX_TOPICS, -float("inf"))  # when each last spoke of one of our frames

    def adopt(self, options: OverlayOptions, rules: RuleSet, changed: set[str]) -> None:
        self.pairer = Pairer(
            ["image", prior_name(rules.target_name(options.target)), *BOX_TOPICS], options.queue
        )

    def wanted_outputs(self) -> Mapping[str, type]:
        return {"overlay": Image}

    def wanted_inputs(self) -> Mapping[str, Wanted]:
        if self.idle_reason():
            return {}
        return {
            **self.camera(self.options.transport, self._on_image),
            self.prior_topic: Wanted(Image, lambda m: self._add(self.prior_topic, m.header, read_map(m))),
            **{
                t: Wanted(vision_msgs().Detection2DArray, partial(self._on_boxes, t), optional=True)
                for t in BOX_TOPICS
            },
        }

    def idle_reason(self) -> str:
        return super().idle_reason() or ("" if self.listened_to("overlay") else "nobody listens")

    def _on_image(self, message: Any) -> None:
        frame = self._decoder.decode(message)
        backdrop = drawing.backdrop(frame)
        self._camera_stamps = dict.fromkeys(
            [*list(self._camera_stamps)[-self.options.queue :], stamp_of(message.header)]
        )
        self._add("image", message.header, (message.header, backdrop, frame.size), backdrop.nbytes)

    def _on_boxes(self, topic: str, message: Any) -> None:
        if stamp_of(message.header) in self._camera_stamps:
            self._matched[topic] = time.monotonic()
        self._add(topic, message.header, message.detections)

    def _add(self, topic: str, header: Any, item: Any, size: int = 0) -> None:
        # Boxes belong on their own frame, so a frame waits for them while they keep coming.
        quiet = [
            t
            for t, matched in self._matched.items()
            if time.monotonic() - matched > self.options.patience / 2
        ]
        paired = self.pairer.add(topic, stamp_of(header), item, size, quiet)
        if not paired or not self.take_turn(self.options.max_rate):
            return
        header, backdrop, frame_size = paired["image"]
        prior = Prior(paired[self.prior_topic], frame_size, self.target)
        picture = drawing.draw_prior(backdrop, prior.map, self.options.opacity)
        regions = upright_boxes(paired["regions"]) if "regions" in paired else prior.regions()
        drawing.draw_boxes(picture, regions, frame_size, drawing.REGION_BGR)
        detections = paired.get("detections", [])
        captions = [f"{label[:30]} {score:.2f}" for label, score in map(best_guess, detections)]
        drawing.draw_boxes(picture, upright_boxes(detections), frame_size, drawing.DETECTION_BGR, captions)
        self.outputs["overlay"].publish(image_message(picture, header))
        self.done(header)


def main() -> int:
    return spin(OverlayNode)


if __name__ == "__main__":
    sys.exit(main())
