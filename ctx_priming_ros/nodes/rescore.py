"""The `rescore` node: raises and lowers a detector's scores by the prior."""

import math
import sys
import time
from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np
from sensor_msgs.msg import Image

from ctx_priming_ros.adapters.messages.vision_msgs import upright_boxes
from ctx_priming_ros.bringup.options import RescoreOptions, split_names
from ctx_priming_ros.core.grid import fit, resample, size_of
from ctx_priming_ros.core.names import is_among
from ctx_priming_ros.io.encodings import read_map
from ctx_priming_ros.nodes.base import STEADY, Wanted, spin
from ctx_priming_ros.nodes.messages import stamp_of, vision_msgs
from ctx_priming_ros.nodes.ruled import RuledNode
from ctx_priming_ros.nodes.sizes import REMEMBERED, FrameSizes

MOST_WAITING = 100


class RescoreNode(RuledNode[RescoreOptions]):
    def __init__(self) -> None:
        super().__init__("rescore", RescoreOptions)
        self._boxes = vision_msgs().Detection2DArray
        self._sizes = FrameSizes()
        self._priors: deque[tuple[int, np.ndarray]] = deque(maxlen=REMEMBERED)  # newest first
        self._waiting: deque[tuple[float, Any]] = deque()
        self._without_prior = False
        self._other_class: str | None = None  # one that was seen, for as long as no chosen one has been
        self._found_class = False
        self._timer = self.create_timer(0.02, self._release, clock=STEADY)

    def wanted_outputs(self) -> Mapping[str, type]:
        return {"detections": self._boxes}

    def wanted_inputs(self) -> Mapping[str, Wanted]:
        return {
            "detections_raw": Wanted(self._boxes, self._on_detections),
            self.prior_topic: Wanted(Image, self._on_prior),
            **self._sizes.input(),
        }

    def _on_prior(self, message: Image) -> None:
        prior = read_map(message)
        self._priors.appendleft(
            (stamp_of(message.header), resample(prior, fit(size_of(prior), self.rules.grid)))
        )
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
            gaps = [abs(seen - stamp) for seen, _ in self._priors]
            gap, size = min(gaps, default=math.inf), self._sizes.at(stamp)
            may_come = (gap or not size) and now - arrived < options.prior_timeout and alive
            skipped = gap <= options.tolerance * 1e9 and self._priors[0][0] > stamp
            if options.enabled and may_come and not skipped and len(self._waiting) <= MOST_WAITING:
                return
            self._waiting.popleft()
            self._without_prior = not size or gap > options.tolerance * 1e9
            if options.enabled and size and not self._without_prior:
                self._rescore(message, self._priors[gaps.index(int(gap))][1], size)
            elif options.enabled:
                self.health.drop("no prior, passed through")
            self.outputs["detections"].publish(message)
            self.done(message.header)
        self._timer.cancel()

    def _rescore(self, message: Any, prior: np.ndarray, size: tuple[int, int]) -> None:
        classes = split_names(self.options.classes) or [self.target.label]
        guesses = [
            (i, result.hypothesis) for i, found in enumerate(message.detections) for result in found.results
        ]
        chosen = [(index, guess) for index, guess in guesses if is_among(guess.class_id, classes)]
        self._found_class |= bool(chosen)
        self._other_class = guesses[0][1].class_id if guesses else self._other_class
        boxes = upright_boxes([message.detections[index] for index, _ in chosen])
        weight = self.options.weight if self.options.weight >= 0 else None
        scores = self.target.fusion.rescore(
            prior, size, boxes, np.array([guess.score for _, guess in chosen]), weight
        )
        for (_, guess), score in zip(chosen, scores, strict=True):
            guess.score = float(score)

    def other_problem(self) -> str:
        if self._without_prior:
            cause = self.silent_input(time.monotonic() - self.options.patience) or "none has their stamp"
            return f"no prior, so detections pass through unchanged: {cause}"
        if self._other_class is not None and not self._found_class:
            wanted = self.options.classes or self.target.label
            return (
                f"no detection of class {wanted!r} so far, only such as {self._other_class!r}; set `classes`"
            )
        return super().other_problem()


def main() -> int:
    return spin(RescoreNode)


if __name__ == "__main__":
    sys.exit(main())
