"""How likely the detector is to find an object, by the size at which it is shown."""

import numpy as np

HALVES = 4 * 2 ** (np.arange(25) / 4)  # pixels; the sizes at which a detector may find half of the objects
USUAL = 18.0  # the guess before any answer
GUESS_WEIGHT = 8.0
BEST = 0.97
KEPT = 0.995  # of the evidence, with each answer
HARDER = 2.6  # an object that has not been found yet needs this much more size than one that has


def box_sizes(boxes_xyxy: np.ndarray) -> np.ndarray:
    """The root of each box's area."""
    sides = np.maximum(boxes_xyxy[:, 2:] - boxes_xyxy[:, :2], 1)
    return np.asarray(np.sqrt(sides[:, 0] * sides[:, 1]))


def _curve(sizes: np.ndarray, half: float | np.ndarray) -> np.ndarray:
    ratio = half / sizes
    return np.asarray(BEST / (1 + ratio * ratio * ratio))


class Acuity:
    """Learned from whether objects that are known to be there are found again."""

    def __init__(self) -> None:
        self._guess = -GUESS_WEIGHT * np.log2(HALVES / USUAL) ** 2
        self._evidence = np.zeros(len(HALVES))  # the log-likelihood of each of HALVES
        self.half = USUAL

    def chance(self, sizes: np.ndarray) -> np.ndarray:
        """Of finding any object that is shown at this size."""
        return _curve(sizes, HARDER * self.half)

    def learn(self, sizes: np.ndarray, found: np.ndarray) -> None:
        if len(sizes):
            chances = _curve(sizes, HALVES[:, None])
            self._evidence = KEPT * self._evidence + np.log(np.where(found, chances, 1 - chances)).sum(1)
            self.half = float(HALVES[(self._evidence + self._guess).argmax()])
