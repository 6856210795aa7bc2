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

    def cure(self, canvas: Size | None, budget: float, latency: float) -> str:
        """What a user can do about misses. It is empty while the canvas can grow by itself."""
        if canvas:
            return "The canvas is too small for the scene: use a larger one if the model allows, or lower `recall`"
        if latency > TILING.longest_latency:
            return "The detector is too slow for more pixels: use a quicker one, or lower `recall`"
        return "Raise `budget`, or lower `recall`" if budget < 1 and 2**self._share >= budget else ""

    def canvas(self, sizes: Collection[Size], budget: float) -> Size:
        """A canvas of the largest frame's shape, whose pixels are a share of those of all frames."""
        share, (width, height) = min(2**self._share, budget), max(sizes, key=math.prod)
        if share == 1 and len(sizes) == 1:
            return width, height
        blocks = share * sum(map(math.prod, sizes)) / MULTIPLE**2
        rows = min(max(round(math.sqrt(blocks * height / width)), 1), max(int(blocks), 1))
        return max(int(blocks / rows), 1) * MULTIPLE, rows * MULTIPLE

    def adapt(self, found: float, missed: float, recall: float, budget: float, pace: Pace) -> None:
        """From the object-seconds that were lately found and missed."""
        excess = missed / ((1 - recall) * (found + missed + 1) + 1e-9) if recall < 1 else math.inf
        octaves = min(max(excess - 1, -1), 3)
        if pace.latency > TILING.longest_latency:
            octaves = -1 if self._share > math.log2(TILING.first_share) else min(octaves, 0)
        wanted = self._wanted + TILING.adaptation * octaves * min(pace.step, 1)
        self._wanted = min(max(wanted, math.log2(TILING.least_share)), math.log2(budget) + 0.25)
        if abs(self._wanted - self._share) > 0.4:
            self._share = round(2 * self._wanted) / 2
