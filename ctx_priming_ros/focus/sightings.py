"""Sightings: a look's objects paired with the tracks, and the tracks that follow from them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ctx_priming_ros.core.boxes import areas, between
from ctx_priming_ros.core.matching import best_pairs, touching
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.focus.acuity import box_sizes
from ctx_priming_ros.focus.looks import INWARD, OTHER_CLASS, Look, alike, concentric
from ctx_priming_ros.focus.tracks import KEPT, STATE, Tracks, refitted

SAME_CLASS = 0.25  # the least IoU of a box with its track
DOUBLE = 0.55  # a missed track with this IoU with a fresh box of its class is on the same object
# A box is vague if it is less sure than its track, from a coarser tile, and at odds with a steady track.
COARSER, AT_ODDS, STEADY = 0.7, 0.6, 0.4
BEYOND = 0.15  # of a track's length
SMOOTHING = 0.5  # the newest score's weight
MOST_BELIEF = 0.9  # before a miss is weighed
HINT_DOUBT = 0.5
FIRST_MISMATCH = 8.0
TELLING = (0.5, 0.75, 0.9), (0.25, 0.5, 1.0)  # scores, and the chance of finding such an object again


@dataclass(frozen=True, eq=False)
class Sightings:
    tracks: Tracks
    look: Look
    partners: np.ndarray  # for each of the look's objects, the index of its track, or -1
    overlaps: np.ndarray  # its IoU with that track
    vague: np.ndarray  # and whether its box is less to be trusted than the track's

    @staticmethod
    def of(tracks: Tracks, look: Look) -> "Sightings":
        fresh, boxes = look.found.boxes_xyxy, tracks.found.boxes_xyxy
        rows, columns, shared = touching(fresh, boxes)
        # A box that its tile cut is compared with the part of the track that was on that tile.
        # So is one whose steady track goes on well beyond the tile, since a word is cut between letters.
        state, sides = tracks.state[columns], (boxes[:, 2:] - boxes[:, :2])[columns][:, [0, 1, 0, 1]]
        steady = (state["hits"] > 0) & (state["doubt"] < STEADY)
        beyond = ((look.reach[rows] - boxes[columns]) * INWARD > BEYOND * sides) & steady[:, None]
        limits = np.where(look.cut[rows] | beyond, fresh[rows], -np.inf * INWARD)
        visible = np.maximum(boxes[columns] * INWARD, limits * INWARD) * INWARD
        iou = shared / (areas(fresh)[rows] + areas(visible) - shared)
        same = alike(look.found.classes[rows], tracks.found.classes[columns])
        allowed = (iou >= np.where(same, SAME_CLASS, OTHER_CLASS)) | (
            same & concentric(fresh[rows], boxes[columns])
        )
        quality = iou * (1 + same) * (1 + (state["hits"] > 0))
        partners = best_pairs(rows[allowed], columns[allowed], quality[allowed], len(fresh))

        worse = (look.zooms[rows] < COARSER * state["zoom"]) & (look.found.scores[rows] < state["score"])
        vague, paired, overlaps = np.zeros(len(fresh), bool), partners[rows] == columns, np.zeros(len(fresh))
        overlaps[rows[paired]] = iou[paired]
        vague[rows[paired & worse & (iou < AT_ODDS) & (state["doubt"] < STEADY)]] = True
        cut = look.cut.copy()
        cut[rows[paired]] |= beyond[paired]
        return Sightings(tracks, replace(look, cut=cut), partners, overlaps, vague)

    def found_again(self, least_score: float) -> np.ndarray:
        """Which tracks have a good box that scores this much."""
        found = np.zeros(len(self.tracks.state) + 1, bool)
        found[self.partners[(self.look.found.scores >= least_score) & ~self.vague]] = True
        return found[:-1]

    def updated(self, chances: np.ndarray, ids: Iterator[int]) -> Tracks:
        """`chances` are those that the look had of finding each track."""
        found, state = self._seen(ids)
        missed = np.ones(len(self.tracks.state) + 1, bool)
        missed[self.partners] = missed[_doubles(self.tracks.found, found[state["hits"] > 0])] = False
        missed = missed[:-1]
        others, now = self.tracks.state[missed], self.tracks.glimpse.stamp
        others["looked"][chances[missed] > 0.4] = now
        # A detector's weak boxes come and go, so missing one says less than missing a sure one.
        telling = chances[missed] * np.interp(others["score"], *TELLING)
        belief = np.minimum(others["belief"], MOST_BELIEF)
        others["belief"] = np.where(
            telling > 0.1, belief * (1 - telling) / (1 - belief * telling), others["belief"]
        )
        state = np.concatenate([state, others])
        tracks = Tracks(self.tracks.glimpse, Detections.joined([found, self.tracks.found[missed]]), state)
        return tracks.where(state["belief"] >= KEPT)

    def _seen(self, ids: Iterator[int]) -> tuple[Detections, np.ndarray]:
        """A track for each of the look's objects."""
        look, now = self.look, self.tracks.glimpse.stamp
        known, whole = self.partners >= 0, ~look.cut.any(1) & ~self.vague
        state: np.ndarray = np.zeros(len(known), STATE)
        state[known] = self.tracks.state[self.partners[known]]
        state["id"][~known] = [next(ids) for _ in range(len(known) - np.count_nonzero(known))]
        state["mismatch"][~known] = FIRST_MISMATCH
        state["score"] += np.where(state["hits"] > 0, SMOOTHING * whole, 1) * (
            look.found.scores - state["score"]
        )
        state["doubt"] = np.where(whole, 0, np.where(state["hits"] > 0, state["doubt"] / 2, HINT_DOUBT))
        state["hits"] += whole
        state["seen"][whole | ~known], state["zoom"][whole] = now, look.zooms[whole]
        state["looked"], state["belief"] = now, 1
        if whole.all():
            return look.found, state
        mended, rest = np.flatnonzero(known & ~whole), np.flatnonzero(whole | ~known)
        return Detections.joined([self._mended(mended), self._widened(rest)]), state[
            np.concatenate([mended, rest])
        ]

    def _mended(self, rows: np.ndarray) -> Detections:
        """Tracks that were seen in part, with the sides that were seen put right."""
        tracked, fresh = self.tracks.found[self.partners[rows]], self.look.found.boxes_xyxy[rows]
        outer = np.minimum(tracked.boxes_xyxy * INWARD, fresh * INWARD) * INWARD
        boxes = np.where(self.look.cut[rows], outer, fresh)
        return refitted(tracked, np.where(self.vague[rows, None], tracked.boxes_xyxy, boxes))

    def _widened(self, rows: np.ndarray) -> Detections:
        """These objects, with a guess at the whole of each that was cut."""
        found = self.look.found[rows]
        boxes = found.boxes_xyxy - self.look.cut[rows] * INWARD * box_sizes(found.boxes_xyxy)[:, None] / 2
        return found.replace(boxes_xyxy=between(boxes, 0, np.array(self.look.size * 2)))


def _doubles(carried: Detections, fresh: Detections) -> np.ndarray:
    """The indices of the carried boxes that lie on the object of a fresh one."""
    rows, columns, shared = touching(carried.boxes_xyxy, fresh.boxes_xyxy)
    old, new = carried.boxes_xyxy[rows], fresh.boxes_xyxy[columns]
    iou = shared / (areas(old) + areas(new) - shared)
    # A slice of the fresh box, as long as it one way, is what an earlier tile left of the object.
    as_long = ((old[:, 2:] - old[:, :2]) > 0.85 * (new[:, 2:] - new[:, :2])).any(1)
    double = (iou >= DOUBLE) | (as_long & (shared > 0.85 * areas(old)))
    return np.asarray(rows[double & alike(carried.classes[rows], fresh.classes[columns])])
