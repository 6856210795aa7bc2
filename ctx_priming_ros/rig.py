"""The Python API for several cameras: one call of the detector serves them all."""

import itertools
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np

from ctx_priming_ros.adapters.results import ask, canvas_of, hint_level
from ctx_priming_ros.camera import Camera, Question, Shared
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.guide import Rules
from ctx_priming_ros.learning.album import Album
from ctx_priming_ros.prior.rule_set import RuleSet
from ctx_priming_ros.settings import LIVE, Settings
from ctx_priming_ros.tiling import mosaic
from ctx_priming_ros.tiling.answers import points_to_camera
from ctx_priming_ros.tiling.packing import Layout
from ctx_priming_ros.tiling.planner import TilePlanner

MOST_CAMERAS = 32
Frames = Mapping[str, np.ndarray | Frame]
Stamps = float | Mapping[str, float]
Poses = Mapping[str, Any] | None


@dataclass(frozen=True, eq=False)
class View:
    """What a detector is shown: one canvas, with tiles of each camera's frame."""

    image: np.ndarray
    stamps: Mapping[str, float]
    layouts: Mapping[str, Layout]
    _questions: Mapping[str, tuple[Camera, Question]] = field(repr=False)
    _owner: Shared = field(repr=False)
    _number: int = field(repr=False)

    @property
    def idle(self) -> bool:
        """Whether the canvas is empty, so that the detector need not see it."""
        return not any(len(layout.tiles) for layout in self.layouts.values())

    @property
    def stamp(self) -> float:
        """That of a view of one camera."""
        return self.stamps[self._only_camera()]

    @property
    def layout(self) -> Layout:
        """That of a view of one camera."""
        return self.layouts[self._only_camera()]

    def to_camera(self, points: Any, camera: str | None = None) -> np.ndarray:
        """(..., 2) points of `image` in a camera's pixels; NaN for those on none of its tiles."""
        return points_to_camera(self.layout if camera is None else self.layouts[camera], points)

    def _only_camera(self) -> str:
        if len(self.layouts) > 1:
            raise PrimingError(f"this view shows several cameras, so name one: {', '.join(self.layouts)}")
        return next(iter(self.layouts))


