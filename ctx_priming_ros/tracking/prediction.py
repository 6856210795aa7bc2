"""Moves tracks to the next frame: by the camera's motion, their own velocity, and optical flow."""

import math

import numpy as np

from ctx_priming_ros.core.boxes import INWARD, areas, between, box_sizes, centres
from ctx_priming_ros.motion.camera import CameraMotion, moved_boxes
from ctx_priming_ros.motion.flow import BoxFlow, follow
from ctx_priming_ros.motion.pyramid import Pyramid
from ctx_priming_ros.tracking.parameters import TRACKING
from ctx_priming_ros.tracking.tracks import Tracks

AT_EDGE = 3.0  # pixels from the frame's edge, within which a box touches it


def predicted(tracks: Tracks, before: Pyramid, after: Pyramid, motion: CameraMotion, time: float) -> Tracks:
    """A lost track has no pixels to follow, and coasts."""
    if not len(tracks):
        return Tracks(time, tracks.size, tracks.found, tracks.state)
    seconds, boxes, state = time - tracks.time, tracks.found.boxes_xyxy, tracks.state.copy()
    with_camera = moved_boxes(motion.homography, boxes)
    moved = with_camera + state["velocity"][:, (0, 1, 0, 1)] * seconds
    state["colours"] *= motion.gain
    if not motion.followed:
        state["presence"] = 0

    limits = np.array(tracks.size * 2)
    state["presence"] *= areas(between(moved, 0, limits)) > areas(moved) / 4
    live = np.flatnonzero(state["presence"] >= TRACKING.least_presence)
    flow = follow(before, after, boxes[live], moved[live]) if motion.comparable else BoxFlow.none(moved[live])
    held = flow.mismatch < 2 * state["mismatch"][live] + TRACKING.vanished
    state["presence"][live] *= held
    state["mismatch"][live] += (flow.mismatch - state["mismatch"][live]) / 2
    live = live[held]
    moved[live] = flow.boxes_xyxy[held]

    middles = centres(moved)
    own, weight = middles - centres(with_camera), 1 - math.exp(-seconds / TRACKING.velocity_time)
    state["velocity"] += weight * (own / seconds - state["velocity"])
    state["image_velocity"] += weight * ((middles - centres(boxes)) / seconds - state["image_velocity"])
    state["untested"] += (1 - state["untested"]) * (1 - math.exp(-seconds / TRACKING.hint_time))
    state["drift"] += TRACKING.drift_per_second * seconds
    state["drift"] += TRACKING.drift_per_length * np.hypot(*own.T) / box_sizes(boxes)
    state["drift"][live] += (
        TRACKING.drift_per_scatter * flow.scatter + TRACKING.drift_per_mismatch * flow.mismatch
    )[held]

    # An object that is coming into view goes on beyond the frame's edge.
    edges = limits * (INWARD < 0)
    entering = (np.abs(boxes - edges) < AT_EDGE) & ((moved - boxes) * INWARD > 0)
    in_view = between(np.where(entering, edges, moved), 0, limits)[live]
    thick = (in_view[:, 2:] - in_view[:, :2]).min(1) >= 1
    state["presence"][live] *= thick
    moved[live[thick]] = in_view[thick]
    usable = (moved[:, 2:] > moved[:, :2]).all(1) & (np.abs(moved).max(1) < 10 * limits.max())
    return Tracks(time, tracks.size, tracks.found.with_boxes(moved), state).where(usable)
