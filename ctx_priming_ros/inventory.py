"""The Python API that reads each sign once, and puts it on the map."""

import logging
import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ctx_priming_ros.adapters.reader import Reader
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.geometry.lens import Lens
from ctx_priming_ros.geometry.pose import as_pose
from ctx_priming_ros.io import rules_file
from ctx_priming_ros.primer import Primer
from ctx_priming_ros.prior.prior import Detector
from ctx_priming_ros.prior.rule_set import RuleSet
from ctx_priming_ros.reading.catalogue import Catalogue, Entry
from ctx_priming_ros.reading.clerk import Clerk
from ctx_priming_ros.reading.item import Item
from ctx_priming_ros.reading.looks import Looker
from ctx_priming_ros.reading.parameters import READING
from ctx_priming_ros.reading.route import Route
from ctx_priming_ros.reading.scout import Scout
from ctx_priming_ros.settings import LIVE, Settings

MOST_CAMERAS = 32
log = logging.getLogger(__name__)


@dataclass(eq=False)
class _Camera:
    scout: Scout
    clerk: Clerk
    unsettled: dict[Entry, float] = field(default_factory=dict)  # with the time of each one's last change
    warned: bool = False


class Inventory:
    """One item for each sign or object that a robot's cameras pass. Use it from one thread."""

    def __init__(
        self,
        detector: Detector,
        reader: Reader | None = None,
        rules: str | os.PathLike[str] | RuleSet = rules_file.DEFAULT,
        *,
        camera_matrix: Any = None,
        distortion: Any = None,
        min_score: float = 0.5,
        backend: str = "auto",
        first_id: int = 1,
    ) -> None:
        """`reader` takes a BGR picture and gives (text, score). With `rules="live"` there is no prior."""
        if reader is not None and not callable(reader):
            raise PrimingError("expected a reader that can be called; open a model's file with load_reader")
        self._reader, self._min_score = reader, Settings.of(min_score=min_score).min_score
        self._primer = None
        if rules != LIVE:
            self._primer = Primer(rules if isinstance(rules, RuleSet) else rules_file.load(rules), backend)
        self._looker, self._catalogue = Looker(detector, min_score), Catalogue(first_id)
        self._cameras: dict[str, _Camera] = {}
        self._route, self._pixels = Route(), 0
        self._lens = None if camera_matrix is None else Lens(camera_matrix, distortion)

    def calibrate(
        self, camera_matrix: Any, distortion: Any = None, model: str = "plumb_bob", camera: str = ""
    ) -> None:
        """`model` is `CameraInfo.distortion_model`."""
        self._camera(camera).scout.lens = Lens(camera_matrix, distortion, model)

    def add(
        self, frame: np.ndarray | Frame, stamp: float, pose: Any = None, camera: str = "", source: str = ""
    ) -> list[Item]:
        """Take a BGR frame, and give the items that have just settled or have changed.

        `stamp` is in seconds, and `pose` is 4x4, from the optical frame to the world. `source` names the
        frame, as a photo's file does.
        """
        frame, pose = Frame.of(frame), None if pose is None else as_pose(pose)
        state = self._camera(camera)
        if pose is not None:
            self._route.add(camera, pose[:3, 3])
            if not state.scout.lens and not state.warned:
                state.warned = True
                log.warning("Items get no position until the camera is calibrated: give `camera_matrix` too")
        follows = state.scout.clock.tick(stamp)
        self._pixels += frame.size[0] * frame.size[1]
        try:
            self._take(state, frame, follows, pose, source)
        except BaseException:  # else what the detector or reader failed on would count as read
            state.scout.look_afresh()
            raise
        return self._settled(state)

    def finish(self) -> list[Item]:
        """Every item, in the order in which they were found."""
        for state in self._cameras.values():
            state.unsettled.clear()
        for entry in self._catalogue.entries.values():
            entry.given = entry.item
        return self.items

    @property
    def items(self) -> list[Item]:
        """All so far, settled or not."""
        return [entry.item for entry in self._catalogue.entries.values()]

    @property
    def route(self) -> np.ndarray:
        """(N, 3) points along the way of the poses."""
        return self._route.points

    @property
    def shown(self) -> float:
        """The pixels that the detector was shown, as a share of the frames'."""
        return self._looker.pixels / max(self._pixels, 1)

    def prior(self, camera: str = "") -> np.ndarray | None:
        """The newest prior's map, if there is one."""
        chooser = self._cameras[camera].scout.chooser if camera in self._cameras else None
        return chooser.prior if chooser else None

    def _camera(self, name: str) -> _Camera:
        if name not in self._cameras:
            if len(self._cameras) >= MOST_CAMERAS:
                raise PrimingError(f"an inventory takes at most {MOST_CAMERAS} cameras")
            scout = Scout(self._looker, self._primer, self._min_score)
            scout.lens = self._lens
            self._cameras[name] = _Camera(scout, Clerk(name, self._catalogue, self._reader, self._min_score))
        return self._cameras[name]

    def _take(
        self, state: _Camera, frame: Frame, follows: bool, pose: np.ndarray | None, source: str
    ) -> None:
        scout, clerk = state.scout, state.clerk
        if sightings := scout.step(frame, follows, pose, source, clerk.wanted(pose)):
            if pose is not None and scout.lens:
                clerk.place(sightings, scout.lens, pose, self._route.travelled)
            state.unsettled |= dict.fromkeys(clerk.enter(sightings, scout.clearly_in_view), scout.clock.now)
            for entry in clerk.entries([sighting.track for sighting in sightings]):
                state.unsettled.setdefault(entry, scout.clock.now)  # its position may have moved
        clerk.keep_only(scout.remembered)

    def _settled(self, state: _Camera) -> list[Item]:
        now, news = state.scout.clock.now, []
        for entry, changed in list(state.unsettled.items()):
            if now - changed >= READING.settling - 1e-3:
                del state.unsettled[entry]
                entry = self._catalogue.current(entry)
                if entry not in state.unsettled and entry.is_news:
                    entry.given = entry.item
                    news.append(entry.item)
        return news
