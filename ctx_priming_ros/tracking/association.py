"""Pairs detections with tracks, and new tracks with lost ones."""

from dataclasses import dataclass

import cv2
import numpy as np

from ctx_priming_ros.core.boxes import INWARD, areas
from ctx_priming_ros.core.grid import size_of
from ctx_priming_ros.core.matching import best_pairs
from ctx_priming_ros.motion.pyramid import Pyramid
from ctx_priming_ros.tracking.measurements import Measurements, concentric, same_classes, shared_areas
from ctx_priming_ros.tracking.parameters import TRACKING
from ctx_priming_ros.tracking.tracks import COLOURS, Tracks

BEYOND = 0.15  # of a track's length
SAMPLED = np.array(
    [(x, (y + 0.5) / 12) for y in range(12) for x in (0.33, 0.5, 0.67)], np.float32
)  # in a box


@dataclass(frozen=True, eq=False)
class Association:
    """A row for each detection."""

    partners: np.ndarray  # the index of its track, or -1
    overlaps: np.ndarray  # its IoU with that track
    cut: np.ndarray  # (N, 4) the sides of its box at which the object goes on beyond the tile
    colours: np.ndarray


def colours_of(pyramid: Pyramid, boxes_xyxy: np.ndarray) -> np.ndarray:
    """The colour down the middle of each box, at four heights."""
    if not len(boxes_xyxy):
        return np.zeros((0, COLOURS))
    level = pyramid.levels[min(1, len(pyramid.levels) - 1)]
    boxes = (boxes_xyxy * (size_of(level) * 2) / (pyramid.size * 2)).astype(np.float32).reshape(-1, 2, 1, 2)
    points = boxes[:, 0] + (boxes[:, 1] - boxes[:, 0]) * SAMPLED - 0.5
    samples = cv2.remap(level, points, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return (
        cv2.resize(samples, (4, len(boxes)), interpolation=cv2.INTER_AREA).reshape(-1, COLOURS).astype(float)
    )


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
    allowed &= strong | ~state["confirmed"] | (iou >= TRACKING.weak_iou)
    if pyramid:  # colours decide where the place does not
        centred = concentric(seen.found, rows, tracks.found, columns)
        alike = unlike < np.where(lost, 1, TRACKING.most_unlike)
        allowed &= alike | (iou >= TRACKING.other_class_iou) | (~lost & (cut.any(1) | centred))
    quality = iou * np.exp(-unlike) * (1 + same) * np.where(state["confirmed"], TRACKING.confirmed_bonus, 1)
    quality += 2 * TRACKING.confirmed_bonus * (strong & ~cut.any(1))
    partners = best_pairs(rows[allowed], columns[allowed], quality[allowed], len(fresh))

    paired, overlaps, cuts = partners[rows] == columns, np.zeros(len(fresh)), seen.cut.copy()
    overlaps[rows[paired]], cuts[rows[paired]] = iou[paired], cut[paired]
    spare = allowed & (partners[rows] < 0) & cut.any(1)  # a second part of a track that two tiles share
    cuts[rows[spare]] = cut[spare]
    # With no track to tell, an object that ends near the edge may go on beyond a gap.
    unknown = np.append(tracks.state["hits"], 0)[partners] == 0
    thickness = (fresh[:, 2:] - fresh[:, :2]).min(1, keepdims=True)
    gaps = np.maximum(TRACKING.gap * thickness, TRACKING.least_gap / seen.zooms[:, None])
    cuts |= ((fresh - seen.reach) * INWARD < gaps) & unknown[:, None]
    return Association(partners, overlaps, cuts, colours)
