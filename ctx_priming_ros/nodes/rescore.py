"""The `rescore` node: raises and lowers a detector's scores by the prior."""

import math
import sys
import time
from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np
from sensor_msgs.msg import Image

from ctx_priming_ros.adapters.messages import adapter_of
from ctx_priming_ros.bringup.options import RescoreOptions, split_names
from ctx_priming_ros.core.grid import fit, resample, size_of
from ctx_priming_ros.core.names import is_among
from ctx_priming_ros.io.encodings import read_map
from ctx_priming_ros.nodes.support.base import STEADY, Wanted, spin
from ctx_priming_ros.nodes.support.boxes_topic import BoxesTopic
from ctx_priming_ros.nodes.support.messages import stamp_of
from ctx_priming_ros.nodes.support.ruled import RuledNode
from ctx_priming_ros.nodes.support.sizes import REMEMBERED, FrameSizes

MOST_WAITING = 100
DISTRUST = 10  # priors with stamps of their own, after two that shared one, before stamps count again


class RescoreNode(RuledNode[RescoreOptions]):
    def __init__(self) -> None:
        super().__init__("rescore", RescoreOptions)
        self._boxes = BoxesTopic(self, "detections_raw")
        self._sizes = FrameSizes()
        self._priors: deque[tuple[int, np.ndarray]] = deque(maxlen=REMEMBERED)  # newest first
        self._waiting: deque[tuple[float, Any]] = deque()
        self._without_prior = False
        self._distrust = 0
        self._bad_stamps = ""
        self._other_class: str | None = None  # one that was seen, for as long as no chosen one has been
        self._found_class = False
        self._timer = self.create_timer(0.02, self._release, clock=STEADY)

    def wanted_outputs(self) -> Mapping[str, type]:
        return {"detections": self._boxes.follow()}

    def wanted_inputs(self) -> Mapping[str, Wanted]:
        return {
            self._boxes.name: Wanted(self._boxes.kind, self._on_detections),
            self.prior_topic: Wanted(Image, self._on_prior),
            **self._sizes.input(),
        }

    def _on_prior(self, message: Image) -> None:
        prior = read_map(message)
        stamp, prior = stamp_of(message.header), resample(prior, fit(size_of(prior), self.rules.grid))
        shared = (
            self._priors and self._priors[0][0] == stamp and not np.array_equal(self._priors[0][1], prior)
        )
        self._distrust = DISTRUST if shared else max(self._distrust - 1, 0)
        self._priors.appendleft((stamp, prior))
        self._release()

    def _on_detections(self, message: Any) -> None:
        self._waiting.append((time.monotonic(), message))
        self._timer.reset()
        self._release()

    def _release(self) -> None:
        """Publish, in order, the detections whose prior has come or will not come."""
        now, options = time.monotonic(), self.options
        while self._waiting:
            alive = not self._without_prior or now - self.inputs[self.prior_topic].heard < options.patience
            arrived, message = self._waiting[0]
            stamp = stamp_of(message.header)
            self._bad_stamps = self._why_stamps_fail(stamp)
            gaps = [] if self._bad_stamps else [abs(seen - stamp) for seen, _ in self._priors]
            gap, size = min(gaps, default=math.inf), self._sizes.at(stamp)
            may_come = (gap or not size) and now - arrived < options.prior_timeout and alive
            may_come = may_come and not self._bad_stamps
            skipped = gap <= options.tolerance * 1e9 and self._priors[0][0] > stamp
            if options.enabled and may_come and not skipped and len(self._waiting) <= MOST_WAITING:
                return
            self._waiting.popleft()
            self._without_prior = not size or gap > options.tolerance * 1e9
            if options.enabled and size and not self._without_prior:
                self._rescore(message, self._priors[gaps.index(int(gap))][1], size)
            elif options.enabled:
                self.health.drop("no prior, passed through")
            if isinstance(message, self._boxes.kind):  # or else the detector was replaced meanwhile
                self.outputs["detections"].publish(message)
            self.done(message.header)
        self._timer.cancel()

    def _why_stamps_fail(self, stamp: int) -> str:
        if stamp == 0:
            return "they are stamped 0, which names no frame; the camera and the detector must stamp"
        return "the camera gives several frames one stamp" if self._distrust else ""

    def _rescore(self, message: Any, prior: np.ndarray, size: tuple[int, int]) -> None:
        classes = split_names(self.options.classes) or [self.target.label]
        rows = adapter_of(message).guesses(message)
        guesses = [(index, label, guess) for index, row in enumerate(rows) for label, guess in row]
        chosen = [(index, guess) for index, label, guess in guesses if is_among(label, classes)]
        self._found_class |= bool(chosen)
        self._other_class = guesses[0][1] if guesses else self._other_class
        boxes = self._boxes.read(message, size).boxes_xyxy[[index for index, _ in chosen]]
        weight = self.options.weight if self.options.weight >= 0 else None
        scores = self.target.fusion.rescore(
            prior, size, boxes, np.array([guess.score for _, guess in chosen]), weight
        )
        for (_, guess), score in zip(chosen, scores, strict=True):
            guess.score = float(score)

    def other_problem(self) -> str:
        if self._without_prior:
            since = time.monotonic() - self.options.patience
            cause = self._bad_stamps or self.silent_input(since) or "none has their stamp"
            return f"no prior, so detections pass through unchanged: {cause}"
        if self._other_class is not None and not self._found_class:
            wanted = self.options.classes or self.target.label
            return (
                f"no detection of class {wanted!r} so far, only such as {self._other_class!r}; set `classes`"
            )
        return self._boxes.problem()


def main() -> int:
    return spin(RescoreNode)


if __name__ == "__main__":
    sys.exit(main())
