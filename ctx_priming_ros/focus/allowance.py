"""Without a fixed canvas: how many pixels to send."""

import math

from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.tiling.packing import MULTIPLE

FIRST, LEAST = 0.125, 0.04  # shares of the frame's pixels
MODEST = 0.17  # the most that a slow detector is sent, or a piece of the sweep takes
SMALLEST = 160 * 96  # pixels
RISE, FALL = 1.5, 0.5  # the most that the logarithm of the share changes in a second
TOLERANCE = 4.5  # unmet worth for each object that may be missed, at FIRST; it rises with the pixels squared


def canvas_of(size: Size, share: float) -> Size:
    """A canvas of about the frame's shape, with at most this share of its pixels where that can be."""
    if share >= 1:
        return size
    height = max(int(size[1] * math.sqrt(share) / MULTIPLE + 0.5), 1) * MULTIPLE
    height = min(height, max(int(share * size[0] * size[1] / MULTIPLE**2), 1) * MULTIPLE)
    return max(int(share * size[0] * size[1] / height / MULTIPLE), 1) * MULTIPLE, height


class Allowance:
    """Grows while too much of what is wanted goes unseen, and shrinks while little does."""

    def __init__(self) -> None:
        self._share = FIRST
        self.can_grow = False

    def canvas(self, size: Size, budget: float) -> Size:
        self._share = min(max(self._share, LEAST, SMALLEST / (size[0] * size[1])), budget)
        self.can_grow = self._share < budget
        return canvas_of(size, self._share)

    def adapt(self, unmet: float, tolerated: float, seconds: float, behind: bool) -> None:
        """A detector that is `behind` the camera would only fall further behind on a larger canvas."""
        rate = math.log(max(unmet / (TOLERANCE * tolerated * (self._share / FIRST) ** 2 + 1e-9), 1e-9))
        if behind and self._share > MODEST:
            rate = -FALL
        self._share *= math.exp(min(max(rate, -FALL), RISE) * min(seconds, 0.3))
