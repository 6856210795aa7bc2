"""Without a fixed canvas: how many pixels to send."""

import math
from collections.abc import Collection

from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.search.pace import Pace
from ctx_priming_ros.tiling.packing import MULTIPLE
from ctx_priming_ros.tiling.parameters import TILING


class PixelBudget:
    """Grows while more is missed than `recall` allows, and shrinks while less is.

    Sizes are half an octave apart and change seldom, since an accelerator pays for each new one.
    """

    def __init__(self) -> None:
        self._wanted = self._share = math.log2(TILING.first_share)
        self._excess = 1.0  # the misses of late, over those that `recall` allows

    def cure(self, canvas: Size | None, budget: float, latency: float) -> str:
        """What a user can do about misses. It is empty while the canvas can grow by itself."""
        if latency * math.sqrt(2) > TILING.longest_latency:
            return "The detector is too slow for the scene: use a quicker one, or lower `recall`"
        if canvas:
            return "The canvas is too small for the scene: lower `recall`, or use a model with a larger input"
        return "Raise `budget`, or lower `recall`" if budget < 1 and 2**self._share >= budget else ""

    def canvas(self, sizes: Collection[Size], budget: float) -> Size:
        """A canvas of the largest frame's shape, whose pixels are a share of those of all frames."""
        pixels, (width, height) = sum(map(math.prod, sizes)), max(sizes, key=math.prod)
        share = min(max(2**self._share, TILING.least_pixels / pixels), budget)
        if share == 1 and len(sizes) == 1:
            return width, height
        blocks = share * pixels / MULTIPLE**2
        rows = min(max(round(math.sqrt(blocks * height / width)), 1), max(int(blocks), 1))
        return max(int(blocks / rows), 1) * MULTIPLE, rows * MULTIPLE

    def adapt(self, found: float, missed: float, recall: float, budget: float, pace: Pace) -> None:
        """From the object-seconds that one answer showed to be found and missed."""
        seconds, weight = min(pace.step, 1), 1 - math.exp(-pace.step / TILING.recent)
        allowed = TILING.aim * (1 - recall) * (found + missed + seconds)
        self._excess += weight * ((missed / allowed if allowed else math.inf) - self._excess)
        self._excess = min(self._excess, TILING.most_excess)
        most = math.log2(budget) + 0.25
        if pace.latency:  # a detector's time grows with its pixels
            affordable = self._share + math.log2(TILING.longest_latency / pace.latency)
            most = min(most, max(affordable, math.log2(TILING.first_share)))
        rate = TILING.growth if self._excess > 1 else TILING.shrinkage
        wanted = self._wanted + rate * (self._excess - 1) * seconds
        self._wanted = min(max(wanted, math.log2(TILING.least_share)), most)
        if abs(self._wanted - self._share) > 0.4:
            self._share = round(2 * self._wanted) / 2
