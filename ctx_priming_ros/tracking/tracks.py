"""All tracks of one camera as they stand in one frame."""

from dataclasses import dataclass

import numpy as np

from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.tracking.parameters import TRACKING

COLOURS = 12  # numbers that describe an object's look
STATE = np.dtype(
    [
        ("id", int),
        ("hits", int),  # whole detections. A track with none was only seen in part, and is never put out
        ("confirmed", bool),
        ("score", float),  # the detector's best of late
        ("zoom", float),  # at which it gave that score
        ("born", float),  # the time of its first detection
        ("seen", float),  # and of its last
        ("presence", float),  # the chance that the object is still in view. A lost track has 0
        ("drift", float),  # the box is on its object with a chance of exp(-drift)
        ("untested", float),  # the chance that it has had no close look of late
        ("mismatch", float),  # its usual BoxFlow.mismatch
        ("velocity", float, 2),  # pixels a second, without the camera's motion
        ("image_velocity", float, 2),  # and with it
        ("colours", float, COLOURS),
    ]
)


@dataclass(frozen=True, eq=False)
class Tracks:
    time: float
    size: Size  # of the frame
    found: Detections  # each track's box, class and shapes
    state: np.ndarray

    @staticmethod
    def none(time: float, size: Size) -> "Tracks":
        return Tracks(time, size, Detections.empty(), np.zeros(0, STATE))

    def __len__(self) -> int:
        return len(self.state)

    def where(self, kept: np.ndarray) -> "Tracks":
        return self if kept.all() else Tracks(self.time, self.size, self.found[kept], self.state[kept])

    @property
    def lost(self) -> np.ndarray:
        return np.asarray(self.state["presence"] < TRACKING.least_presence)

    @property
    def reliability(self) -> np.ndarray:
        """The chance that each box is on an object."""
        return np.asarray(self.state["presence"] * np.exp(-self.state["drift"]))

    @property
    def missing(self) -> np.ndarray:
        """The confirmed tracks that were missed or have drifted off: a new one may continue them."""
        state = self.state
        return np.asarray(
            state["confirmed"] & ((state["presence"] < TRACKING.most_presence) | (self.reliability < 0.5))
        )

    def has_id(self, ids: np.ndarray) -> np.ndarray:
        return np.asarray((self.state["id"][:, None] == ids).any(1))

    def scores(self, min_score: float) -> np.ndarray:
        """The detector's scores, less the doubt. A box stays above `min_score` while it is likely right."""
        score, doubt = self.state["score"], 2 * (1 - self.reliability)
        level = np.minimum(score, min_score)
        return np.asarray(score - (score - level) * np.minimum(doubt, 1) - level * np.maximum(doubt - 1, 0))

    def visible(self, oldest: float) -> np.ndarray:
        """Which are put out: those seen whole, not lost, and at most `oldest` seconds old."""
        state = self.state
        return np.asarray((state["hits"] > 0) & ~self.lost & (self.time - state["seen"] <= oldest + 1e-6))

    def weights(self, min_score: float) -> np.ndarray:
        """How much each counts as an object, from 0 to 1."""
        return np.asarray(np.clip(self.state["score"] / min_score, 0, 1) ** 2)

    def output(self, min_score: float) -> Detections:
        state = self.state
        return self.found.replace(
            scores=self.scores(min_score),
            boxes_xyxy=self.found.boxes_xyxy.copy(),
            ids=state["id"].copy(),
            ages=self.time - state["seen"],
            velocities=state["image_velocity"].copy(),
            size=self.size,
        )
