"""Keeps the tracks at the newest frame, while answers to earlier frames arrive."""

from dataclasses import dataclass

import numpy as np

from ctx_priming_ros.motion.camera import CameraMotion
from ctx_priming_ros.motion.pyramid import Pyramid
from ctx_priming_ros.tracking.prediction import predicted
from ctx_priming_ros.tracking.tracks import Tracks

HOP = 0.11  # seconds between the frames through which a late answer is followed
MOST_STEPS = 24  # that are kept for it


@dataclass(eq=False)
class Step:
    """One frame, the camera's motion since the step before, and the tracks there."""

    pyramid: Pyramid
    motion: CameraMotion | None
    tracks: Tracks
    awaited: bool = False  # whether the detector owes an answer for it


class Tracker:
    """For frames of one size."""

    def __init__(self, pyramid: Pyramid, time: float) -> None:
        self._steps = [Step(pyramid, None, Tracks.none(time, pyramid.size))]

    @property
    def newest(self) -> Step:
        return self._steps[-1]

    def at(self, time: float) -> Step | None:
        """The step of an awaited frame, unless a later answer has overtaken it or it is too long ago."""
        return next((step for step in self._steps if step.awaited and step.tracks.time == time), None)

    def await_answer(self) -> None:
        self.newest.awaited = True

    def motion_since(self, step: Step) -> CameraMotion | None:
        """From that step to the newest; None if it is the newest."""
        total = None
        for later in self._steps[self._steps.index(step) + 1 :]:
            assert later.motion
            total = later.motion.after(total) if total else later.motion
        return total

    def predict(self, pyramid: Pyramid, motion: CameraMotion, time: float, min_score: float) -> None:
        """Move on to a new frame."""
        last = self.newest
        self._steps.append(
            Step(pyramid, motion, predicted(last.tracks, last.pyramid, pyramid, motion, time, min_score))
        )
        self._thin()

    def correct(self, step: Step, tracks: Tracks, min_score: float) -> None:
        """Take the tracks that an answer gave, and bring them up to the newest frame."""
        step.tracks, step.awaited = tracks, False
        self._steps = self._steps[self._steps.index(step) :]
        for last, later in zip(self._steps, self._steps[1:], strict=False):
            assert later.motion
            later.tracks = predicted(
                last.tracks, last.pyramid, later.pyramid, later.motion, later.tracks.time, min_score
            )

    def _thin(self) -> None:
        """Keep the frames that answers are owed for, and enough between them to follow a box."""
        steps = self._steps
        while len(steps) > 1 and not steps[0].awaited:
            del steps[0]
        gaps = [
            np.inf if step.awaited else later.tracks.time - earlier.tracks.time
            for earlier, step, later in zip(steps, steps[1:], steps[2:], strict=False)
        ]
        if len(steps) > MOST_STEPS and min(gaps) == np.inf:
            del steps[0]
        elif gaps and (len(steps) > MOST_STEPS or min(gaps) < HOP):
            index = 1 + gaps.index(min(gaps))
            skipped, later = steps.pop(index), steps[index]
            assert skipped.motion and later.motion
            later.motion = later.motion.after(skipped.motion)
