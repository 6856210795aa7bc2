"""The way from `focus` to its detector and back: over topics, or to a model inside the node."""

import math
import secrets
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

import cv2
import numpy as np
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from ctx_priming_ros.adapters.models import open_detector
from ctx_priming_ros.adapters.results import hint_level
from ctx_priming_ros.bringup.options import FocusOptions, split_names
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.core.grid import Size, size_of
from ctx_priming_ros.core.names import is_among
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.nodes.support.base import PrimingNode, Wanted
from ctx_priming_ros.nodes.support.boxes_topic import BoxesTopic
from ctx_priming_ros.nodes.support.ledger import Ledger
from ctx_priming_ros.nodes.support.messages import image_message, stamp_of
from ctx_priming_ros.nodes.support.rate_cap import RateCap
from ctx_priming_ros.nodes.support.throttle import Throttle
from ctx_priming_ros.nodes.support.worker import Worker

IMAGE, INFO, ANSWERS = "focus/image", "focus/camera_info", "focus/detections"
LONGEST_TAG = 1_000_000  # nanoseconds

OnAnswer = Callable[[Detections | None], None]


class Link:
    """Each canvas's `on_answer` is called in the order of sending, or never if the answer is lost."""

    def __init__(self, node: PrimingNode[FocusOptions]) -> None:
        self._node, options = node, node.options
        self.answers = BoxesTopic(node, ANSWERS)
        self._ledger: Ledger[OnAnswer] = Ledger()
        self.latency = self._ledger.latency
        self._throttle, self._cap = Throttle(self.latency), RateCap()
        self._tag = 1 + secrets.randbelow(LONGEST_TAG)
        self._unanswered_since, self._cause = math.inf, ""  # what has gone wrong since the last answer
        self._other_class: str | None = None  # one that was seen, for as long as no chosen one has been
        self._found_class = False
        self.canvas: Size | None = None  # a model's fixed input
        self.worker: Worker | None = None  # the one thread that loads and calls the model, as a GPU needs
        if options.model:
            chosen = options.model, options.names, options.classes, options.threads, options.min_score
            self.worker = Worker(node)
            self.model = self.worker.call(partial(open_detector, *chosen))
            self.canvas, self._least_score = self.model.canvas, hint_level(options.min_score)
            node.get_logger().info(repr(self.model))

    def check(self, options: FocusOptions) -> None:
        if self.worker and options.min_score < self._least_score:
            raise PrimingError(f"the model was opened for scores from {self._least_score:g}; start it anew")

    def wanted_outputs(self) -> dict[str, type]:
        return {IMAGE: Image, INFO: CameraInfo}

    def wanted_inputs(self) -> dict[str, Wanted]:
        return {} if self.worker else {ANSWERS: Wanted(self.answers.kind, self._on_message, optional=True)}

    def connected(self) -> bool:
        return bool(self.worker) or self._node.listened_to(IMAGE)

    def ready(self, period: float) -> bool:
        """Whether the detector can use a canvas now, where the next one would come after this period."""
        now, full = time.monotonic(), self.worker and self.worker.pending > 1
        allowed = self._cap.allows(self._node.options.detector_rate, now)
        return allowed and not full and self._throttle.ready(now, period)

    def _shared(self) -> bool:
        """Whether another `focus` may use the same detector. Discovery alone would tell too late."""
        node, resolve = self._node, self._node.resolve_topic_name
        remapped = any(resolve(t) != resolve(t, only_expand=True) for t in (ANSWERS, "detections", "tracks"))
        may_share = remapped or bool(node.options.cameras) or node.count_publishers(resolve(IMAGE)) > 1
        return may_share and not self.worker

    def send(self, canvas: np.ndarray, frame_header: Any, on_answer: OnAnswer) -> None:
        # Only the stamp comes back from every detector, and cameras may share it, so each node adds its tag.
        stamp = self._ledger.free_stamp(stamp_of(frame_header) + self._tag * self._shared())
        now = time.monotonic()
        self._ledger.record(on_answer, now, stamp, size_of(canvas))
        self._throttle.sent(stamp, now)
        self._cap.count(self._node.options.detector_rate, now)
        self._unanswered_since = min(self._unanswered_since, now)
        header = Header(frame_id=frame_header.frame_id)
        header.stamp.sec, header.stamp.nanosec = divmod(stamp, 10**9)
        if self._node.listened_to(INFO):  # its matrix of zeros says that the canvas has no calibration
            info = CameraInfo(header=header, width=canvas.shape[1], height=len(canvas))
            self._node.outputs[INFO].publish(info)
        if self._node.listened_to(IMAGE):
            encoding = self._node.options.encoding
            pixels = cv2.cvtColor(canvas, cv2.COLOR_BGR2RGB) if encoding == "rgb8" else canvas
            self._node.outputs[IMAGE].publish(image_message(pixels, header, encoding))
        if self.worker:
            self.worker.start(partial(self.model, canvas), partial(self._on_result, stamp))

    def skip(self, on_answer: OnAnswer) -> None:
        """A canvas that the detector has no need to see. It still waits for its turn."""
        self._ledger.record(on_answer, time.monotonic())
        self.release()

    def release(self) -> None:
        for on_answer, answer in self._ledger.due(time.monotonic(), self._node.options.patience):
            try:
                on_answer(answer)
            except PrimingError as error:
                self._node.health.fault("bad answer", f"dropping a detector's answer: {error}")

    def _on_message(self, message: Any) -> None:
        stamp = stamp_of(message.header)
        if not (size := self._ledger.size_of(stamp)):
            name = self._node.resolve_topic_name(ANSWERS)
            self._cause = f"{name} answers no frame that was sent; the detector must copy the image's header"
            if not self._shared():
                self._node.health.fault("unknown stamp", self._cause)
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
            self._cause = f"the model failed on a canvas: {error}"
            self._node.health.fault("model failed", self._cause)

    def _take(self, stamp: int, found: Detections) -> None:
        if len(found) and not (np.isfinite(found.boxes_xyxy).all(1) & np.isfinite(found.scores)).any():
            self._cause = "the detector's boxes or scores are all NaN or infinite"  # not a clear view
            self._node.health.fault("bad answer", self._cause)
            return
        now, self._unanswered_since, self._cause = time.monotonic(), math.inf, ""
        if useless := self._ledger.answer(stamp, found, now):
            self._node.health.fault(useless, f"dropping a detector's {useless}")
        self._throttle.answered(stamp, now)
        self.release()

    def stalled(self, patience: float = 0.0) -> str:
        """Why no answers come, if one is overdue by more than this many seconds."""
        if not self.connected():
            return f"no detector listens to {self._node.resolve_topic_name(IMAGE)}"
        if time.monotonic() - self._unanswered_since <= patience + 2 * self.latency.longest:
            return ""
        if self.worker or self._cause:
            return self._cause or "the model does not return"
        return f"the detector does not answer: {self._node.inputs[ANSWERS].why_silent()}"

    def problem(self) -> str:
        if problem := self.answers.problem() or self.stalled(self._node.options.patience):
            return problem
        if self._other_class is not None and not self._found_class:
            wanted = self._node.options.classes
            return (
                f"no detection of class {wanted!r} so far, only such as {self._other_class!r}; set `classes`"
            )
        return ""

    def close(self) -> None:
        if self.worker:
            self.worker.stop()
