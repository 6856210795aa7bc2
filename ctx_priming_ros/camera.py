"""All that belongs to one camera of a rig: its motion, tracks, maps and audit."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.geometry.lens import Lens
from ctx_priming_ros.geometry.locator import Locator
from ctx_priming_ros.geometry.pose import as_pose
from ctx_priming_ros.guide import Guide, Rules
from ctx_priming_ros.learning.album import Album
from ctx_priming_ros.learning.live import LiveRule
from ctx_priming_ros.motion.camera import CameraMotion, turn_between
from ctx_priming_ros.motion.clock import Clock
from ctx_priming_ros.motion.pyramid import Pyramid
from ctx_priming_ros.recall.audit import Audit
from ctx_priming_ros.recall.estimator import RecallEstimator
from ctx_priming_ros.recall.misses import late_finds
from ctx_priming_ros.search.detection import DetectorModel
from ctx_priming_ros.search.look import Look
from ctx_priming_ros.search.pace import Pace
from ctx_priming_ros.search.parameters import SEARCH
from ctx_priming_ros.search.request import Request
from ctx_priming_ros.search.search import Search
from ctx_priming_ros.settings import Settings
from ctx_priming_ros.tiling import mosaic
from ctx_priming_ros.tiling.budget import PixelBudget
from ctx_priming_ros.tiling.packing import Layout
from ctx_priming_ros.tracking.association import Association, associate
from ctx_priming_ros.tracking.measurements import Measurements
from ctx_priming_ros.tracking.recovery import PlaceMemory, recovered
from ctx_priming_ros.tracking.tracker import Tracker
from ctx_priming_ros.tracking.tracks import Tracks
from ctx_priming_ros.tracking.update import pruned, updated


@dataclass(eq=False)
class Shared:
    """What the cameras of a rig have in common: the settings, and all that belongs to the detector."""

    settings: Settings
    rules: Rules
    ids: Iterator[int] = field(default_factory=lambda: itertools.count(1))
    detector: DetectorModel = field(default_factory=DetectorModel)
    pace: Pace = field(default_factory=Pace)
    budget: PixelBudget = field(default_factory=PixelBudget)
    album: Album = field(default_factory=Album)


@dataclass(frozen=True, eq=False)
class Question:
    """A camera's part of a view, as it is needed when the answer comes."""

    look: Look
    tracker: Tracker
    tracks: Tracks  # as they stood, for an answer that the tracker can no longer use
    pose: np.ndarray | None
    picture: np.ndarray | None  # for the album