class Rig:
    """Serves several cameras and one detector, from one thread. All time is the caller's."""

    def __init__(
        self,
        rules: str | os.PathLike[str] | RuleSet = LIVE,
        canvas: Size | int | None = None,
        *,
        backend: str = "auto",
        first_id: int = 1,
        **settings: Any,
    ) -> None:
        """`rules` is "live", a shipped rule set's name or a file's path. See `Settings` for the rest."""
        chosen = Settings.of(canvas=canvas, **settings)
        self._shared = Shared(chosen, Rules(rules, backend, chosen.target), itertools.count(first_id))
        self._cameras: dict[str, Camera] = {}
        self._planner, self._seeds = TilePlanner(), itertools.count(int(chosen.seed) * 1000)

    @property
    def cameras(self) -> Mapping[str, Camera]:
        return MappingProxyType(self._cameras)

    @property
    def settings(self) -> Settings:
        return self._shared.settings

    @settings.setter
    def settings(self, settings: Settings) -> None:
        self._shared.settings = settings

    @property
    def album(self) -> Album:
        """The frames that are kept for `save`."""
        return self._shared.album

    @album.setter
    def album(self, album: Album) -> None:
        self._shared.album = album

    @property
    def rules(self) -> RuleSet | None:
        return self._shared.rules.rule_set

    def use_rules(self, rules: str | os.PathLike[str] | RuleSet) -> None:
        """Change the rules. Tracks, ids and what was learned stay."""
        self._shared.rules = Rules(rules, self._shared.rules.backend, None)

    def add(self, name: str, weight: float = 1.0) -> Camera:
        """A camera also joins with its first frame. Add it to give it a weight or a calibration."""
        if name in self._cameras:
            raise PrimingError(f"the rig has a camera named {name!r} already")
        self._check_room(1)
        camera = Camera(self._shared, next(self._seeds))
        camera.weight = weight
        self._cameras[name] = camera
        return camera

    def remove(self, name: str) -> None:
        """Forget a camera and its tracks. One that merely sends no frames need not be removed."""
        if self._cameras.pop(name, None) is None:
            raise PrimingError(f"the rig has no camera named {name!r}")

    def detect(
        self, detector: Callable[[np.ndarray], Any], frames: Frames, stamps: Stamps, poses: Poses = None
    ) -> dict[str, Detections]:
        """The objects in each camera's BGR frame, from one call of the detector. Stamps are in seconds."""
        if not self.settings.canvas and (canvas := canvas_of(detector)):
            self.settings = replace(self.settings, canvas=canvas)
        view = self.plan(frames, stamps, poses=poses)
        least_score = hint_level(self.settings.min_score)
        return self.resolve(view, None if view.idle else ask(detector, view.image, least_score))

    def plan(
        self,
        frames: Frames,
        stamps: Stamps,
        priors: Mapping[str, Mapping[str, np.ndarray]] | None = None,
        poses: Poses = None,
    ) -> View:
        """What to show the detector. `priors` are maps by camera and target, if the rules ran elsewhere."""
        shared, settings = self._shared, self.settings
        times = self._advance(frames, stamps, poses, to_plan=True)
        images = {name: Frame.of(frame) for name, frame in frames.items()}
        cameras = {name: self._cameras[name] for name in frames}
        requests = {name: cameras[name].request(images[name], (priors or {}).get(name)) for name in frames}
        canvas = settings.canvas or shared.budget.canvas(
            [image.size for image in images.values()], settings.budget
        )
        # A fixed canvas is kept filled, unless the user has asked for nothing but the priors' regions.
        may_idle = not (settings.canvas and settings.full_frame_interval)
        layouts = self._planner.plan(requests, canvas, shared.detector.strong, may_idle)
        image = mosaic.blank(canvas)
        questions = {
            name: (camera, camera.show(image, layouts[name], images[name], requests[name]))
            for name, camera in cameras.items()
        }
        return View(image, times, layouts, questions, shared, shared.pace.asked())

    def resolve(self, view: View, answer: Any) -> dict[str, Detections]:
        """The objects in each of the view's frames: those in the detector's answer, and those carried."""
        shared, settings, questions = self._shared, self.settings, view._questions
        if view._owner is not shared:
            raise PrimingError("this view was planned by another Focuser or Rig")
        sizes = {name: question.tracks.size for name, (_, question) in questions.items()}
        seen = mosaic.measured(Detections.of(answer), view.layouts, sizes)
        timings = [
            camera.timing(question) for camera, question in questions.values() if camera.is_awaited(question)
        ]
        if timings:
            shared.pace.answered(view._number, timings)
        found = {name: camera.resolve(question, seen[name]) for name, (camera, question) in questions.items()}
        estimators = [camera.estimator for camera, _ in questions.values() if camera.estimator.is_settled]
        if timings and estimators and not settings.canvas:
            hits, misses = sum(each.found for each in estimators), sum(each.missed for each in estimators)
            shared.budget.adapt(hits, misses, settings.recall, settings.budget, shared.pace)
        return found

    def track(self, frames: Frames, stamps: Stamps, poses: Poses = None) -> dict[str, Detections]:
        """The known objects, moved to these frames without a look."""
        self._advance(frames, stamps, poses, to_plan=False)
        return {name: self._cameras[name].tracks for name in frames}

    def save(self, path: str | os.PathLike[str]) -> list[Path]:
        """Add what has been learned to a rules file, and give the files that were written.

        It takes about a second for each class. This alone may be called from another thread.
        """
        from ctx_priming_ros.learning import lessons  # it loads scikit-learn, which frames do not need

        return lessons.save(self.album.pages, self.rules, int(self.settings.seed), path)

    def _advance(self, frames: Frames, stamps: Stamps, poses: Poses, to_plan: bool) -> dict[str, float]:
        if not isinstance(frames, Mapping) or not frames:
            raise PrimingError('expected one or more frames by camera, such as {"front": image}')
        if not isinstance(stamps, Mapping):
            stamps = dict.fromkeys(frames, stamps)
        if missing := [name for name in frames if name not in stamps]:
            raise PrimingError(f"there is no stamp for the camera {missing[0]!r}")
        if poses is not None and not (
            isinstance(poses, Mapping) and poses.keys() <= {*frames, *self._cameras}
        ):
            raise PrimingError('expected poses by camera, such as {"front": pose}')
        new = [name for name in frames if name not in self._cameras]
        self._check_room(len(new))
        for name in new:
            self.add(name)
        for name, frame in frames.items():
            self._cameras[name].advance(frame, stamps[name], (poses or {}).get(name), to_plan)
        return {name: stamps[name] for name in frames}

    def _check_room(self, more: int) -> None:
        if len(self._cameras) + more > MOST_CAMERAS:
            raise PrimingError(f"a rig serves at most {MOST_CAMERAS} cameras")
