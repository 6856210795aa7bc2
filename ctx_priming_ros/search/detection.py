"""How likely the detector is to find an object, by the size at which it is shown."""

import numpy as np

from ctx_priming_ros.core.boxes import box_sizes
from ctx_priming_ros.search.look import Look, fits
from ctx_priming_ros.search.parameters import SEARCH
from ctx_priming_ros.tracking.association import Association
from ctx_priming_ros.tracking.measurements import Measurements
from ctx_priming_ros.tracking.tracks import Tracks
from ctx_priming_ros.tracking.update import Chances

HALVES = 4 * 2 ** (np.arange(25) / 4)  # canvas pixels: the sizes at which a detector may find half
CEILINGS = np.array([0.97, 0.85, 0.7, 0.5])  # a flickering detector misses at any size


def _curve(sizes: np.ndarray, half: float | np.ndarray) -> np.ndarray:
    return np.asarray(1 / (1 + (half / sizes) ** SEARCH.steepness))


def detail(zooms: np.ndarray) -> np.ndarray:
    """What these zooms are worth. Enlarging shows nothing new, and helps a detector only a little."""
    return np.asarray(np.minimum(zooms, np.cbrt(zooms)))


class DetectionProbability:
    """A logistic curve over the logarithm of size, fitted to whether known objects are found again."""

    def __init__(self) -> None:
        self._guess = -8 * np.log2(HALVES / SEARCH.usual_half) ** 2
        self._evidence = np.zeros((len(CEILINGS), len(HALVES)))  # the log-likelihood of each pair
        self.half, self.ceiling = SEARCH.usual_half, float(CEILINGS[1])

    def relative(self, sizes: np.ndarray) -> np.ndarray:
        """The chance at these sizes, as a share of that at the best size."""
        return _curve(sizes, self.half)

    def learn(self, sizes: np.ndarray, found: np.ndarray) -> None:
        if len(sizes):
            chances = CEILINGS[:, None, None] * _curve(sizes, HALVES[:, None])
            self._evidence *= 1 - 1 / SEARCH.evidence
            self._evidence += np.log(np.where(found, chances, 1 - chances)).sum(2)
            row, column = divmod(int((self._evidence + self._guess).argmax()), len(HALVES))
            self.half, self.ceiling = float(HALVES[column]), float(CEILINGS[row])


class DetectorModel:
    """One curve for any box on an object, and one for a box that reaches `min_score`."""

    def __init__(self) -> None:
        self.weak, self.strong = DetectionProbability(), DetectionProbability()

    def hint_sizes(self, tracks: Tracks) -> np.ndarray:
        """The pixels of detail in each object, if it was weak at the zoom at which it scored best."""
        closer = self.strong.half / (SEARCH.closer * tracks.state["zoom"])
        return np.minimum(box_sizes(tracks.found.boxes_xyxy) / SEARCH.harder, closer)

    def chances(self, tracks: Tracks, look: Look) -> Chances:
        boxes, zooms = tracks.found.boxes_xyxy, detail(look.zooms)[:, None]
        fit = fits(look.reach, look.zooms, boxes)
        any_box = (fit * self.weak.relative(zooms * box_sizes(boxes))).max(0, initial=0)
        strong_box = (fit * self.strong.relative(zooms * self.hint_sizes(tracks))).max(0, initial=0)
        return Chances(any_box * self.weak.ceiling, strong_box**SEARCH.clearing)

    def learn(
        self, tracks: Tracks, look: Look, seen: Measurements, pairs: Association, min_score: float
    ) -> None:
        """From the steady tracks that lay well inside a tile."""
        boxes, state = tracks.found.boxes_xyxy, tracks.state
        zooms = (detail(look.zooms)[:, None] * (fits(look.reach, look.zooms, boxes) > 0.9)).max(0, initial=0)
        tested = (
            (zooms > 0) & (state["score"] >= min_score) & (state["hits"] > 1) & (tracks.reliability > 0.6)
        )
        scores = np.full(len(tracks) + 1, -np.inf)
        scores[pairs.partners] = seen.found.scores
        sizes, scores = (zooms * box_sizes(boxes))[tested], scores[:-1][tested]
        self.weak.learn(sizes, scores > -np.inf)
        self.strong.learn(sizes, scores >= min_score)
