"""Plays a clip through several ways at once, and gathers the figures."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.evaluation.video import reference, scores
from ctx_priming_ros.evaluation.video.clip import Clip, Still
from ctx_priming_ros.evaluation.video.subject import Subject
from ctx_priming_ros.evaluation.video.verdict import verdict
from ctx_priming_ros.evaluation.video.ways import SHRUNK, Way

WARM_UP = 2.0  # seconds of the clip that are not scored, or a third of a shorter run
SAME_COST = 0.6  # of the time of a whole frame: a detector that needs this for the least canvas resizes it


@dataclass(eq=False)
class Benchmark:
    """`ways` begins with whole frames. They take turns at each frame, so a busy moment slows all alike."""

    clip: Clip
    subject: Subject
    ways: Sequence[Way]
    sure: float = reference.SURE
    size: Size = (0, 0)
    times: list[float] = field(default_factory=list)
    everything: list[Detections] = field(default_factory=list)
    labelled: list[Detections | None] = field(default_factory=list)
    cut_short: bool = False

    def play(self, stills: Iterable[Still], seconds: float = np.inf) -> None:
        start = time.monotonic()
        for still in stills:
            if self.times and time.monotonic() - start > seconds:
                self.cut_short = True
                return
            image = still.frame.bgr(still.frame.size)
            for way in self.ways:
                way.step(image.copy(), still.time)  # a detector may draw on its input
            self.everything.append(reference.everything(self.subject, image, self.ways[0].answers[-1]))
            self.times.append(still.time)
            self.labelled.append(still.labelled)
            self.size = still.frame.size

    @cached_property
    def first_scored(self) -> int:
        early = np.count_nonzero(np.array(self.times) < self.times[0] + WARM_UP - 1e-3)
        return min(int(early), len(self.times) // 3)

    @cached_property
    def truths(self) -> list[reference.Truth]:
        """Those of the scored frames."""
        pairs = zip(
            reference.truths(self.everything, self.times, self.sure), self.ways[0].answers, strict=True
        )
        return [truth.also_as(whole) for truth, whole in pairs][self.first_scored :]

    @cached_property
    def _label_classes(self) -> dict[str, list[str]]:
        labelled = [frame for frame in self.labelled[self.first_scored :] if frame is not None]
        seen = [str(name) for found in self.everything for name in found.classes]
        names = getattr(self.subject.detector, "names", None)
        known = dict.fromkeys([*seen, *names] if isinstance(names, tuple) else seen)
        return scores.labelled_classes(labelled, list(known), self.clip.aliases)

    def row(self, way: Way) -> dict[str, Any]:
        """One way's figures. It need not be one of `ways`, if it has answered the same frames."""
        first, labels = self.first_scored, None
        ours, whole = (max(float(np.mean(w.seconds[first:])), 1e-6) for w in (way, self.ways[0]))
        if self._label_classes:
            pairs = list(zip(self.labelled, way.answers, strict=True))[first:]
            labelled = [(truth, answer) for truth, answer in pairs if truth is not None]
            labels = scores.against_labels(
                [t for t, _ in labelled], [a for _, a in labelled], self._label_classes
            )
        return {
            "name": way.name,
            "kind": way.kind,
            "canvas": way.canvas,
            "ms": round(ours * 1e3, 3),
            "speedup": round(whole / ours, 2),
            **scores.against_reference(self.truths, way.answers[first:], self.sure),
            "labels": labels,
        }

    def _cautions(self, rows: Sequence[dict[str, Any]]) -> list[str]:
        """What makes the figures less than they seem."""
        cautions, objects = [], sum(len(truth.objects) for truth in self.truths)
        if self.cut_short:
            played = self.times[-1] - self.times[0]
            cautions.append(f"The time ran out after {played:.1f} s of the input; --seconds allows more.")
        if sum(truth.unconfirmed for truth in self.truths) > objects:
            cautions.append(
                "Most objects are in one frame only. Focusing needs consecutive frames; "
                "for separate photos, use `evaluate`."
            )
        if not objects and any(map(len, self.everything)):
            highest = max(found.scores.max(initial=-np.inf) for found in self.everything)
            cautions.append(f"Its highest score was {highest:.2f}, and --min-score is {self.sure:g}.")
        quickest = min(row["ms"] for row in rows if row["kind"] == SHRUNK)
        if not self.subject.canvas and quickest > SAME_COST * rows[0]["ms"]:
            cautions.append(
                "Small images take nearly as long as whole frames. If the detector resizes every image, "
                "give that size with --fixed-input; these figures understate what focusing can find."
            )
        if self.clip.labels_from and not self._label_classes:
            cautions.append(f"The labels in {self.clip.labels_from} have no boxes of the detector's classes.")
        return cautions

    def figures(self) -> dict[str, Any]:
        counts = {
            key: {name: int(members.sum()) for name, members in named.items()}
            for key, named in scores.groups(self.truths).items()
        }
        figures: dict[str, Any] = {
            "input": str(self.clip.path),
            "size": self.size,
            "fixed_input": self.subject.canvas,
            "frames": len(self.times),
            "scored_frames": len(self.truths),
            "seconds": round(self.times[-1] - self.times[0], 2),
            "min_score": self.sure,
            "labels_from": str(self.clip.labels_from) if self._label_classes else None,
            "objects": {"all": sum(len(truth.objects) for truth in self.truths), **counts},
            "ways": [self.row(way) for way in self.ways],
        }
        figures["verdict"] = verdict(figures)
        figures["verdict"]["cautions"] += self._cautions(figures["ways"])
        return figures
