"""Pairs detections with tracks, and new tracks with lost ones."""

from dataclasses import dataclass

import numpy as np

from ctx_priming_ros.core.boxes import INWARD, areas
from ctx_priming_ros.core.matching import best_pairs
from ctx_priming_ros.motion.pyramid import Pyramid
from ctx_priming_ros.tracking.measurements import Measurements, same_classes, shared_areas
from ctx_priming_ros.tracking.parameters import TRACKING
from ctx_priming_ros.tracking.tracks import COLOURS, Tracks

BEYOND = 0.15  # of a track's length


@dataclass(frozen=True, eq=False)
class Association:
    """A row for each detection."""

    partners: np.ndarray  # the index of its track, or -1
    overlaps: np.ndarray  # its IoU with that track
    cut: np.ndarray  # (N, 4) the sides of its box at which the object goes on beyond the tile
    colours: np.ndarray


def colours_of(pyramid: Pyramid, boxes_xyxy: np.ndarray) -> np.ndarray:
    """The colour down the middle of each box, at four heights."""
    patches = pyramid.patches(boxes_xyxy, 8)[:, :, 2:6].reshape(-1, 4, 8, 3)
    return np.asarray(patches.mean(2).reshape(-1, COLOURS))


def colour_distance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """In units of TRACKING.colour_scale."""
    difference = np.abs(first - second).sum(-1) / ((first + second).sum(-1) / 2 + 10 * COLOURS)
    return np.asarray(difference / TRACKING.colour_scale)


def associate(tracks: Tracks, seen: Measurements, pyramid: Pyramid | None, min_score: float) -> Association:
    """In two rounds, as ByteTrack does: the boxes that reach `min_score` choose first, then the weak ones."""
    fresh, boxes = seen.found.boxes_xyxy, tracks.found.boxes_xyxy
    colours = colours_of(pyramid, fresh) if pyramid else np.zeros((len(fresh), COLOURS))
    rows, columns, shared, own, other = shared_areas(seen.found, tracks.found)
    state, lost, tracked = tracks.state[columns], tracks.lost[columns], boxes[columns]

    # A box that its tile cut is compared with the part of the track that was on that tile. So is one whose
    # track goes on well beyond the tile, since a word is cut between letters, short of the edge.
    lengths = (tracked[:, 2:] - tracked[:, :2])[:, (0, 1, 0, 1)]
    beyond = (seen.reach[rows] - tracked) * INWARD > BEYOND * lengths
    cut = seen.cut[rows] | (beyond & ((state["hits"] > 0) & (tracks.reliability[columns] > 0.5))[:, None])
    on_tile = np.where(cut, np.maximum(tracked * INWARD, fresh[rows] * INWARD) * INWARD, tracked)
    iou = shared / np.maximum(own + other * areas(on_tile) / areas(tracked) - shared, shared + 1e-9)

    same = same_classes(seen.found.classes[rows], tracks.found.classes[columns])
    strong, unlike = seen.found.scores[rows] >= min_score, colour_distance(colours[rows], state["colours"])
    allowed = np.where(same, iou >= TRACKING.least_iou, strong & (iou >= TRACKING.other_class_iou))
    allowed &= ~lost | (unlike < 1)
    quality = iou * np.exp(-unlike) * (1 + same) * np.where(state["confirmed"], TRACKING.confirmed_bonus, 1)
    quality += 2 * TRACKING.confirmed_bonus * (strong & ~cut.any(1))
    partners = best_pairs(rows[allowed], columns[allowed], quality[allowed], len(fresh))

    paired, overlaps, cuts = partners[rows] == columns, np.zeros(len(fresh)), seen.cut.copy()
    overlaps[rows[paired]], cuts[rows[paired]] = iou[paired], cut[paired]
    return Association(partners, overlaps, cuts, colours)
