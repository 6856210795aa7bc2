"""What is kept of one camera's frames in order to score a method on them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.evaluation.video import reference, scores
from ctx_priming_ros.evaluation.video.clip import Clip, Still
from ctx_priming_ros.evaluation.video.subject import Subject

WARM_UP = 2.0  # seconds that are not scored, or a third of a shorter run


def first_scored(times: Sequence[float]) -> int:
    early = np.count_nonzero(np.array(times) < times[0] + WARM_UP - 1e-3)
    return min(int(early), len(times) // 3)


@dataclass(eq=False)
class Footage:
    clip: Clip
    subject: Subject
    min_score: float
    size: Size = (0, 0)
    times: list[float] = field(default_factory=list)
    whole: list[Detections] = field(default_factory=list)
    everything: list[Detections] = field(default_factory=list)
    labelled: list[Detections | None] = field(default_factory=list)

    def add(self, still: Still, whole: Detections) -> None:
        """`whole` is what the detector finds in the frame at full size."""
        self.size = still.frame.size
        self.times.append(still.time)
        self.whole.append(whole)
        self.everything.append(reference.everything(self.subject, still.frame.bgr(self.size), whole))
        self.labelled.append(still.labelled)

    @cached_property
    def first(self) -> int:
        """The first frame that is scored."""
        return first_scored(self.times)

    @cached_property
    def truths(self) -> list[reference.Truth]:
        """Those of the scored frames."""
        pairs = zip(reference.truths(self.everything, self.times, self.min_score), self.whole, strict=True)
        return [truth.also_as(whole) for truth, whole in pairs][self.first :]

    @cached_property
    def label_classes(self) -> dict[str, list[str]]:
        """For each class of the labels that the detector knows, the detector's names for it."""
        labelled = [frame for frame in self.labelled[self.first :] if frame is not None]
        seen = [str(name) for found in self.everything for name in found.classes]
        names = getattr(self.subject.detector, "names", None)
        known = dict.fromkeys([*seen, *names] if isinstance(names, tuple) else seen)
        return scores.labelled_classes(labelled, list(known), self.clip.aliases)
