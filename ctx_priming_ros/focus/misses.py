"""The misses that one answer reveals, each as a class and the seconds that it stands for."""

from typing import Any, NamedTuple

import numpy as np

from ctx_priming_ros.core.matching import match
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.focus.attention import Plan
from ctx_priming_ros.focus.looks import Look
from ctx_priming_ros.focus.sightings import Sightings
from ctx_priming_ros.focus.tracks import REMEMBERED, Tracks
from ctx_priming_ros.focus.tracks import SURE as WHOLE_OBJECT
from ctx_priming_ros.focus.unseen import LIFETIME, Unseen

SURE = 0.5  # the score from which a detection counts as an object
FOUND_IOU = 0.5


class Miss(NamedTuple):
    name: Any
    seconds: float
    unseen: bool  # nothing was near it, and its place had not just been shown: more pixels would have helped


def late_finds(plan: Plan, sightings: Sightings, unseen: Unseen, step: float, longest: float) -> list[Miss]:
    """New objects, and tracks that had slipped. Each went wrong halfway through its wait, on average."""
    found, state, misses = sightings.look.found, sightings.tracks.state, []
    rows = np.flatnonzero(~sightings.look.cut.any(1) & ~sightings.vague)
    partners = sightings.partners[rows]
    new = np.append(state["hits"], 0)[partners] == 0
    slipped = ~new & (sightings.overlaps[rows] < FOUND_IOU) & (found.scores[rows] >= SURE)
    for row, partner in zip(rows[slipped], partners[slipped], strict=True):
        waited = plan.stamp - state["seen"][partner]
        misses.append(Miss(found.classes[row : row + 1].item(), max(waited - step, 0) / 2, False))
    for row in rows[new]:
        waited = min(_waited(plan, unseen, found.boxes_xyxy[row]), longest)
        weight = min(max(found.scores[row] / WHOLE_OBJECT, 0), 1) ** 4
        misses.append(Miss(found.classes[row : row + 1].item(), weight * max(waited - step, 0) / 2, True))
    return misses


def lapses(tracks: Tracks, carry: float, step: float) -> list[Miss]:
    """Objects that are out of the output for want of a look. Once forgotten, they stay out for a while."""
    state = tracks.state
    overdue = tracks.glimpse.stamp - state["seen"] - carry
    lapsed = (overdue > 1e-6) & (state["belief"] > 0.8) & (state["score"] >= SURE) & (state["hits"] > 0)
    lapsed &= (state["doubt"] < 0.7) & (state["looked"] <= state["seen"])
    seconds = step + LIFETIME * (overdue[lapsed] > REMEMBERED + 1e-6)
    return [
        Miss(*miss, True)
        for miss in zip(tracks.found.classes[lapsed].tolist(), seconds.tolist(), strict=True)
    ]


def checked(plan: Plan, seen: Look, carried: Detections, unseen: Unseen, seconds: float) -> list[Miss]:
    """What the output would have lacked without a spot check, over the seconds since the last one."""
    on_check, whole = seen.tiles == plan.check_tile, ~seen.cut.any(1)
    objects = seen.found[on_check & whole & (seen.found.scores >= SURE)]
    if not plan.check or not len(objects):
        return []
    output = Detections.joined([seen.found[whole & ~on_check], carried])
    missed = objects[
        match(objects.boxes_xyxy, output.boxes_xyxy, FOUND_IOU, (objects.classes, output.classes)) < 0
    ]
    if not len(missed):
        return []
    boxes = missed.boxes_xyxy
    alone = match(boxes, output.boxes_xyxy, 0.1) < 0
    return [
        Miss(name, weight * seconds, bool(apart and _waited(plan, unseen, box) > 0.2))
        for name, weight, apart, box in zip(
            missed.classes.tolist(), plan.check.weights(boxes), alone, boxes, strict=True
        )
    ]


def _waited(plan: Plan, unseen: Unseen, box: np.ndarray) -> float:
    return float(plan.waiting[unseen.place_of(box.tolist())])
