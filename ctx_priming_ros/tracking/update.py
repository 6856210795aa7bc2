"""What one answer does to the tracks: it corrects, starts, confirms and loses them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ctx_priming_ros.core.boxes import INWARD, between, box_sizes, centres
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.tracking.association import Association
from ctx_priming_ros.tracking.measurements import Measurements, same_classes, shared_areas
from ctx_priming_ros.tracking.parameters import TRACKING
from ctx_priming_ros.tracking.tracks import STATE, Tracks

MOST_TRACKS = 1000


@dataclass(frozen=True, eq=False)
class Chances:
    """For each track, the chance that an answer holds a box on it, and one that reaches `min_score`."""

    any_box: np.ndarray
    strong_box: np.ndarray


def updated(
    tracks: Tracks,
    seen: Measurements,
    pairs: Association,
    chances: Chances,
    min_score: float,
    ids: Iterator[int],
) -> tuple[Tracks, np.ndarray]:
    """The tracks after an answer, and the ids of those that it confirmed."""
    count, new = len(tracks), pairs.partners < 0
    state = np.concatenate([tracks.state, np.zeros(np.count_nonzero(new), STATE)], dtype=STATE)
    state["id"][count:] = [next(ids) for _ in range(count, len(state))]
    state["born"][count:], state["mismatch"][count:] = tracks.time, TRACKING.vanished / 2
    state["untested"][:count] *= 1 - np.where(tracks.lost, chances.any_box, chances.strong_box)
    state["untested"][count:] = 1

    rows = pairs.partners.copy()
    rows[new] = np.arange(count, len(state))
    boxes = np.concatenate([tracks.found.boxes_xyxy, seen.found.boxes_xyxy[new]])
    whole = ~pairs.cut.any(1)
    boxes[rows], state[rows] = _corrected(boxes[rows], state[rows], seen, pairs, tracks)
    state["presence"][:count] = _after_a_miss(tracks, chances.any_box)
    state["presence"][rows] = 1
    state["seen"][rows[whole | new]] = tracks.time
    sure = min_score + TRACKING.sure * (1 - min_score)
    needed = np.where(state["hits"] > 1, min_score, sure)
    confirmed = ~state["confirmed"] & (state["hits"] > 0) & (state["score"] >= needed)
    state["confirmed"] |= confirmed

    # A whole detection gives its class and shapes to its track.
    sources = np.arange(len(state))
    sources[rows[whole | new]] = count + np.flatnonzero(whole | new)
    found = Detections.joined([tracks.found, seen.found])[sources].with_boxes(boxes)
    return Tracks(tracks.time, tracks.size, found, state), state["id"][confirmed]


def _after_a_miss(tracks: Tracks, chances: np.ndarray) -> np.ndarray:
    """By Bayes' rule."""
    presence = tracks.state["presence"]
    before = np.minimum(presence, 1 - (1 - TRACKING.most_presence) * chances)
    return np.asarray(before * (1 - chances) / (1 - before * chances))


def _corrected(
    boxes: np.ndarray, state: np.ndarray, seen: Measurements, pairs: Association, tracks: Tracks
) -> tuple[np.ndarray, np.ndarray]:
    """The boxes and states of the tracks that were detected, in the order of the detections."""
    fresh, scores, whole = seen.found.boxes_xyxy, seen.found.scores, ~pairs.cut.any(1)
    followed = (state["hits"] > 0) & (state["presence"] >= TRACKING.least_presence)

    # As in a Kalman filter. A detection is less exact if it is weaker or coarser than its track.
    weaker = between(state["score"] / np.maximum(scores, 1e-3), 0.5, 3)
    coarser = state["zoom"] / seen.zooms
    noise = TRACKING.box_noise**2 * weaker**4 * coarser
    gain = np.where(followed, state["drift"] ** 2 / (state["drift"] ** 2 + noise + 1e-12), 1)
    target = np.where(pairs.cut, np.minimum(boxes * INWARD, fresh * INWARD) * INWARD, fresh)
    # One that is both, and at odds with a box that is followed well, tells only where the object is.
    vague = followed & whole & (weaker > 1) & (coarser > 1) & (pairs.overlaps < TRACKING.same_object_iou)
    vague &= state["drift"] < TRACKING.drift_per_second
    target[vague] = (boxes + (centres(fresh) - centres(boxes))[:, (0, 1, 0, 1)])[vague]
    correction = gain[:, None] * (target - boxes)
    seconds = tracks.time - state["seen"] + TRACKING.velocity_time
    state["velocity"] += centres(correction) * ((whole & (state["hits"] > 0)) / seconds)[:, None]
    boxes = boxes + correction
    guessed = (pairs.cut & (pairs.partners < 0)[:, None]) * INWARD * box_sizes(fresh)[:, None] / 2
    boxes = between(boxes - guessed, 0, np.array(tracks.size * 2))

    # A coarser look than the one that gave the score says little against it.
    better = (scores >= state["score"]) | (state["hits"] == 0)
    fall = TRACKING.score_fall * np.minimum(seen.zooms / np.maximum(state["zoom"], 1e-6), 1) ** 4
    counts = whole | (state["hits"] == 0)
    state["score"] += counts * np.where(better, 1, fall) * (scores - state["score"])
    state["zoom"] = np.where(counts & better, seen.zooms, state["zoom"])
    learning = np.where(state["hits"] > 0, TRACKING.score_fall * whole, 1)
    state["colours"] += learning[:, None] * (pairs.colours - state["colours"])
    state["drift"] *= np.where(whole, 1 - gain, 1 - gain / 2)
    state["hits"] += whole
    return boxes, state


def pruned(tracks: Tracks, carry: float) -> Tracks:
    """With doubles and stale tracks lost. A lost track ends, at once if it was never confirmed."""
    state, ages = tracks.state.copy(), tracks.time - tracks.state["seen"]
    state["presence"][_doubles(tracks)] = 0
    state["presence"][ages > max(carry, TRACKING.hint_time) + 0.5] = 0
    tracks = Tracks(tracks.time, tracks.size, tracks.found, state)
    kept = ~tracks.lost | (state["confirmed"] & (ages <= carry + TRACKING.recovery_time))

    if len(state) > MOST_TRACKS:
        kept[np.argsort(-state["score"] * tracks.reliability * kept)[MOST_TRACKS:]] = False
    return tracks.where(kept)


def _doubles(tracks: Tracks) -> np.ndarray:
    """The indices of the tracks that lie on one which was seen since, or of which they are a part."""
    rows, columns, shared, own, other = shared_areas(tracks.found, tracks.found)
    state, whole = tracks.state, tracks.state["hits"] > 0
    overlap = shared / np.where(whole[rows], own + other - shared, own)
    double = (overlap >= TRACKING.same_object_iou) & (whole & ~tracks.lost)[columns]
    double &= (state["seen"][rows] < state["seen"][columns]) | ~whole[rows]
    rows, columns = rows[double], columns[double]
    return np.asarray(rows[same_classes(tracks.found.classes[rows], tracks.found.classes[columns])])
