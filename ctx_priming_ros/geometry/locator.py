"""Gives one camera's tracks their positions in the world."""

import math
from collections import OrderedDict
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.core.names import is_among, name_for
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.geometry.ground import on_the_ground
from ctx_priming_ros.geometry.lens import Lens
from ctx_priming_ros.geometry.triangulation import Sightlines, is_whole, triangulate, views_of

MOST_OBJECTS = 2000  # beyond these, the one that was seen longest ago is forgotten
# To one camera, a thing that moves along the camera's own path looks exactly like a still one of another
# size. So the usual movers get no position that would give them an unlikely height, in metres.
HEIGHTS = {
    "person": (1.2, 2.2),
    "pedestrian": (1.2, 2.2),
    "bicycle": (0.7, 1.6),
    "motorcycle": (0.8, 1.8),
    "car": (1.1, 2.4),
    "truck": (1.4, 4.6),
    "bus": (2.0, 4.8),
}


def plausible(label: object, height: float) -> bool:
    least, most = HEIGHTS.get(name_for(str(label)), (0, math.inf))
    return least <= height <= most


@dataclass
class _Object:
    lines: Sightlines = field(default_factory=Sightlines)
    position: np.ndarray = field(default_factory=lambda: np.full(3, np.nan))
    covariance: np.ndarray = field(default_factory=lambda: np.full((3, 3), np.nan))


class Locator:
    def __init__(self, lens: Lens, on_ground: Collection[str] = (), ground_z: float = 0.0) -> None:
        """`on_ground` names the classes that stand on the world's plane z = `ground_z`; "*" is all."""
        self.lens, self.on_ground, self.ground_z = lens, on_ground, ground_z
        self._objects: OrderedDict[int, _Object] = OrderedDict()
        self._origin: np.ndarray | None = None
        self._travelled = 0.0

    def observe(self, tracks: Detections, pose: np.ndarray, size: Size) -> None:
        """Take in the boxes that the detector has just seen, those of age 0, with their own frame's pose."""
        if self._origin is not None:
            self._travelled += math.dist(pose[:3, 3], self._origin)
        self._origin = pose[:3, 3].copy()
        fresh = is_whole(tracks.boxes_xyxy, size) & (True if tracks.ages is None else tracks.ages == 0)
        if tracks.ids is None or not fresh.any():
            return
        objects = [self._recall(id_) for id_ in tracks.ids[fresh].tolist()]
        views = views_of(tracks.boxes_xyxy[fresh], self.lens, pose, self._travelled)
        for thing, view in zip(objects, views, strict=True):
            thing.lines.add(view)
        results = zip(*triangulate([thing.lines for thing in objects]), strict=True)
        for thing, label, result in zip(objects, tracks.classes[fresh].tolist(), results, strict=True):
            position, covariance, height = result
            blank = 0 if plausible(label, height) else np.nan
            thing.position, thing.covariance = position + blank, covariance + blank

    def locate(
        self, tracks: Detections, pose: np.ndarray | None, size: Size
    ) -> tuple[np.ndarray, np.ndarray]:
        """(N, 3) positions of the objects' middles, and (N, 3, 3) covariances; NaN where unknown."""
        positions, covariances = np.full((len(tracks), 3), np.nan), np.full((len(tracks), 3, 3), np.nan)
        for row, id_ in enumerate([] if tracks.ids is None else tracks.ids.tolist()):
            if thing := self._objects.get(id_):
                positions[row], covariances[row] = thing.position, thing.covariance
        if self.on_ground and pose is not None:  # it holds for things that move too, so it goes first
            rows = np.flatnonzero([is_among(label, self.on_ground) for label in tracks.classes.tolist()])
            points, spreads = on_the_ground(tracks.boxes_xyxy[rows], size, self.lens, pose, self.ground_z)
            known = np.isfinite(points[:, 0])
            positions[rows[known]], covariances[rows[known]] = points[known], spreads[known]
        return positions, covariances

    def _recall(self, id_: int) -> _Object:
        thing = self._objects[id_] = self._objects.pop(id_, _Object())
        if len(self._objects) > MOST_OBJECTS:
            self._objects.popitem(last=False)
        return thing
