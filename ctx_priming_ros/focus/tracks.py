"""Tracks: the objects that the detector has seen, moved by optical flow between its looks."""

from dataclasses import dataclass

import numpy as np

from ctx_priming_ros.core.boxes import areas, between
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.focus.flow import Glimpse, Motion
from ctx_priming_ros.focus.looks import INWARD

STATE = np.dtype(
    [
        ("id", int),
        ("seen", float),  # the stamp at which the detector last saw it whole
        ("zoom", float),  # and the zoom
        ("looked", float),  # the stamp at which it was last shown to the detector
        ("hits", int),  # 0 for a hint: something seen only in part, and never put out
        ("score", float),  # the detector's, smoothed
        ("belief", float),  # the chance that it is still there
        ("doubt", float),  # how far flow may have taken the box off the object; it is lost at about 1
        ("mismatch", float),  # grey levels by which its pixels usually change from frame to frame
        ("shift", float, 2),  # pixels by which it last moved
        ("step", float),  # and the seconds that this took
    ]
)
SURE = 0.6  # the score from which a track counts as a whole object
SHOWN = 0.2  # the least share of its score at which a track is put out
HIDDEN, KEPT = 0.12, 0.1  # beliefs: of a track whose pixels have just changed, and the least to be kept
# Doubt grows with each second, each box length moved, each box length by which its points disagree, and
# each grey level by which they change.
DOUBT_TIME, DOUBT_MOVE, DOUBT_SCATTER, DOUBT_MISMATCH = 0.1, 0.15, 1.2, 0.03
NOISE, STARTLING, LOST = 3.0, 10.0, 45.0  # grey levels: nothing, a change at a stroke, and something else
REMEMBERED = 0.5  # seconds beyond `carry` for which a track keeps its id, and its claim to a look
EDGE = 3.0  # pixels from the frame's edge, within which a box touches it
MISSED_NEED, EXPIRING_NEED = 0.3, 0.2  # in objects: of a track that was missed, and at the end of `carry`


def refitted(found: Detections, boxes_xyxy: np.ndarray) -> Detections:
    """With other boxes, and every shape stretched along."""
    old = found.boxes_xyxy
    scale = (boxes_xyxy[:, 2:] - boxes_xyxy[:, :2]) / (old[:, 2:] - old[:, :2])
    return found.moved(scale, boxes_xyxy[:, :2] - old[:, :2] * scale)


@dataclass(frozen=True, eq=False)
class Tracks:
    """All tracks as they stand in one frame."""

    glimpse: Glimpse
    found: Detections
    state: np.ndarray

    @staticmethod
    def none(glimpse: Glimpse) -> "Tracks":
        return Tracks(glimpse, Detections.empty(), np.zeros(0, STATE))

    def where(self, kept: np.ndarray) -> "Tracks":
        return self if kept.all() else Tracks(self.glimpse, self.found[kept], self.state[kept])

    def output(self, carry: float) -> Detections:
        state = self.state
        ages = self.glimpse.stamp - state["seen"]
        trust = state["belief"] * np.exp(-state["doubt"] / 2)
        found = self.found.replace(
            scores=state["score"] * trust, ids=state["id"], ages=ages, size=self.glimpse.size
        )
        return found[(state["hits"] > 0) & (trust >= SHOWN) & (ages <= carry + 1e-6)]

    def weights(self) -> np.ndarray:
        """How much each counts as an object, from 0 to 1."""
        return np.asarray(between(self.state["score"] / SURE, 0, 1) ** 2 * (self.state["hits"] > 0))

    def needs(self, carry: float, step: float) -> np.ndarray:
        """What a look at each is worth, in objects, if the next chance comes in `step` seconds."""
        state, now = self.state, self.glimpse.stamp
        wrong = 1 - np.exp(-state["doubt"]) + MISSED_NEED * (1 - state["belief"])
        expiring = np.minimum((now - state["seen"] + step) / (carry + step), 1) ** 4
        need = wrong * ((now - state["looked"]) / 0.3) ** 0.2 + EXPIRING_NEED * expiring
        return np.asarray(need * between(state["score"] / SURE, 0.1, 1) * state["belief"])

    def expected_shifts(self, stamp: float) -> np.ndarray:
        """Little is made of a short step, since cameras that stamp on arrival stamp in bursts."""
        steps = np.minimum((stamp - self.glimpse.stamp) / (self.state["step"] + 1e-6), 3)
        return np.asarray(0.8 * steps[:, None] * self.state["shift"])

    def moved(self, glimpse: Glimpse, motion: Motion) -> "Tracks":
        seconds, boxes, state = glimpse.stamp - self.glimpse.stamp, self.found.boxes_xyxy, self.state.copy()
        sides, limits = boxes[:, 2:] - boxes[:, :2], np.array([0, 0, *glimpse.size])
        state["doubt"] += (
            DOUBT_TIME * seconds
            + DOUBT_MOVE * np.abs(motion.shift / sides).sum(1)
            + DOUBT_SCATTER * motion.scatter / sides.min(1)
            + DOUBT_MISMATCH * np.maximum(motion.mismatch - NOISE, 0)
        )
        changed = motion.mismatch > 3 * state["mismatch"] + STARTLING
        state["belief"][changed] = np.minimum(state["belief"][changed], HIDDEN)
        state["mismatch"] += (motion.mismatch - state["mismatch"]) / 2
        state["shift"], state["step"] = motion.shift, seconds

        middles, halves = (boxes[:, :2] + boxes[:, 2:]) / 2 + motion.shift, sides * motion.growth[:, None] / 2
        moved = np.hstack([middles - halves, middles + halves])
        # An object that is coming into view goes on beyond the frame's edge.
        entering = (np.abs(boxes - limits) < EDGE) & ((moved - boxes) * INWARD > 0)
        found = refitted(self.found, np.where(entering, boxes, moved)).cut_to(limits)
        in_view = areas(found.boxes_xyxy) > 0.3 * areas(boxes)
        return Tracks(glimpse, found, state).where(in_view & (motion.mismatch < LOST))
