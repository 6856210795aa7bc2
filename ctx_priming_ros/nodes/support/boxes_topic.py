"""A topic of detections, in whichever type and pixels its publisher uses."""

from typing import Any

from ctx_priming_ros.adapters import messages
from ctx_priming_ros.adapters.messages.pixels import SizeWatch, to_image
from ctx_priming_ros.bringup.options import given_size
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.nodes.support.base import PrimingNode
from ctx_priming_ros.nodes.support.messages import message_class


class BoxesTopic:
    """It reads the node's `DetectorOptions`."""

    def __init__(self, node: PrimingNode[Any], name: str) -> None:
        self._node, self.name = node, name
        self.kind = message_class(messages.PACKAGES.get(node.options.messages, ""))
        self._missing = ""  # why the publisher's type cannot be read
        self._watch, self._watched = SizeWatch(), self._declared()

    def follow(self) -> type:
        """Take up the publisher's type. The last one stays while there is no publisher."""
        offered = {p.topic_type for p in self._node.get_publishers_info_by_topic(self.name)}
        known, self._missing = [kind for kind in messages.TYPES if kind in offered], ""
        if self._node.options.messages == "auto" and known and messages.type_name(self.kind) not in known:
            try:
                self.kind = message_class(known[0])
            except PrimingError as error:
                self._missing = f"{self._node.resolve_topic_name(self.name)} is {known[0]}, so {error}"
        return self.kind

    def _declared(self) -> tuple[Size, str] | None:
        options = self._node.options
        size = given_size(options.detector_width, options.detector_height)
        return size and (size, options.detector_fit)

    def read(self, message: Any, size: Size) -> Detections:
        """In the pixels of the image, of this size, that the detector was given."""
        found = messages.read(message)
        if (declared := self._declared()) != self._watched:
            self._watch, self._watched = SizeWatch(), declared
        if declared:
            found = to_image(found, size, *declared)
        self._watch.note(found.boxes_xyxy, size)
        return found

    def problem(self) -> str:
        if not (sign := self._watch.sign(declared=bool(self._watched))):
            return self._missing
        return (
            f"on {self._node.resolve_topic_name(self.name)}, {sign}. Set `detector_width`, "
            "`detector_height` and `detector_fit` to the pixels in which the detector answers"
        )
