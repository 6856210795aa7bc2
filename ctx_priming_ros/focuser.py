"""The Python API for video: decides where a detector looks in each frame, and remembers what it saw."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.learning.album import Album
from ctx_priming_ros.prior.rule_set import RuleSet
from ctx_priming_ros.recall.audit import Audit
from ctx_priming_ros.rig import Rig, View
from ctx_priming_ros.settings import LIVE, Settings

NAME = "camera"


class Focuser:
    """A `Rig` of one camera."""

    def __init__(
        self,
        rules: str | os.PathLike[str] | RuleSet = LIVE,
        canvas: Size | int | None = None,
        *,
        camera_matrix: Any = None,
        distortion: Any = None,
        **settings: Any,
    ) -> None:
        """`rules` is "live", a shipped rule set's name or a file's path. See `Settings` for the rest."""
        self._rig = Rig(rules, canvas, **settings)
        self.camera = self._rig.add(NAME)
        if camera_matrix is not None or distortion is not None:
            self.camera.calibrate(camera_matrix, distortion)

    def detect(
        self, detector: Callable[[np.ndarray], Any], frame: np.ndarray | Frame, stamp: float, pose: Any = None
    ) -> Detections:
        """The objects in a BGR frame, from one call of the detector. `stamp` is in seconds."""
        return self._rig.detect(detector, {NAME: frame}, {NAME: stamp}, {NAME: pose})[NAME]

    def plan(
        self,
        frame: np.ndarray | Frame,
        stamp: float,
        priors: Mapping[str, np.ndarray] | None = None,
        pose: Any = None,
    ) -> View:
        """What to show the detector. `priors` are maps by target, if the rules were run elsewhere."""
        return self._rig.plan(
            {NAME: frame}, {NAME: stamp}, None if priors is None else {NAME: priors}, {NAME: pose}
        )

    def resolve(self, view: View, answer: Any) -> Detections:
        """The objects in the view's frame: those in the detector's answer, and those carried."""
        return self._rig.resolve(view, answer)[NAME]

    def track(self, frame: np.ndarray | Frame, stamp: float, pose: Any = None) -> Detections:
        """The known objects, moved to this frame without a look."""
        return self._rig.track({NAME: frame}, {NAME: stamp}, {NAME: pose})[NAME]

    def save(self, path: str | os.PathLike[str]) -> list[Path]:
        """See `Rig.save`."""
        return self._rig.save(path)

    @property
    def tracks(self) -> Detections:
        return self.camera.tracks

    @property
    def confirmed(self) -> Detections | None:
        return self.camera.confirmed

    @property
    def audit(self) -> Audit:
        return self.camera.audit

    @property
    def warning(self) -> str:
        return self.camera.warning

    @property
    def prior(self) -> np.ndarray | None:
        return self.camera.prior

    @property
    def rules(self) -> RuleSet | None:
        return self._rig.rules

    @property
    def settings(self) -> Settings:
        return self._rig.settings

    @settings.setter
    def settings(self, settings: Settings) -> None:
        self._rig.settings = settings

    @property
    def album(self) -> Album:
        return self._rig.album

    @album.setter
    def album(self, album: Album) -> None:
        self._rig.album = album
