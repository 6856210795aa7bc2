"""The Python API for video: decides where a detector looks in each frame, and remembers what it saw."""

import itertools
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ctx_priming_ros.adapters.results import ask
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.focus.acuity import Acuity
from ctx_priming_ros.focus.answers import points_to_camera
from ctx_priming_ros.focus.attention import Attention, Plan
from ctx_priming_ros.focus.audit import Audit
from ctx_priming_ros.focus.auditor import Auditor
from ctx_priming_ros.focus.clock import Clock
from ctx_priming_ros.focus.flow import Glimpse, change_between, is_cut
from ctx_priming_ros.focus.looks import Look
from ctx_priming_ros.focus.pace import Pace
from ctx_priming_ros.focus.packing import Layout
from ctx_priming_ros.focus.settings import LIVE, Settings
from ctx_priming_ros.focus.sightings import Sightings
from ctx_priming_ros.focus.tracker import Tracker
from ctx_priming_ros.focus.tracks import Tracks
from ctx_priming_ros.guide import Guide
from ctx_priming_ros.io import rules_file
from ctx_priming_ros.learning.album import Album
from ctx_priming_ros.learning.live import LiveRule
from ctx_priming_ros.prior.rule_set import RuleSet

REMEMBERED = 0.5  # seconds beyond `carry` for which a track keeps its id, and its claim to a look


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
        backend: str = "opencv",
        **settings: Any,
    ) -> None:
        """`rules` is "live", a shipped rule set's name or a file's path. See `Settings` for the rest."""
        self.settings = Settings.of(canvas=canvas, **settings)
        self.rules = (
            rules if isinstance(rules, RuleSet) else None if rules == LIVE else rules_file.load(rules)
        )
        self._guide = Guide(self.rules, self.settings, backend)
        self._rng = np.random.default_rng(self.settings.seed)
        self._clock, self._acuity, self._auditor = Clock(), Acuity(), Auditor()
        self._pace: Pace[Plan] = Pace()
        self._ids = itertools.count(1)
        self._tracker: Tracker | None = None
        self._attention: Attention | None = None
        self._planned = False
        self._live, self.album = LiveRule(self.settings.learn_from, None, backend), Album()

    def detect(
        self, detector: Callable[[np.ndarray], Any], frame: np.ndarray | Frame, stamp: float
    ) -> Detections:
        """The objects in a BGR frame, from one call of the detector. `stamp` is in seconds."""
        if not self.settings.canvas and getattr(detector, "canvas", None):
            self.settings = replace(self.settings, canvas=detector.canvas)  # type: ignore[attr-defined]
        view = self.plan(frame, stamp)
        return self.resolve(view, None if view.idle else ask(detector, view.image))

    def plan(
        self, frame: np.ndarray | Frame, stamp: float, priors: Mapping[str, np.ndarray] | None = None
    ) -> View:
        """What to show the detector. `priors` are maps by target, if the rules were run elsewhere."""
        frame = Frame.of(frame)
        tracker, attention = self._advance(frame, stamp)
        self._planned = True
        leads = self._guide.leads(frame, self._clock.now, priors, self.settings, attention.leads.trust)
        if leads is not None:
            attention.follow(leads)
        plan = attention.plan(tracker.now, self._pace, self.settings, self._auditor.widening)
        self._pace.send(plan.stamp, plan)
        picture = self.album.picture(frame, plan.stamp)
        self._live.update(frame, tracker.now, attention.unseen, plan.layout.size[0] * plan.layout.size[1])
        return View(
            plan.layout.render(frame.bgr(frame.size), cv2.INTER_LINEAR),
            stamp,
            plan.layout,
            plan,
            tracker.now,
            tracker,
            picture,
        )

    def resolve(self, view: View, answer: Any) -> Detections:
        """The objects in the view's frame: those in the detector's answer, and those carried."""
        plan, tracker, glimpse = view._plan, view._tracker, view._tracks.glimpse
        seen = Look.of(view.layout, Detections.of(answer), glimpse.size)
        current = tracker is self._tracker and glimpse.stamp >= tracker.settled.glimpse.stamp
        before = tracker.at(glimpse) if current else view._tracks
        sightings, chances = (
            Sightings.of(before, seen.merged()),
            plan.chances(before.found.boxes_xyxy, self._acuity),
        )
        after = sightings.updated(1 - (1 - chances).prod(0), self._ids)
        output = after.output(self.settings.carry)
        if current and self._attention:
            self._pace.answer(plan.stamp, self._clock.now)
            self._attention.learn(
                plan, sightings, chances, after, self._clock.now - plan.stamp, self._pace.step
            )
            self._auditor.examine(
                plan, seen, sightings, output, self._attention, self._pace.step, self.settings
            )
            tracker.settle(after)
            if view._picture is not None:
                unseen = self._attention.unseen
                self.album.add(view._picture, plan.stamp, output, unseen.sizes, unseen.waiting)
        return output

    def track(self, frame: np.ndarray | Frame, stamp: float) -> Detections:
        """The known objects, moved to this frame without a look."""
        self._advance(Frame.of(frame), stamp)
        self._planned = False
        return self.tracks

    @property
    def tracks(self) -> Detections:
        """The known objects in the newest frame. They are carried longer by the time that answers take."""
        if not self._tracker:
            return Detections.empty().replace(ids=np.zeros(0, int), ages=np.zeros(0))
        return self._tracker.now.output(self.settings.carry + 2 * self._pace.latency)

    @property
    def audit(self) -> Audit:
        return self._auditor.audit

    @property
    def warning(self) -> str:
        """Why objects are being missed, and the cure; empty while nothing is known to be wrong."""
        return self._auditor.warning(
            self.settings, bool(self._attention and self._attention.allowance.can_grow)
        )

    @property
    def prior(self) -> np.ndarray | None:
        """Where objects are expected now, as a float32 map in [0, 1]; None before the first frame."""
        if not self._attention:
            return None
        rates = self._attention.unseen.rates().sum(0)
        return np.asarray(1 - np.exp(-rates * (rates.size / 10)), np.float32)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write what has been learned as an ordinary rules file. It takes a second or two for each class.

        This alone may be called from another thread, while frames go on.
        """
        from ctx_priming_ros.learning import lessons  # it loads scikit-learn, which frames do not need

        rules_file.check_output(Path(path).expanduser())
        rules_file.save(lessons.rules_from(self.album.pages, self.rules, self.settings.seed), path)

    def _advance(self, frame: Frame, stamp: float) -> tuple[Tracker, Attention]:
        tracker, attention = self._tracker, self._attention
        glimpse = Glimpse.of(frame, 0.0)
        if (
            tracker
            and attention
            and not self._planned
            and stamp == self._clock.stamp
            and glimpse.shows(tracker.now.glimpse)
        ):
            return tracker, attention  # a frame that `track` has just had
        follows = self._clock.tick(stamp)
        glimpse = replace(glimpse, stamp=self._clock.now)
        if not attention or attention.size != frame.size:
            follows, attention = (
                False,
                Attention(
                    frame.size, glimpse.stamp, self._acuity, self._rng, "position" in self.settings.learn_from
                ),
            )
        if tracker and follows:
            last = tracker.now.glimpse
            motion = tracker.advance(
                glimpse, self.settings.carry + 2 * self._pace.latency + self._pace.step + REMEMBERED
            )
            follows = not is_cut(last, glimpse, motion)
            change = change_between(last, glimpse, attention.unseen.grid)
            attention.unseen.advance(glimpse.stamp - last.stamp, motion.pan, change)
            attention.leads.shift(motion.pan, frame.size)
        if not tracker or not follows:
            tracker = Tracker(glimpse)
            attention.unseen.forget()
            self._pace.forget()
            self._guide.forget()
            self._live.forget()
            self._auditor.restart(glimpse.stamp)
        self._tracker, self._attention = tracker, attention
        return tracker, attention
