"""The `context` node: a detector's boxes, or one class of a mask, as a likelihood map."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from sensor_msgs.msg import Image

from ctx_priming_ros.bringup.options import ContextOptions, split_names
from ctx_priming_ros.core.boxes import boxes_to_likelihood
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.core.grid import fit, resample, size_of, to_bytes
from ctx_priming_ros.core.names import is_among
from ctx_priming_ros.io.encodings import read_levels
from ctx_priming_ros.nodes.support.base import PrimingNode, Wanted, spin
from ctx_priming_ros.nodes.support.boxes_topic import BoxesTopic
from ctx_priming_ros.nodes.support.messages import image_message, stamp_of
from ctx_priming_ros.nodes.support.sizes import FrameSizes
from ctx_priming_ros.prior.rule_set import NAME

CELLS = 320  # on the longer side: a multiple of both grids that the trainer uses


class ContextNode(PrimingNode[ContextOptions]):
    def __init__(self) -> None:
        super().__init__("context", ContextOptions)
        if not NAME.fullmatch(self.options.likelihood):
            raise PrimingError(
                f"likelihood must be a name of a-z, digits and _, not {self.options.likelihood!r}"
            )
        self._topic = f"likelihood/{self.options.likelihood}"
        self._sizes = FrameSizes()
        if self.options.input == "boxes":
            self._boxes = BoxesTopic(self, "context/boxes")

    def wanted_outputs(self) -> Mapping[str, type]:
        return {self._topic: Image}

    def wanted_inputs(self) -> Mapping[str, Wanted]:
        if not self.options.enabled:
            return {}
        if self.options.input == "mask":
            return {"context/mask": Wanted(Image, self._on_mask, 1)}
        return {self._boxes.name: Wanted(self._boxes.follow(), self._on_boxes), **self._sizes.input()}

    def _on_boxes(self, message: Any) -> None:
        if not (size := self._sizes.at(stamp_of(message.header))):
            self.health.drop("frame size unknown")
            return
        found, classes = self._boxes.read(message, size), split_names(self.options.classes)
        chosen = np.array([is_among(label, classes) for label in found.classes], bool)
        boxes = found.boxes_xyxy[chosen & (found.scores >= self.options.min_score)]
        # A box counts in full, as the labelled boxes that the trainer learned from did.
        self._publish(
            to_bytes(boxes_to_likelihood(boxes, np.ones(len(boxes)), size, fit(size, CELLS))), message.header
        )

    def _on_mask(self, message: Image) -> None:
        levels, value = read_levels(message), self.options.mask_value
        mask = (levels > 0 if value < 0 else levels == value).view(np.uint8) * np.uint8(255)
        self._publish(resample(mask, fit(size_of(mask), min(CELLS, max(mask.shape)))), message.header)

    def _publish(self, likelihood: np.ndarray, header: Any) -> None:
        self.outputs[self._topic].publish(image_message(likelihood, header))
        self.done(header)

    def other_problem(self) -> str:
        return self._boxes.problem() if self.options.input == "boxes" else ""


def main() -> int:
    return spin(ContextNode)


if __name__ == "__main__":
    sys.exit(main())
