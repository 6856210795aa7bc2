"""The way from `focus` to its detector and back: over topics, or to a model inside the node."""

import math
import statistics
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, NamedTuple

import cv2
import numpy as np
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from ctx_priming_ros.adapters.models import load_model
from ctx_priming_ros.bringup.options import FocusOptions, split_names
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.core.grid import Size, size_of
from ctx_priming_ros.core.names import is_among
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.nodes.support.base import PrimingNode, Wanted
from ctx_priming_ros.nodes.support.boxes_topic import BoxesTopic
from ctx_priming_ros.nodes.support.ledger import Ledger
from ctx_priming_ros.nodes.support.messages import image_message, stamp_of
from ctx_priming_ros.nodes.support.throttle import Throttle
from ctx_priming_ros.nodes.support.worker import Worker

IMAGE, INFO, ANSWERS = "focus/image", "focus/camera_info", "focus/detections"


class Look(NamedTuple):
    header: Any  # the camera's
    resolve: Callable[[Detections | None], Detections]


class Link:
    def __init__(self, node: PrimingNode[FocusOptions], publish: Callable[[Detections, Any], None]) -> None:
        """`publish` gets each frame's detections and header, in the camera's order."""
        self._node, self._publish, options = node, publish, node.options
        self.answers = BoxesTopic(node, ANSWERS)
        self._ledger: Ledger[Look] = Ledger()
        self._throttle = Throttle()
        self._unanswered_since = math.inf
        self._other_class: str | None = None  # one that was seen, for as long as no chosen one has been
        self._found_class = False
        self.canvas: Size | None = None  # a model's fixed input
        self._worker: Worker | None = None
        if options.model:
            self._model = load_model(options.model, options.names, options.classes, options.threads)
            node.get_logger().info(repr(self._model))
            self.canvas, self._worker = self._model.canvas, Worker(node)

    def wanted_outputs(self) -> dict[str, type]:
        return {IMAGE: Image, INFO: CameraInfo}

    def wanted_inputs(self) -> dict[str, Wanted]:
        return {} if self._worker else {ANSWERS: Wanted(self.answers.kind, self._on_message, optional=True)}

    def connected(self) -> bool:
        return bool(self._worker) or self._node.listened_to(IMAGE)

    def ready(self, period: float) -> bool:
        """Whether the detector can use a canvas now, from a camera with this period."""
        full = self._worker and self._worker.pending > 1
        return not full and self._throttle.ready(time.monotonic(), period)

    def send(self, look: Look, canvas: np.ndarray) -> None:
        stamp, now = self._ledger.free_stamp(stamp_of(look.header)), time.monotonic()
        self._ledger.record(look, now, stamp, size_of(canvas))
        self._throttle.sent(stamp, now)
        self._unanswered_since = min(self._unanswered_since, now)
        if self._worker:
            self._worker.start(partial(self._model, canvas), partial(self._on_result, stamp))
        header = Header(frame_id=look.header.frame_id)
        header.stamp.sec, header.stamp.nanosec = divmod(stamp, 10**9)
        if self._node.listened_to(INFO):  # its matrix of zeros says that the canvas has no calibration
            self._node.outputs[INFO].publish(
                CameraInfo(header=header, width=canvas.shape[1], height=len(canvas))
            )
        if self._node.listened_to(IMAGE):
            encoding = self._node.options.encoding
            pixels = cv2.cvtColor(canvas, cv2.COLOR_BGR2RGB) if encoding == "rgb8" else canvas
            self._node.outputs[IMAGE].publish(image_message(pixels, header, encoding))

    def skip(self, look: Look) -> None:
        """A frame that the detector has no need to see. It still waits for its turn."""
        self._ledger.record(look, time.monotonic())
        self.release()

    def release(self) -> None:
        for look, answer in self._ledger.due(time.monotonic(), self._node.options.patience):
            self._publish(look.resolve(answer), look.header)

    def _on_message(self, message: Any) -> None:
        stamp = stamp_of(message.header)
        if not (size := self._ledger.size_of(stamp)):
            name = self._node.resolve_topic_name(ANSWERS)
            self._node.health.fault(
                "unknown stamp",
                f"{name} answers no frame that was sent; the detector must copy the image's header",
            )
            return
        found = self.answers.read(message, size)
        if classes := split_names(self._node.options.classes):
            self._other_class = str(found.classes[0]) if len(found) else self._other_class
            found = found[np.array([is_among(label, classes) for label in found.classes], bool)]
            self._found_class |= bool(len(found))
        self._take(stamp, found)

    def _on_result(self, stamp: int, result: "Future[Detections]") -> None:
        try:
            self._take(stamp, result.result())
        except (PrimingError, cv2.error) as error:
            self._node.health.fault("model failed", f"the model failed on a canvas: {error}")

    def _take(self, stamp: int, found: Detections) -> None:
        now, self._unanswered_since = time.monotonic(), math.inf
        self._throttle.answered(stamp, now)
        if useless := self._ledger.answer(stamp, found, now):
            self._node.health.fault(useless, f"dropping a detector's {useless}")
        self.release()

    def problem(self) -> str:
        patience = self._node.options.patience + 2 * max(self._ledger.latencies, default=0)
        if problem := self.answers.problem():
            return problem
        if time.monotonic() - self._unanswered_since > patience and not self._worker:
            return f"the detector does not answer: {self._node.inputs[ANSWERS].why_silent()}"
        if self._other_class is not None and not self._found_class:
            wanted = self._node.options.classes
            return (
                f"no detection of class {wanted!r} so far, only such as {self._other_class!r}; set `classes`"
            )
        return ""

    @property
    def latency(self) -> float:
        """The usual seconds until an answer; infinite while none is to be expected."""
        known = self._ledger.latencies and self.connected()
        return statistics.median(self._ledger.latencies) if known else math.inf

    def close(self) -> None:
        if self._worker:
            self._worker.stop()
