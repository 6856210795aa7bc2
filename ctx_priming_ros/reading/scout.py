"""One camera of an Inventory: follows its motion, looks where something is new, and tracks what it finds."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ctx_priming_ros.core.boxes import INWARD, areas, centres, intersections
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.geometry.lens import Lens
from ctx_priming_ros.geometry.triangulation import EDGE
from ctx_priming_ros.motion.camera import CameraMotion, moved_boxes, turn_between
from ctx_priming_ros.motion.clock import Clock
from ctx_priming_ros.motion.pyramid import Pyramid
from ctx_priming_ros.primer import Primer
from ctx_priming_ros.reading.choosing import SLACK, Chooser
from ctx_priming_ros.reading.crops import Crop, cut_out
from ctx_priming_ros.reading.looks import Looker
from ctx_priming_ros.reading.parameters import READING
from ctx_priming_ros.tracking.association import associate
from ctx_priming_ros.tracking.measurements import Measurements
from ctx_priming_ros.tracking.parameters import TRACKING
from ctx_priming_ros.tracking.prediction import predicted
from ctx_priming_ros.tracking.tracks import Tracks
from ctx_priming_ros.tracking.update import Chances, updated

FOUND_AGAIN = 0.8  # the chance that a look finds a tracked thing that is still there
MOST_DRIFT = 1.5  # see TrackingParameters
MOST_GROWTH = 4.0  # of a box's side since the detector saw it


@dataclass(frozen=True, eq=False)
class Sighting:
    track: int
    label: str
    score: float
    crop: Crop


class Scout:
    def __init__(self, looker: Looker, primer: Primer | None, min_score: float) -> None:
        self._looker, self._primer, self._min_score = looker, primer, min_score
        self.clock, self._ids = Clock(), itertools.count(1)
        self.lens: Lens | None = None
        self.chooser: Chooser | None = None
        self._pyramid: Pyramid | None = None
        self._pose: np.ndarray | None = None
        self._cut, self._fast = True, False  # of the last step: it could not be followed; it was a fast turn
        self._tracks = Tracks.none(0, (1, 1))
        self._sides: dict[int, np.ndarray] = {}  # of each track's last detection

    @property
    def remembered(self) -> list[int]:
        """The tracks that may be seen again."""
        return list(self._tracks.state["id"].tolist())

    @property
    def in_view(self) -> dict[int, np.ndarray]:
        """The box of each track that is surely on its object. Time alone casts no doubt on a still one."""
        tracks, state = self._tracks, self._tracks.state
        drifts = state["drift"] - TRACKING.drift_per_second * (tracks.time - state["seen"])
        sure = ~tracks.lost & (drifts < MOST_DRIFT)
        boxes = zip(state["id"][sure].tolist(), tracks.found.boxes_xyxy[sure], strict=True)
        return {id_: box for id_, box in boxes if (box[2:] - box[:2] < MOST_GROWTH * self._sides[id_]).all()}

    @property
    def clearly_in_view(self) -> dict[int, np.ndarray]:
        """Without the boxes at the frame's edge, which are followed poorly."""
        return {id_: box for id_, box in self.in_view.items() if _is_whole(box, self._tracks.size)}

    def step(
        self, frame: Frame, follows: bool, pose: np.ndarray | None, source: str, items: Mapping[int, bool]
    ) -> list[Sighting]:
        """What the detector saw in the frame of the clock's last tick. Most frames never reach it.

        `items` are the tracks that are no false alarms, each with whether it needs a look at once.
        """
        now, stamp = self.clock.now, self.clock.stamp or 0.0
        pause = READING.step / (1 + self._fast)
        if follows and not self._cut and now - self._tracks.time < pause - SLACK:
            return []
        pyramid, chooser = self._follow(frame, follows, pose)
        known, urgent = self._worth_a_look(items)
        if not chooser.is_time(now, bool(urgent.any())):
            return []
        regions, zooms = chooser.choose(frame, pyramid, now, known, urgent)
        if not len(regions):
            return []
        image = frame.bgr(frame.size)
        seen = self._looker.look(image, regions, zooms, known)
        found, ids = seen.found, self._track(seen, regions[zooms > 0.5], pyramid)
        sightings = []
        for row in np.flatnonzero(found.scores >= self._min_score).tolist():
            box, corners = found.boxes_xyxy[row].copy(), None if found.corners is None else found.corners[row]
            crop = Crop.of(cut_out(image, box, corners), stamp, source, box, _is_whole(box, frame.size))
            sightings.append(Sighting(ids[row], str(found.classes[row]), float(found.scores[row]), crop))
        return sightings

    def _worth_a_look(self, items: Mapping[int, bool]) -> tuple[np.ndarray, np.ndarray]:
        """The boxes of the items and of what is coming in over the frame's edge, and which cannot wait."""
        boxes, urgent = [], []
        for id_, box in self.in_view.items():
            entering = (
                not _is_whole(box, self._tracks.size)
                and (box[2:] - box[:2] > READING.better * self._sides[id_]).any()
            )
            if entering or id_ in items:
                boxes.append(box)
                urgent.append(entering or items[id_])
        return np.reshape(boxes, (-1, 4)), np.array(urgent, bool)

    def look_afresh(self) -> None:
        """The next frame is looked at whole."""
        self.chooser, self._cut = None, True

    def _follow(self, frame: Frame, follows: bool, pose: np.ndarray | None) -> tuple[Pyramid, Chooser]:
        """Move the tracks and the maps to this frame. After a cut, all is new."""
        before, after, turn, now = self._pyramid, Pyramid.of(frame), None, self.clock.now
        if self.lens and pose is not None and self._pose is not None:
            turn = turn_between(self.lens, self._pose, pose, frame.size)
        self._pyramid, self._pose = after, pose
        # After an outage, a like background does not show that the view is the same.
        follows = follows and now - self._tracks.time < TRACKING.recovery_time
        if before and self.chooser and follows and before.size == after.size:
            motion = CameraMotion.between(before, after, turn)
            if motion.followed:
                middle = np.array([[0.49, 0.49, 0.51, 0.51]]) * (frame.size * 2)
                shift = math.dist(*centres(np.vstack([middle, moved_boxes(motion.homography, middle)])))
                self._cut, self._fast = (
                    False,
                    shift / max(frame.size) > READING.fast * (now - self._tracks.time),
                )
                self._tracks = predicted(self._tracks, before, after, motion, now, self._min_score)
                self.chooser.move(motion.homography)
                return after, self.chooser
        # The first frame is looked at whole, as is each of a row of unrelated photos.
        self.chooser = Chooser(after, self._primer, whole=self._cut)
        self._tracks, self._cut, self._fast = Tracks.none(now, frame.size), True, False
        return after, self.chooser

    def _track(self, seen: Measurements, regions: np.ndarray, pyramid: Pyramid) -> list[int]:
        """Correct the tracks, and give the id of each detection's."""
        tracks, boxes = self._tracks, self._tracks.found.boxes_xyxy
        chances = FOUND_AGAIN * (
            areas(intersections(boxes, regions)).max(1, initial=0) >= 0.99 * areas(boxes)
        )
        pairs = associate(tracks, seen, pyramid, self._min_score)
        after, _ = updated(tracks, seen, pairs, Chances(chances, chances), self._min_score, self._ids)
        new = pairs.partners < 0
        ids = after.state["id"][np.where(new, len(tracks) + np.cumsum(new) - 1, pairs.partners)].tolist()
        self._tracks, fresh = after, seen.found.boxes_xyxy
        self._sides |= dict(zip(ids, fresh[:, 2:] - fresh[:, :2], strict=True))
        # What has not changed is not looked at, so a track has no age limit while it is in view.
        recent = after.time - after.state["seen"] < TRACKING.recovery_time
        self._tracks = after.where(recent | np.isin(after.state["id"], list(self.in_view)))
        self._sides = {id_: self._sides[id_] for id_ in self.remembered}
        return list(ids)


def _is_whole(box_xyxy: np.ndarray, size: Size) -> bool:
    """Whether the box keeps clear of the frame's edge: at a word's ends, by the gap between two letters."""
    width, height = box_xyxy[2:] - box_xyxy[:2]
    gap = height / 3 * (width > height)
    return bool(((box_xyxy - [0, 0, *size]) * INWARD > EDGE + gap * np.array([1, 0, 1, 0])).all())
