"""The `likelihood` node: a camera image in, the likelihood maps out."""

import sys
from collections.abc import Mapping
from typing import Any

import cv2
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import String

from ctx_priming_ros.bringup.options import LikelihoodOptions, split_names
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.io.rules_format import fingerprint
from ctx_priming_ros.nodes.support.base import FRAME_INFO, Wanted, spin
from ctx_priming_ros.nodes.support.camera_input import CameraInput
from ctx_priming_ros.nodes.support.messages import image_message
from ctx_priming_ros.nodes.support.ruled import LATCHED, RULES_HASH, RuledNode
from ctx_priming_ros.primer import Primer
from ctx_priming_ros.prior.rule_set import RuleSet


class LikelihoodNode(RuledNode[LikelihoodOptions]):
    def __init__(self) -> None:
        super().__init__("likelihood", LikelihoodOptions)
        self._camera = CameraInput(self, "image", self._on_image)
        self._hash_publisher = self.create_publisher(String, RULES_HASH, LATCHED)

    def adopt(self, options: LikelihoodOptions, rules: RuleSet, changed: set[str]) -> None:
        if changed & {"rules", "backend", "threads"}:
            external = [*split_names(options.external), *rules.external]
            rules.check_sources(external)
            self._primer = Primer(rules, options.backend, options.threads)
            own = [name for name in rules.sources if name not in external]
            # Thickness maps go first, as `focus` does not wait for them; alone they are not worth a pass.
            names = [*sorted(rules.thickness_maps - {*external}), *own] if own else []
            self._topics = {name: f"likelihood/{name}" for name in names}
            cv2.setNumThreads(options.threads)
            self._hash_publisher.publish(String(data=fingerprint(rules)))

    def wanted_outputs(self) -> Mapping[str, type]:
        return {FRAME_INFO: CameraInfo, **dict.fromkeys(self._topics.values(), Image)}

    def wanted_inputs(self) -> Mapping[str, Wanted]:
        needed = self.options.enabled and (self._topics or self.listened_to(FRAME_INFO))
        return self._camera.wanted() if needed else {}

    def idle_reason(self) -> str:
        hears_camera = any(source.count for source in self.inputs.values())
        unheard = not any(map(self.listened_to, self.outputs)) and (hears_camera or not self.inputs)
        return super().idle_reason() or ("nobody listens" if unheard else "")

    def root_problem(self) -> str:
        return super().root_problem() or self._camera.problem()

    def _on_image(self, frame: Frame, header: Any) -> None:
        if self.listened_to(FRAME_INFO):
            info = CameraInfo(header=header, width=frame.size[0], height=frame.size[1])
            self.outputs[FRAME_INFO].publish(info)
        names = [name for name, topic in self._topics.items() if self.listened_to(topic)]
        if self.take_turn(self.options.max_rate):
            for name, values in self._primer.likelihoods(frame, names).items():
                self.outputs[self._topics[name]].publish(image_message(values, header))
            self.done(header)


def main() -> int:
    return spin(LikelihoodNode)


if __name__ == "__main__":
    sys.exit(main())
