"""What a camera asks the detector to be shown."""

from dataclasses import dataclass

import numpy as np

from ctx_priming_ros.core.boxes import between, box_sizes
from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.search.detection import DetectorModel
from ctx_priming_ros.search.parameters import SEARCH
from ctx_priming_ros.tracking.tracks import Tracks


@dataclass(frozen=True, eq=False)
class Targets:
    """Boxes in which the detector should look."""

    boxes_xyxy: np.ndarray
    worth: np.ndarray  # of finding what is in each
    sizes: np.ndarray  # pixels of detail in each, for DetectionProbability

    @staticmethod
    def joined(*parts: "Targets") -> "Targets":
        columns = zip(*((part.boxes_xyxy, part.worth, part.sizes) for part in parts), strict=True)
        return Targets(*map(np.concatenate, columns))


@dataclass(frozen=True, eq=False)
class Request:
    size: Size  # of the camera's frame
    targets: Targets
    overdue: float  # above 0, the whole view must be shown; the highest goes first
    weight: float
    idle: bool  # whether it expects nothing


def nearness(shares_of_height: np.ndarray) -> np.ndarray:
    """How much an object counts. A robot must not miss the near ones."""
    return np.asarray(1 + SEARCH.near * np.minimum(3 * shares_of_height, 1) ** 4)


def track_targets(
    tracks: Tracks,
    min_score: float,
    carry: float,
    step: float,
    detector: DetectorModel,
    unmet: np.ndarray | float,
) -> Targets:
    """The neediest tracks, if the next chance comes in `step` seconds."""
    state, boxes = tracks.state, between(tracks.found.boxes_xyxy, 0, np.array(tracks.size * 2))
    ages, lost = tracks.time - state["seen"] + step, tracks.lost
    strong = (state["score"] >= min_score) & (state["hits"] > 0)
    # A box that may be wrong has been so for a part of its age, and would stay so for as long again.
    refresh = SEARCH.refresh * (1 - tracks.reliability) * np.minimum(ages, 1)
    refresh += SEARCH.expiry * np.minimum(ages / (carry + step), 1) ** 4
    refresh = np.where(lost, SEARCH.lost * state["untested"] * np.exp(-ages), refresh * strong)
    # A closer look may make a weak box strong, and a barely strong one surer and more exact.
    room = SEARCH.barely * ((1 - state["score"]) / (1.001 - min_score)) ** 2
    closer = (
        SEARCH.hint
        * np.where(strong, room, tracks.weights(min_score))
        * state["untested"]
        * state["presence"]
    )
    sides = boxes[:, 2:] - boxes[:, :2]
    worth = (
        np.array([refresh, closer * ~lost])
        * nearness(sides[:, 1] / tracks.size[1])
        * (sides.min(1) > 0)
        * unmet
    )
    sizes = np.array([box_sizes(boxes), detector.hint_sizes(tracks)])
    kinds, rows = np.unravel_index(
        np.argsort(-worth, None)[: min(SEARCH.most_tracks, np.count_nonzero(worth))], worth.shape
    )
    return Targets(boxes[rows], worth[kinds, rows], sizes[kinds, rows])