class Camera:
    def __init__(self, shared: Shared, seed: int) -> None:
        self._shared, self._weight, self._rng = shared, 1.0, np.random.default_rng(seed)
        self._clock, self._guide = Clock(), Guide()
        self._live = LiveRule(shared.settings.learn_from, shared.rules.backend)
        self.estimator = RecallEstimator()
        self._tracker: Tracker | None = None
        self._search: Search
        self._locator: Locator | None = None
        self._places: PlaceMemory
        self._pose: np.ndarray | None = None
        self._unplanned: np.ndarray | Frame | None = None  # the newest frame, until it has had a plan
        self._answered: float | None = None  # the time of the last frame that was answered
        self._period = self._interval = 0.0  # seconds between its frames, and between those answered

    @property
    def weight(self) -> float:
        """How much this camera's objects count, when the canvas is shared out."""
        return self._weight

    @weight.setter
    def weight(self, weight: float) -> None:
        if not isinstance(weight, Real) or not 0 < weight < math.inf:
            raise PrimingError(f"a camera's weight is a number above 0, not {weight!r}")
        self._weight = float(weight)

    def calibrate(self, camera_matrix: Any, distortion: Any = None, model: str = "plumb_bob") -> None:
        """With a calibration, poses give the camera's motion and the objects' positions."""
        lens = Lens(camera_matrix, distortion, model)
        self._locator, self._places = Locator(lens), PlaceMemory(lens)

    @property
    def tracks(self) -> Detections:
        """The known objects in the newest frame, weak ones too."""
        if not self._tracker:
            return self._output(Tracks.none(0, (0, 0)), None)
        return self._output(self._in_output(), self._pose)

    @property
    def confirmed(self) -> Detections | None:
        """The objects to steer by. It is None unless the whole view was seen and the detector keeps up."""
        if not self._tracker or not self._is_answered() or not self._search.sweep.has_seen_all:
            return None
        tracks, level = self._in_output(), self._shared.settings.min_score
        return self._output(
            tracks.where(tracks.state["confirmed"] & (tracks.scores(level) >= level)), self._pose
        )

    @property
    def audit(self) -> Audit:
        return self.estimator.audit

    @property
    def warning(self) -> str:
        """Why objects are being missed, and the cure; empty while nothing is known to be wrong."""
        settings = self._shared.settings
        cure = self._shared.budget.cure(settings.canvas, settings.budget, self._shared.pace.latency)
        return self.estimator.warning(settings.recall, settings.min_score, cure)

    @property
    def prior(self) -> np.ndarray | None:
        """Where objects are expected now, as a float32 map in [0, 1]; None before the first frame."""
        if not self._tracker:
            return None
        rates = (self._search.rates() * self._live.odds).sum(0)
        return np.asarray(1 - np.exp((rates.min() - rates) * (rates.size / 10)), np.float32)

    def advance(self, image: np.ndarray | Frame, stamp: float, pose: Any, to_plan: bool) -> None:
        """Move the tracks and maps on to this frame, unless it is the one that was just tracked."""
        if pose is not None and not self._locator:
            raise PrimingError("a pose needs the camera's calibration: give `camera_matrix` too")
        pose = None if pose is None else as_pose(pose)
        if not (to_plan and self._is_at(image, stamp)):
            self._step(Pyramid.of(Frame.of(image)), stamp, pose)
        elif pose is not None:
            self._pose = pose
        self._unplanned = None if to_plan else image

    def _is_at(self, image: np.ndarray | Frame, stamp: float) -> bool:
        if not self._tracker or self._unplanned is None or stamp != self._clock.stamp:
            return False
        newest = self._tracker.newest.pyramid.thumbnail
        return image is self._unplanned or np.array_equal(Pyramid.of(Frame.of(image)).thumbnail, newest)

    def _step(self, pyramid: Pyramid, stamp: float, pose: np.ndarray | None) -> None:
        follows, turn = self._clock.tick(stamp), None
        if self._locator and pose is not None and self._pose is not None:
            turn = turn_between(self._locator.lens, self._pose, pose, pyramid.size)
        self._pose, now = pose, self._clock.now
        if not self._tracker or self._tracker.newest.pyramid.size != pyramid.size:
            self._tracker, self._search = Tracker(pyramid, now), Search(pyramid.size)
            self._guide = Guide()
            self._live.forget()
            return
        last = self._tracker.newest
        self._period = now - last.tracks.time
        motion = CameraMotion.between(last.pyramid, pyramid, turn)
        if not follows:
            motion = replace(motion, followed=False, comparable=False)
        self._tracker.predict(pyramid, motion, now, self._shared.settings.min_score)
        self._search.advance(motion, self._tracker.newest.tracks, now - last.tracks.time)
        if not motion.followed:
            self._guide = Guide()

    def request(self, frame: Frame, priors: Mapping[str, np.ndarray] | None) -> Request:
        """What the detector should be shown of the newest frame."""
        assert self._tracker
        shared, search, tracks = self._shared, self._search, self._tracker.newest.tracks
        settings, pace = shared.settings, shared.pace
        given = self._guide.priors(shared.rules, frame, tracks.time, priors, settings, search.priors.trust)
        if given or (given is not None and search.priors.given):
            search.priors.take(given)
        self._live.update(frame, tracks, search.bands, settings.min_score)
        search.give_up(tracks.time - self._patience)
        rates = search.rates() * self._live.odds
        targets = search.targets(
            tracks, rates, shared.detector, pace, settings.min_score, settings.carry, self._rng
        )
        overdue = search.overdue(tracks.time, pace, settings.full_frame_interval)
        # `recall` is each camera's own, so one object counts for more where there are few.
        crowd = tracks.weights(settings.min_score)[~tracks.lost].sum()
        weight = self._weight * SEARCH.few / (SEARCH.few + crowd)
        idle = search.expects_nothing(settings.full_frame_interval) and not len(tracks)
        return Request(frame.size, targets, overdue, weight, idle)

    def show(self, canvas: np.ndarray, layout: Layout, frame: Frame, request: Request) -> Question:
        """Draw this camera's tiles, and note that an answer is owed."""
        assert self._tracker
        step, shared = self._tracker.newest, self._shared
        mosaic.draw(canvas, layout, frame, step.pyramid)
        self._tracker.await_answer()
        look = self._search.look(
            step.tracks.time, layout.regions, layout.zooms, request.overdue > 0, shared.detector
        )
        self._live.pixels += canvas[..., 0].size
        return Question(
            look, self._tracker, step.tracks, self._pose, shared.album.picture(frame, self, look.time)
        )

    def timing(self, question: Question) -> tuple[float | None, float]:
        """Seconds since the last frame that was answered, if any, and up to the newest frame."""
        time = question.look.time
        return None if self._answered is None else time - self._answered, self._clock.now - time

    def is_awaited(self, question: Question) -> bool:
        """False for an answer that another has overtaken, or that is for frames of another size."""
        return question.tracker is self._tracker and question.tracker.at(question.look.time) is not None

    def resolve(self, question: Question, seen: Measurements) -> Detections:
        """The objects in the question's frame. An answer that is not awaited teaches nothing."""
        shared, settings, look = self._shared, self._shared.settings, question.look
        step = question.tracker.at(look.time) if self.is_awaited(question) else None
        before = step.tracks if step else question.tracks
        pairs = associate(before, seen, step.pyramid if step else None, settings.min_score)
        chances = shared.detector.chances(before, look)
        tracks, new_ids = updated(before, seen, pairs, chances, settings.min_score, shared.ids)
        tracks = self._recovered(pruned(tracks, settings.carry), new_ids, question.pose)
        visible = tracks.where(tracks.visible(settings.carry))
        if not step:
            return self._output(visible, question.pose)

        late = self._clock.now - look.time
        self._learn(look, before, seen, pairs, visible, new_ids)
        self._search.answered(look, question.tracker.motion_since(step), late)
        question.tracker.correct(step, tracks, settings.min_score)
        found = self._output(visible, question.pose, observe=True)
        if question.pose is not None and found.positions is not None:
            self._places.remember(visible, found.positions, question.pose)
        if question.picture is not None:
            shared.album.add(question.picture, self, look.time, found, self._search, settings.min_score)
        return found

    def _recovered(self, tracks: Tracks, new_ids: np.ndarray, pose: np.ndarray | None) -> Tracks:
        if len(new_ids):
            tracks = recovered(tracks, new_ids, tracks.where(tracks.missing))
        if len(new_ids) and pose is not None:
            tracks = recovered(tracks, new_ids, self._places.expected(tracks, pose))
        return tracks

    def _learn(
        self,
        look: Look,
        before: Tracks,
        seen: Measurements,
        pairs: Association,
        after: Tracks,
        new_ids: np.ndarray,
    ) -> None:
        """What an answer tells of the misses, of the detector, and of where objects turn up."""
        shared, settings, search = self._shared, self._shared.settings, self._search
        level, seconds = settings.min_score, shared.pace.step
        if self._answered is not None:
            seconds = min(look.time - self._answered, 2 * self._patience)
        self._answered, self._interval = look.time, max(seconds, (self._interval + seconds) / 2)

        unseen_for = partial(search.unseen_for, step=seconds + self._clock.now - look.time)
        misses = late_finds(before, seen, pairs, unseen_for, seconds, level, settings.carry)
        delay = self._clock.now - look.time + max(seconds - self._period, 0) / 2
        self.estimator.record(seconds, after, misses, delay, settings.recall, level)
        shared.detector.learn(before, look, seen, pairs, level)
        new_xyxy = after.found.boxes_xyxy[after.has_id(new_ids)]  # but for those that were recovered
        search.learn(look, after, new_xyxy, seconds, level, "position" in settings.learn_from)
        self._live.observe(search, look, new_xyxy)

    @property
    def _patience(self) -> float:
        """A camera that is slower than the others waits longer for its turn."""
        pace = self._shared.pace
        return pace.patience + 2 * max(self._interval - pace.step, 0)

    def _is_answered(self) -> bool:
        return self._answered is not None and self._clock.now - self._answered <= self._patience

    def _in_output(self) -> Tracks:
        """While answers come, no track expires between two of them."""
        assert self._tracker
        tracks = self._tracker.newest.tracks
        since = self._answered if self._answered is not None and self._is_answered() else tracks.time
        return tracks.where(tracks.visible(self._shared.settings.carry + tracks.time - since))

    def _output(self, tracks: Tracks, pose: np.ndarray | None, observe: bool = False) -> Detections:
        settings = self._shared.settings
        found = tracks.output(settings.min_score)
        if not (locator := self._locator):
            return found
        locator.on_ground, locator.ground_z = settings.on_ground, settings.ground_z
        if observe and pose is not None:
            locator.observe(found, pose, tracks.size)
        positions, covariances = locator.locate(found, pose, tracks.size)
        return found.replace(positions=positions, covariances=covariances)
