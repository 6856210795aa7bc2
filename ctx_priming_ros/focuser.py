"""The Python API for video: decides where a detector looks in each frame, and remembers what it saw."""

import itertools
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import cv2
import numpy as np

from ctx_priming_ros.adapters.results import ask
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.focus.attention import Plan
from ctx_priming_ros.focus.audit import Audit
from ctx_priming_ros.focus.course import Course
from ctx_priming_ros.focus.looks import Look
from ctx_priming_ros.focus.sightings import Sightings
from ctx_priming_ros.focus.tracker import Tracker
from ctx_priming_ros.focus.tracks import Tracks
from ctx_priming_ros.guide import Guide
from ctx_priming_ros.io import rules_file
from ctx_priming_ros.learning.album import Album
from ctx_priming_ros.learning.live import LiveRule
from ctx_priming_ros.prior.rule_set import RuleSet
from ctx_priming_ros.settings import LIVE, Settings
from ctx_priming_ros.tiling.answers import points_to_camera
from ctx_priming_ros.tiling.packing import Layout


@dataclass(frozen=True, eq=False)
class View:
    """What a detector is shown of one frame."""

    image: np.ndarray
    stamp: float
    layout: Layout
    _plan: Plan = field(repr=False)
    _tracks: Tracks = field(repr=False)
    _tracker: Tracker = field(repr=False)
    _picture: np.ndarray | None = field(repr=False)

    @property
    def idle(self) -> bool:
        """Whether the canvas is empty, so that the detector need not see it."""
        return not len(self.layout.tiles)

    def to_camera(self, points: Any) -> np.ndarray:
        """(..., 2) points of `image` in the frame's pixels; NaN for those on no tile."""
        return points_to_camera(self.layout, points)


class Focuser:
    """Serves one camera and one detector, from one thread. All time is the caller's."""

    def __init__(
        self,
        rules: str | os.PathLike[str] | RuleSet = LIVE,
        canvas: Size | int | None = None,
        *,
        backend: str = "auto",
        **settings: Any,
    ) -> None:
        """`rules` is "live", a shipped rule set's name or a file's path. See `Settings` for the rest."""
        self.settings = Settings.of(canvas=canvas, **settings)
        self.rules: RuleSet | None = None
        if rules != LIVE:
            self.rules = rules if isinstance(rules, RuleSet) else rules_file.load(rules)
        self.album = Album()
        self._guide = Guide(self.rules, self.settings, backend)
        self._live = LiveRule(self.settings.learn_from, backend)
        self._ids = itertools.count(1)
        self._course: Course | None = None
        self._only_tracked = False  # whether the newest frame has had no plan

    def detect(
        self, detector: Callable[[np.ndarray], Any], frame: np.ndarray | Frame, stamp: float
    ) -> Detections:
        """The objects in a BGR frame, from one call of the detector. `stamp` is in seconds."""
        if not self.settings.canvas and (canvas := getattr(detector, "canvas", None)):
            self.settings = replace(self.settings, canvas=canvas)
        view = self.plan(frame, stamp)
        return self.resolve(view, None if view.idle else ask(detector, view.image))

    def plan(
        self, frame: np.ndarray | Frame, stamp: float, priors: Mapping[str, np.ndarray] | None = None
    ) -> View:
        """What to show the detector. `priors` are maps by target, if the rules were run elsewhere."""
        frame = Frame.of(frame)
        course, self._only_tracked = self._advance(frame, stamp), False
        attention, tracks = course.attention, course.tracker.now
        leads = self._guide.leads(frame, course.now, priors, self.settings, attention.leads.trust)
        if leads is not None:
            attention.follow(leads)
        plan = attention.plan(tracks, course.pace, self.settings, course.auditor.widening)
        image = plan.layout.render(frame.bgr(frame.size), cv2.INTER_LINEAR)
        course.pace.send(plan.stamp, plan)
        self._live.update(frame, tracks, attention.unseen, image.shape[0] * image.shape[1])
        return View(
            image, stamp, plan.layout, plan, tracks, course.tracker, self.album.picture(frame, plan.stamp)
        )

    def resolve(self, view: View, answer: Any) -> Detections:
        """The objects in the view's frame: those in the detector's answer, and those carried."""
        course, plan, glimpse = self._course, view._plan, view._tracks.glimpse
        if not course:
            raise PrimingError("this view was planned by another Focuser")
        tracker, attention = course.tracker, course.attention
        # An answer from before a break, or one that another has overtaken, teaches nothing.
        current = view._tracker is tracker and plan.stamp >= tracker.settled.glimpse.stamp
        before = tracker.at(glimpse) if current else view._tracks
        look = Look.of(view.layout, Detections.of(answer), glimpse.size)
        sightings = Sightings.of(before, look.merged())
        chances = plan.chances(before.found.boxes_xyxy, course.acuity)
        after = sightings.updated(1 - (1 - chances).prod(0), self._ids)
        found = after.output(self.settings.carry)
        if current:
            course.pace.answer(plan.stamp, course.now)
            attention.learn(plan, sightings, chances, after, course.pace, self.settings)
            course.auditor.examine(plan, look, sightings, found, attention, course.pace.step, self.settings)
            tracker.settle(after)
            if view._picture is not None:
                self.album.add(view._picture, plan.stamp, found, attention.unseen)
        return found

    def track(self, frame: np.ndarray | Frame, stamp: float) -> Detections:
        """The known objects, moved to this frame without a look."""
        self._only_tracked = False
        self._advance(Frame.of(frame), stamp)
        self._only_tracked = True
        return self.tracks

    @property
    def tracks(self) -> Detections:
        """The known objects in the newest frame. They are carried longer by the time that answers take."""
        if not self._course:
            return Detections([], [], ids=[], ages=[])
        return self._course.tracker.now.output(self.settings.carry + 2 * self._course.pace.latency)

    @property
    def audit(self) -> Audit:
        return self._course.auditor.audit if self._course else Audit()

    @property
    def warning(self) -> str:
        """Why objects are being missed, and the cure; empty while nothing is known to be wrong."""
        course = self._course
        return course.auditor.warning(self.settings, course.attention.allowance.can_grow) if course else ""

    @property
    def prior(self) -> np.ndarray | None:
        """Where objects are expected now, as a float32 map in [0, 1]; None before the first frame."""
        return self._course.attention.unseen.prior() if self._course else None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write what has been learned as an ordinary rules file. It takes about a second for each class.

        This alone may be called from another thread, while frames go on.
        """
        from ctx_priming_ros.learning import lessons  # it loads scikit-learn, which frames do not need

        lessons.save(self.album.pages, self.rules, int(self.settings.seed), path)

    def _advance(self, frame: Frame, stamp: float) -> Course:
        if not self._course:
            self._course = Course(frame, stamp, self.settings)
        elif self._only_tracked and self._course.is_at(frame, stamp):
            pass
        elif not self._course.advance(frame, stamp, self.settings):
            self._guide.forget()
            self._live.forget()
        return self._course
