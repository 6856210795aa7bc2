"""The ways to spend a detector's time on a video. Each records its answers and what they cost."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.evaluation.video.subject import Subject, bare, canvas_for
from ctx_priming_ros.focuser import Focuser
from ctx_priming_ros.tiling.packing import Layout

WHOLE, SHRUNK, FOCUSED = "whole", "shrunk", "focused"
SHARES = (1 / 16, 1 / 8, 1 / 4)  # of the frame's pixels, for the canvases


@dataclass(eq=False)
class Way:
    kind: str
    canvas: Size | None
    find: Callable[[np.ndarray, float], Detections] = field(repr=False)  # given a frame and its time
    answers: list[Detections] = field(default_factory=list, repr=False)
    seconds: list[float] = field(default_factory=list, repr=False)
    layouts: list[Layout | None] = field(
        default_factory=list, repr=False
    )  # of a focused way; None for no look

    @property
    def name(self) -> str:
        if self.canvas:
            return f"{self.kind} {self.canvas[0]}x{self.canvas[1]}"
        return "focused, no canvas" if self.kind == FOCUSED else self.kind

    def step(self, image: np.ndarray, stamp: float) -> None:
        start = time.perf_counter()
        found = self.find(image, stamp)
        self.seconds.append(time.perf_counter() - start)
        self.answers.append(bare(found))


def whole(subject: Subject) -> Way:
    return Way(WHOLE, None, lambda image, _: subject.whole(image))


def shrunk(subject: Subject, canvas: Size) -> Way:
    return Way(SHRUNK, canvas, lambda image, _: subject.shrunk(image, canvas))


def focused(subject: Subject, canvas: Size | None, rules: str) -> Way:
    focuser, layouts = Focuser(rules, canvas=canvas), []

    def find(image: np.ndarray, stamp: float) -> Detections:
        view = focuser.plan(image, stamp)
        layouts.append(None if view.idle else view.layout)
        return focuser.resolve(view, None if view.idle else subject(view.image))

    return Way(FOCUSED, canvas, find, layouts=layouts)


def usual(subject: Subject, size: Size, rules: str, canvases: Sequence[Size] = ()) -> list[Way]:
    """Whole frames first; then shrinking and focusing at each canvas that this detector can take."""
    if subject.canvas:
        return [whole(subject), shrunk(subject, subject.canvas), focused(subject, subject.canvas, rules)]
    usual_canvases = [canvas_for(size, share) for share in SHARES]
    # Focusing costs more than its canvas does, so shrinking also gets a larger one.
    for_shrinking = sorted({*canvases, *usual_canvases, canvas_for(size, 1 / 2)}, key=np.prod)
    for_focusing: Sequence[Size | None] = canvases or [*usual_canvases, None]
    return [
        whole(subject),
        *(shrunk(subject, canvas) for canvas in for_shrinking),
        *(focused(subject, canvas, rules) for canvas in dict.fromkeys(for_focusing)),
    ]
