"""Moves tracks to the next frame: by the camera's motion, their own velocity, and optical flow."""

import math

import numpy as np

from ctx_priming_ros.core.boxes import INWARD, areas, between, box_sizes, centres
from ctx_priming_ros.core.matching import touching
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.motion.camera import CameraMotion, moved_boxes
from ctx_priming_ros.motion.flow import follow
from ctx_priming_ros.motion.pyramid import Pyramid
from ctx_priming_ros.tracking.measurements import same_classes
from ctx_priming_ros.tracking.parameters import TRACKING
from ctx_priming_ros.tracking.tracks import Tracks

AT_EDGE = 3.0  # pixels from the frame's edge, within which a box touches it


def predicted(
    tracks: Tracks, before: Pyramid, after: Pyramid, motion: CameraMotion, time: float, min_score: float
) -> Tracks:
    """A lost track has no pixels to follow, and a faint one is not worth the time, so those coast."""
    if not len(tracks):
        return Tracks(time, tracks.size, tracks.found, tracks.state)
    seconds, boxes, state = time - tracks.time, tracks.found.boxes_xyxy, tracks.state.copy()
    with_camera = moved_boxes(motion.homography, boxes)
    moved = with_camera + state["velocity"][:, (0, 1, 0, 1)] * seconds
    limits = np.array(tracks.size * 2)
    state["presence"] *= (motion.followed or motion.comparable) & (
        areas(between(moved, 0, limits)) > areas(moved) / 4
    )
    worthwhile = state["confirmed"] | (state["score"] >= TRACKING.faint * min_score)
    rows = np.flatnonzero((state["presence"] >= TRACKING.least_presence) & worthwhile)
    if motion.comparable and len(rows):
        moved[rows], state[rows] = _followed(
            before, after, tracks.found[rows], moved[rows], state[rows], motion.followed
        )

    middles = centres(moved)
    own, weight = middles - centres(with_camera), 1 - math.exp(-seconds / TRACKING.velocity_time)
    state["velocity"] += weight * (own / seconds - state["velocity"])
    state["image_velocity"] += weight * ((middles - centres(boxes)) / seconds - state["image_velocity"])
    state["colours"] *= motion.gain
    state["untested"] += (1 - state["untested"]) * (1 - math.exp(-seconds / TRACKING.hint_time))
    state["drift"] += TRACKING.drift_per_second * seconds * np.where(worthwhile, 1, 4)
    state["drift"] += TRACKING.drift_per_length * np.hypot(*own.T) / box_sizes(boxes)

    # An object that is coming into view goes on beyond the frame's edge, though not for ever.
    edges = limits * (INWARD < 0)
    entering = (np.abs(boxes - edges) < AT_EDGE) & ((moved - boxes) * INWARD > 0)
    entering &= (state["seen"] == tracks.time)[:, None]
    halves = (boxes[:, 2:] - boxes[:, :2])[:, (0, 1, 0, 1)] / 2
    in_view = between(moved - entering * halves * INWARD, 0, limits)
    state["presence"] *= (in_view[:, 2:] - in_view[:, :2]).min(1) >= 1
    moved = np.where(state["presence"][:, None] >= TRACKING.least_presence, in_view, moved)
    usable = (moved[:, 2:] > moved[:, :2]).all(1) & (np.abs(moved).max(1) < 10 * limits.max())
    return Tracks(time, tracks.size, tracks.found.with_boxes(moved), state).where(usable)


def _followed(
    before: Pyramid,
    after: Pyramid,
    found: Detections,
    expected_xyxy: np.ndarray,
    state: np.ndarray,
    same_view: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Where the view as a whole could not be followed, a box must look just as it did."""
    flow = follow(before, after, found.boxes_xyxy, expected_xyxy)
    held = flow.mismatch < (2 * state["mismatch"] + TRACKING.vanished) * (1 if same_view else 0.4)
    state["presence"] *= held
    state["mismatch"] += (flow.mismatch - state["mismatch"]) / 2
    state["drift"] += TRACKING.drift_per_scatter * flow.scatter + TRACKING.drift_per_mismatch * flow.mismatch
    # Flow follows whatever is in front, so a box behind another goes on by its velocity, once it has one.
    covered = _covered(found, state["confirmed"]) * (
        state["seen"] - state["born"] > TRACKING.velocity_time / 2
    )
    trust = held * np.maximum(1 - covered / TRACKING.hidden, 0)
    return expected_xyxy + trust[:, None] * (flow.boxes_xyxy - expected_xyxy), state


def _covered(found: Detections, solid: np.ndarray) -> np.ndarray:
    """The largest share of each box that a solid one hides. The box that reaches lower is in front.

    Only boxes of one class count, as a rider is not behind the bicycle.
    """
    boxes, covered = found.boxes_xyxy, np.zeros(len(found))
    behind, front, shared = touching(boxes, boxes)
    hides = (
        solid[front]
        & (boxes[front, 3] > boxes[behind, 3])
        & same_classes(found.classes[behind], found.classes[front])
    )
    np.maximum.at(covered, behind[hides], shared[hides])
    return np.asarray(covered / areas(boxes))
