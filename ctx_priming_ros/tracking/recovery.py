"""Gives a new track the id of the lost object that it continues."""

from collections import OrderedDict
from dataclasses import dataclass
from typing import Any

import numpy as np

from ctx_priming_ros.core.boxes import box_sizes, centres
from ctx_priming_ros.core.matching import best_pairs
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.geometry.lens import Lens
from ctx_priming_ros.geometry.triangulation import is_whole
from ctx_priming_ros.tracking.association import colour_distance
from ctx_priming_ros.tracking.measurements import same_classes
from ctx_priming_ros.tracking.parameters import TRACKING
from ctx_priming_ros.tracking.tracks import STATE, Tracks

MOST_PLACES = 1000
FAR = 1e4  # metres: where an object of unknown range is kept


def recovered(tracks: Tracks, new_ids: np.ndarray, lost: Tracks) -> Tracks:
    """With the id of a lost track on each of the new ones that is like it in place, size and colour."""
    heirs = np.flatnonzero(tracks.has_id(new_ids))
    if not len(heirs) or not len(lost):
        return tracks
    rows, columns = np.indices((len(heirs), len(lost))).reshape(2, -1)
    rows = heirs[rows]
    new, old = tracks.state[rows], lost.state[columns]
    here, there = tracks.found.boxes_xyxy[rows], lost.found.boxes_xyxy[columns]
    reach = box_sizes(there) * TRACKING.recovery_reach * np.sqrt(tracks.time - old["seen"] + 0.25)
    cost = (np.hypot(*(centres(here) - centres(there)).T) / reach) ** 2
    cost += (2 * np.log2(box_sizes(here) / box_sizes(there))) ** 2
    cost += colour_distance(new["colours"], old["colours"]) ** 2
    allowed = (cost < TRACKING.recovery_cost) & (old["id"] != new["id"])
    allowed[allowed] = same_classes(tracks.found.classes[rows[allowed]], lost.found.classes[columns[allowed]])
    partners = best_pairs(rows[allowed], columns[allowed], -cost[allowed], len(tracks))
    state, ids = tracks.state.copy(), lost.state["id"][partners[partners >= 0]]
    kept = ~tracks.has_id(ids)
    state["id"][partners >= 0] = ids
    return Tracks(tracks.time, tracks.size, tracks.found, state).where(kept)


@dataclass(frozen=True, eq=False)
class _Place:
    point: np.ndarray  # in the world
    half_sides: np.ndarray  # of its box, in pixels at a distance of one metre
    origin: np.ndarray | None  # where the camera stood, if the range is unknown
    name: Any
    colours: np.ndarray


class PlaceMemory:
    """Where in the world objects were last seen, so that one that the camera turns back to keeps its id."""

    def __init__(self, lens: Lens) -> None:
        self._lens = lens
        self._places: OrderedDict[int, _Place] = OrderedDict()

    def remember(self, tracks: Tracks, positions: np.ndarray, pose: np.ndarray) -> None:
        """From the confirmed tracks that were just seen whole. A position may be NaN."""
        boxes, state, origin = tracks.found.boxes_xyxy, tracks.state, pose[:3, 3]
        rays = self._lens.rays(centres(boxes)) @ pose[:3, :3].T
        fresh = state["confirmed"] & (state["seen"] == tracks.time) & is_whole(boxes, tracks.size)
        for row in np.flatnonzero(fresh).tolist():
            known, id_ = np.isfinite(positions[row, 0]), int(state["id"][row])
            point = positions[row] if known else origin + FAR * rays[row]
            half_sides = (boxes[row, 2:] - boxes[row, :2]) / 2 * ((point - origin) @ pose[:3, 2])
            self._places.pop(id_, None)
            self._places[id_] = _Place(
                point,
                half_sides,
                None if known else origin,
                tracks.found.classes[row],
                state["colours"][row].copy(),
            )
        while len(self._places) > MOST_PLACES:
            self._places.popitem(last=False)

    def expected(self, tracks: Tracks, pose: np.ndarray) -> Tracks:
        """The remembered objects that no live track follows, as lost tracks where this pose sees them."""
        live, origin = set(tracks.state["id"][~tracks.lost].tolist()), pose[:3, 3]
        places = {
            id_: place
            for id_, place in self._places.items()
            if id_ not in live
            and (place.origin is None or np.linalg.norm(place.origin - origin) < TRACKING.same_spot)
        }
        if not places:
            return Tracks.none(tracks.time, tracks.size)
        points = np.array([place.point for place in places.values()])
        middles, depths = self._lens.project(points, pose), (points - origin) @ pose[:3, 2]
        halves = np.array([place.half_sides for place in places.values()]) / np.maximum(depths, 1e-3)[:, None]
        state = np.zeros(len(places), STATE)
        state["id"], state["seen"] = list(places), tracks.time
        state["colours"] = [place.colours for place in places.values()]
        names = [place.name for place in places.values()]
        found = Detections(np.hstack([middles - halves, middles + halves]), state["score"], names)
        return Tracks(tracks.time, tracks.size, found, state).where(np.isfinite(middles[:, 0]))
