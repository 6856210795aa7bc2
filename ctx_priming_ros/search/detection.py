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
    return np.asarray(1 / (1 + (half / sizes) ** 3))


def detail(zooms: np.ndarray) -> np.ndarray:
    """What these zooms are worth. Enlarging shows nothing new, and helps a detector only a little."""
    return np.asarray(np.minimum(zooms, np.cbrt(zooms)))


class DetectionProbability:
    """A logistic curve over the logarithm of size, fitted to whether known objects are found again."""

    def __init__(self) -> None:
        self._guess = -3 * np.log2(HALVES / SEARCH.usual_half) ** 2
        self._evidence = np.zeros((len(CEILINGS), len(HALVES)))  # the log-likelihood of each pair
        self.half, self.ceiling = SEARCH.usual_half, float(CEILINGS[1])

    def relative(self, sizes: np.ndarray) -> np.ndarray:
        """The chance at these sizes, as a share of that at the best size."""
        return _curve(sizes, self.half)

    def certain(self, sizes: np.ndarray) -> np.ndarray:
        """How far a look at these sizes settles whether an object is there.

        That is less than its chance, since an object that is too small is missed by each such look alike.
        """
        return np.asarray(self.relative(sizes) ** 2)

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
        closer = self.strong.half / (SEARCH.harder * tracks.state["zoom"])
        return np.minimum(box_sizes(tracks.found.boxes_xyxy) / SEARCH.harder, closer)

    def new_sizes(self, bands: np.ndarray) -> np.ndarray:
        """The pixels of detail in a new object of each band's size.

        The first band stands for whatever only the camera's own resolution shows, so that looks at that
        resolution go on even where the curve, for want of small objects, says that coarse ones would do.
        """
        sizes = bands / SEARCH.harder
        sizes[0] = min(sizes[0], self.strong.half / SEARCH.harder)
        return sizes

    def chances(self, tracks: Tracks, look: Look) -> Chances:
        boxes, zooms = tracks.found.boxes_xyxy, detail(look.zooms)[:, None]
        fit = fits(look.reach, look.zooms, boxes)
        any_box = (fit * self.weak.relative(zooms * box_sizes(boxes))).max(0, initial=0)
        # An object that is weak even at the camera's resolution is settled by a few such looks.
        sizes = self.hint_sizes(tracks)
        strong_box = (fit * self.strong.certain(zooms * sizes)).max(0, initial=0)
        strong_box = np.minimum(strong_box / np.sqrt(self.strong.certain(sizes)), 1)
        return Chances(any_box * self.weak.ceiling, strong_box)

    def learn(
        self, tracks: Tracks, look: Look, seen: Measurements, pairs: Association, min_score: float
    ) -> None:
        """From the steady tracks that lay well inside a tile."""
        boxes, state = tracks.found.boxes_xyxy, tracks.state
        zooms = (detail(look.zooms)[:, None] * (fits(look.reach, look.zooms, boxes) > 0.9)).max(0, initial=0)
        tested = (zooms > 0) & (state["score"] >= min_score) & state["confirmed"] & (tracks.reliability > 0.6)
        scores = np.full(len(tracks) + 1, -np.inf)
        scores[pairs.partners] = seen.found.scores
        sizes, scores = (zooms * box_sizes(boxes))[tested], scores[:-1][tested]
        self.weak.learn(sizes, scores > -np.inf)
        self.strong.learn(sizes, scores >= min_score)
