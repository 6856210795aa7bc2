"""Plays one camera or several through some methods at once, and gathers the figures."""

import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ctx_priming_ros.evaluation.video import reference, scores
from ctx_priming_ros.evaluation.video.clip import Clip, Still
from ctx_priming_ros.evaluation.video.footage import Footage, first_scored
from ctx_priming_ros.evaluation.video.methods import SHRUNK, Method
from ctx_priming_ros.evaluation.video.subject import Subject
from ctx_priming_ros.evaluation.video.verdict import verdict

SAME_COST = 0.6  # of the time of a whole frame: a detector that needs this for the least canvas resizes it


def score(method: Method, cameras: Mapping[str, Footage], min_score: float) -> dict[str, Any]:
    """What a method found in these cameras' scored frames, all counted together."""
    truths, answers, labelled, classes = [], [], [], dict[str, list[str]]()
    for name, camera in cameras.items():
        truths += camera.truths
        answers += method.answers[name][camera.first :]
        pairs = list(zip(camera.labelled, method.answers[name], strict=True))[camera.first :]
        labelled += [(truth, answer) for truth, answer in pairs if truth is not None]
        classes |= camera.label_classes
    labels = scores.against_labels(labelled, classes, min_score) if classes else None
    return {**scores.against_reference(truths, answers, min_score), "labels": labels}


class Benchmark:
    """`methods` begins with whole frames. They take turns at each step, so a busy moment slows all alike."""

    def __init__(
        self,
        clips: Mapping[str, Clip],
        subject: Subject,
        methods: Sequence[Method],
        min_score: float = reference.SURE,
    ) -> None:
        self.cameras = {name: Footage(clip, subject, min_score) for name, clip in clips.items()}
        self.subject, self.methods, self.min_score = subject, methods, min_score
        self._times: list[float] = []  # of each step
        self._cut_short = False

    def play(self, steps: Iterable[Mapping[str, Still]], seconds: float = np.inf) -> None:
        start = time.monotonic()
        for stills in steps:
            if self._times and time.monotonic() - start > seconds:
                self._cut_short = True
                return
            images = {name: still.frame.bgr(still.frame.size) for name, still in stills.items()}
            stamps = {name: still.time for name, still in stills.items()}
            for method in self.methods:
                method.step(images, stamps)
            for name, still in stills.items():
                self.cameras[name].add(still, self.methods[0].answers[name][-1])
            self._times.append(min(stamps.values()))

    def milliseconds(self, method: Method) -> float:
        """The mean time of a scored step."""
        return max(1e3 * float(np.mean(method.seconds[first_scored(self._times) :])), 1e-3)

    def row(self, method: Method) -> dict[str, Any]:
        alone = {name: score(method, {name: c}, self.min_score) for name, c in self.cameras.items()}
        together = (
            next(iter(alone.values())) if len(alone) == 1 else score(method, self.cameras, self.min_score)
        )
        return {
            "name": method.name,
            "kind": method.kind,
            "canvas": method.canvas,
            "ms": round(self.milliseconds(method), 3),
            "speedup": round(self.milliseconds(self.methods[0]) / self.milliseconds(method), 2),
            **together,
            "by_camera": {name: figures["recall"] for name, figures in alone.items()},
        }

    def _cautions(self, rows: Sequence[dict[str, Any]], truths: Sequence[reference.Truth]) -> list[str]:
        """What makes the figures less than they seem."""
        cautions, objects = [], sum(len(truth.objects) for truth in truths)
        if self._cut_short:
            played = self._times[-1] - self._times[0]
            cautions.append(f"The time ran out after {played:.1f} s of the input; --seconds allows more.")
        if sum(truth.unconfirmed for truth in truths) > objects:
            cautions.append(
                "Most objects are in one frame only. Focusing needs consecutive frames; "
                "for separate photos, use `evaluate`."
            )
        given = [found.scores.max() for c in self.cameras.values() for found in c.everything if len(found)]
        if not objects and given and max(given) < self.min_score:
            cautions.append(f"Its highest score was {max(given):.2f}, and --min-score is {self.min_score:g}.")
        quickest = min(row["ms"] for row in rows if row["kind"] == SHRUNK)
        if not self.subject.canvas and quickest > SAME_COST * rows[0]["ms"]:
            cautions.append(
                "Small images take nearly as long as whole frames. If the detector resizes every image, "
                "give that size with --fixed-input; these figures understate what focusing can find."
            )
        for name, camera in self.cameras.items():
            if not (path := camera.clip.labels_from):
                continue
            if not (labels := score(self.methods[0], {name: camera}, self.min_score)["labels"]):
                cautions.append(f"The labels in {path} have no boxes of the detector's classes.")
            elif not labels["recall"]:
                cautions.append(
                    f"Whole frames find none of the labels in {path}. "
                    "Check that their classes, frame numbers and pixels are those of this input."
                )
        return cautions

    def figures(self) -> dict[str, Any]:
        cameras = self.cameras.values()
        truths = [truth for camera in cameras for truth in camera.truths]
        counts = {
            key: {name: int(members.sum()) for name, members in named.items()}
            for key, named in scores.groups(truths).items()
        }
        counts["by_camera"] = {n: sum(len(t.objects) for t in c.truths) for n, c in self.cameras.items()}
        figures: dict[str, Any] = {
            "input": ", ".join(dict.fromkeys(str(camera.clip.path) for camera in cameras)),
            "size": max((camera.size for camera in cameras), key=np.prod),
            "cameras": list(self.cameras),
            "fixed_input": self.subject.canvas,
            "frames": sum(len(camera.times) for camera in cameras),
            "scored_frames": len(truths),
            "seconds": round(self._times[-1] - self._times[0], 2),
            "min_score": self.min_score,
            "labels_from": ", ".join(str(c.clip.labels_from) for c in cameras if c.label_classes) or None,
            "objects": {"all": sum(len(truth.objects) for truth in truths), **counts},
            "methods": [self.row(method) for method in self.methods],
        }
        figures["verdict"] = verdict(figures)
        figures["verdict"]["cautions"] += self._cautions(figures["methods"], truths)
        return figures
