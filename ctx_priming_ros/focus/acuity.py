"""How likely the detector is to find an object, by the size at which it is shown."""

import numpy as np

HALVES = 4 * 2 ** (np.arange(25) / 4)  # pixels; the sizes at which a detector may find half of the objects
USUAL = 18.0  # the guess before any answer
GUESS_WEIGHT = 8.0
BEST = 0.97
CEILINGS = np.array([1, 0.8, 0.6, 0.4])[:, None, None]  # a flickering detector misses at any size
KEPT = 0.995  # of the evidence, with each answer
ENLARGING = 0.3  # the power of a zoom above 1
HARDER = 2.6  # an object that has not been found yet needs this much more size than one that has


def box_sizes(boxes_xyxy: np.ndarray) -> np.ndarray:
    """The root of each box's area."""
    sides = np.maximum(boxes_xyxy[:, 2:] - boxes_xyxy[:, :2], 1)
    return np.asarray(np.sqrt(sides[:, 0] * sides[:, 1]))


def detail(zooms: np.ndarray) -> np.ndarray:
    """What these zooms are worth. Enlarging shows nothing new, and helps a detector only a little."""
    return np.asarray(np.minimum(zooms, zooms**ENLARGING))


def _curve(sizes: np.ndarray, half: float | np.ndarray) -> np.ndarray:
    ratio = half / sizes
    return np.asarray(BEST / (1 + ratio * ratio * ratio))


class Acuity:
    """Learned from whether objects that are known to be there are found again."""

    def __init__(self) -> None:
        self._guess = -GUESS_WEIGHT * np.log2(HALVES / USUAL) ** 2
        self._evidence = np.zeros((len(CEILINGS), len(HALVES)))  # the log-likelihood of each pair
        self.half = USUAL

    def chance(self, sizes: np.ndarray) -> np.ndarray:
        """Of finding any object that is shown at this size."""
        return _curve(sizes, HARDER * self.half)

    def learn(self, sizes: np.ndarray, found: np.ndarray) -> None:
        if len(sizes):
            chances = CEILINGS * _curve(sizes, HALVES[:, None])
            self._evidence = KEPT * self._evidence + np.log(np.where(found, chances, 1 - chances)).sum(2)
            self.half = float(HALVES[(self._evidence.max(0) + self._guess).argmax()])
