"""Tracks: the objects that the detector has seen, moved by optical flow between its looks."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ctx_priming_ros.core.boxes import areas, between
from ctx_priming_ros.core.matching import best_pairs, touching
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.focus.acuity import box_sizes
from ctx_priming_ros.focus.flow import Glimpse, Motion
from ctx_priming_ros.focus.looks import Look, alike

STATE = np.dtype(
    [
        ("id", int),
        ("seen", float),  # the stamp at which the detector last saw it whole
        ("looked", float),  # the stamp at which it was last shown to the detector
        ("hits", int),  # 0 for a hint: something seen only in part, and never put out
        ("score", float),  # the detector's, smoothed
        ("belief", float),  # the chance that it is still there
        ("doubt", float),  # how far flow may have taken the box off the object
        ("mismatch", float),  # by how much its pixels usually differ from one frame to the next
        ("velocity", float, 2),
    ]
)
DOUBT_TIME, DOUBT_MOVE, DOUBT_SCATTER, DOUBT_MISMATCH = 0.1, 0.2, 0.5, 0.02
SMOOTH = 0.5
SURE = 0.9
MISS = 0.8
SHOWN, KEPT = 0.15, 0.1
SAME, OTHER = 0.2, 0.7
DOUBLE = 0.5
VEL = 0.7
FADE = 0.5
CORRECT = 0.5
HINT = 0.5
TRACK, TPOW, EXPIRE, LOSTW = 1.0, 0.5, 0.3, 0.5
LOST = 45.0
JUMP, JUMP_LEVELS, CHANGED = 3.0, 10.0, 0.12
FADING = 0.7
FIRST = 0.7
BLEND = 0.0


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
        scores = state["score"] * state["belief"] * np.exp(-FADE * state["doubt"])
        found = self.found.replace(scores=scores, ids=state["id"], ages=ages, size=self.glimpse.size)
        return found[(state["hits"] > 0) & (state["belief"] >= SHOWN) & (ages <= carry + 1e-6)]

    def weights(self) -> np.ndarray:
        """How much each counts as an object, from 0 to 1."""
        return np.asarray(between(self.state["score"] / 0.6, 0, 1) ** 2 * (self.state["hits"] > 0))

    def needs(self, carry: float, step: float) -> np.ndarray:
        """What a look at each is worth, if the next chance comes in `step` seconds."""
        state, now = self.state, self.glimpse.stamp
        wrong = 1 - np.exp(-state["doubt"]) + LOSTW * (1 - state["belief"])
        expiring = np.minimum((now - state["seen"] + step) / (carry + step), 1) ** 4
        need = wrong * ((now - state["looked"]) / 0.3) ** TPOW + EXPIRE * expiring
        return np.asarray(TRACK * need * between(state["score"] / 0.6, 0.1, 1) * state["belief"])

    def moved(self, glimpse: Glimpse, motion: Motion) -> "Tracks":
        seconds, boxes, state = glimpse.stamp - self.glimpse.stamp, self.found.boxes_xyxy, self.state.copy()
        sides = np.maximum(boxes[:, 2:] - boxes[:, :2], 1)
        thinnest = sides.min(1)
        state["doubt"] += (
            DOUBT_TIME * seconds
            + DOUBT_MOVE * np.abs(motion.shift / sides).sum(1)
            + DOUBT_SCATTER * motion.scatter / thinnest
            + DOUBT_MISMATCH * np.maximum(motion.mismatch - 3, 0)
        )
        changed = motion.mismatch > JUMP * state["mismatch"] + JUMP_LEVELS
        state["belief"][changed] = np.minimum(state["belief"][changed], CHANGED)
        state["mismatch"] += 0.5 * (motion.mismatch - state["mismatch"])
        if seconds > 0:
            state["velocity"] = VEL * motion.shift / seconds
        growth = motion.growth[:, None]
        found = self.found.moved(growth, motion.shift + (1 - growth) * (boxes[:, :2] + boxes[:, 2:]) / 2)
        found = found.cut_to(np.array([0, 0, *glimpse.size]))
        return Tracks(glimpse, found, state).where(
            (areas(found.boxes_xyxy) > 0.3 * areas(boxes)) & (motion.mismatch < LOST)
        )

    def partners(self, look: Look) -> np.ndarray:
        """For each of the look's objects, the index of its track, or -1."""
        fresh, boxes = look.found.boxes_xyxy, self.found.boxes_xyxy
        rows, columns, shared = touching(fresh, boxes)
        # A box that its tile cut is compared with the part of the track that was on that tile.
        limits = np.where(look.cut, fresh, [-np.inf, -np.inf, np.inf, np.inf])[rows]
        visible = np.hstack(
            [np.maximum(boxes[columns, :2], limits[:, :2]), np.minimum(boxes[columns, 2:], limits[:, 2:])]
        )
        iou = shared / (areas(fresh)[rows] + areas(visible) - shared)
        same = alike(look.found.classes[rows], self.found.classes[columns])
        allowed = iou >= np.where(same, SAME, OTHER)
        quality = iou * np.where(same, 1, 0.5) * np.where(self.state["hits"][columns] > 0, 1, 0.5)
        return best_pairs(rows[allowed], columns[allowed], quality[allowed], len(fresh))

    def updated(self, look: Look, partners: np.ndarray, chances: np.ndarray, ids: Iterator[int]) -> "Tracks":
        """With a look at this frame taken in. `chances` are those that it had of finding each track."""
        now, known, whole = self.glimpse.stamp, partners >= 0, ~look.cut.any(1)
        state, scores = np.zeros(len(partners), STATE), look.found.scores
        state[known] = self.state[partners[known]]
        state["id"][~known] = [next(ids) for _ in range((~known).sum())]
        weight = np.where(state["hits"] > 0, SMOOTH * whole, 1)
        state["score"] += weight * (scores - state["score"])
        state["hits"] += whole
        state["mismatch"][~known] = 8
        state["seen"][whole | ~known] = now
        state["looked"], state["belief"] = now, 1
        state["doubt"] = np.where(whole, 0, np.where(state["hits"] > 0, 0.5 * state["doubt"], HINT))
        found = look.found
        if BLEND and known.any():
            old = found.boxes_xyxy.copy()
            old[known] = self.found.boxes_xyxy[partners[known]]
            doubt = np.full(len(old), 9.0)
            doubt[known] = self.state["doubt"][partners[known]] + 9 * (
                self.state["hits"][partners[known]] == 0
            )
            blur = BLEND * (1 - between(scores, 0, 1)) ** 2
            new = found.boxes_xyxy + (whole * blur / (blur + doubt + 0.05))[:, None] * (
                old - found.boxes_xyxy
            )
            found = found.replace(boxes_xyxy=new)
        if not whole.all():
            order = np.argsort(~(known & ~whole), kind="stable")
            mended, rest = np.split(order, [(known & ~whole).sum()])
            found = Detections.joined([self._mended(look, mended, partners[mended]), _widened(look, rest)])
            state = state[order]

        missed = np.ones(len(self.state), bool)
        missed[partners[known]] = False
        missed[_doubles(self.found, found[state["hits"] > 0])] = False
        others, chances = self.state[missed], MISS * chances[missed]
        belief = np.minimum(
            others["belief"], np.where(others["hits"] > 1, SURE, FIRST) * np.exp(-FADING * others["doubt"])
        )
        others["belief"] = np.where(
            chances > 0.2, belief * (1 - chances) / (1 - belief * chances), others["belief"]
        )
        others["looked"][chances > 0.4] = now
        state = np.concatenate([state, others])
        tracks = Tracks(self.glimpse, Detections.joined([found, self.found[missed]]), state)
        return tracks.where(state["belief"] >= KEPT)

    def _mended(self, look: Look, rows: np.ndarray, partners: np.ndarray) -> Detections:
        """Tracks that were seen in part, with the sides that were seen put right."""
        tracked, fresh = self.found[partners], look.found.boxes_xyxy[rows]
        old = tracked.boxes_xyxy
        outer = np.hstack([np.minimum(old[:, :2], fresh[:, :2]), np.maximum(old[:, 2:], fresh[:, 2:])])
        new = np.where(look.cut[rows], outer, old + CORRECT * (fresh - old))
        scale = (new[:, 2:] - new[:, :2]) / (old[:, 2:] - old[:, :2])
        return tracked.moved(scale, new[:, :2] - old[:, :2] * scale)


def _widened(look: Look, rows: np.ndarray) -> Detections:
    """A guess at the whole of each object that was cut."""
    found = look.found[rows]
    boxes = found.boxes_xyxy + look.cut[rows] * [-0.5, -0.5, 0.5, 0.5] * box_sizes(found.boxes_xyxy)[:, None]
    return found.replace(boxes_xyxy=boxes.clip(0, look.size * 2))


def _doubles(carried: Detections, fresh: Detections) -> np.ndarray:
    """The indices of the carried boxes that lie on the object of a fresh one."""
    rows, columns, shared = touching(carried.boxes_xyxy, fresh.boxes_xyxy)
    iou = shared / (areas(carried.boxes_xyxy)[rows] + areas(fresh.boxes_xyxy)[columns] - shared)
    return np.asarray(
        rows[iou >= np.where(alike(carried.classes[rows], fresh.classes[columns]), DOUBLE, OTHER)]
    )
