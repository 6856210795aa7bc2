"""The numbers of the tiling stage."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TilingParameters:
    unit: int = 180  # canvas pixels; the sides of tiles are about multiples of this
    most_units: int = 6  # along a side of the canvas
    least_side: int = 48  # pixels; a thinner rectangle stays grey
    gap: int = 4  # pixels of grey between tiles
    places: int = 8  # that are tried for a tile, along each axis
    edge: float = 2.5  # canvas pixels. A box that ends this near its tile's edge may go on beyond it

    first_share: float = 0.25  # of the frame's pixels, for a free canvas
    least_share: float = 0.0625
    least_pixels: int = 50_000  # fewer save little beside the Focuser's own time
    growth: float = 0.8  # octaves of pixels a second, while twice as much is missed as may be
    shrinkage: float = 0.4  # and while nothing is
    aim: float = 0.42  # the share of the misses that `recall` allows to aim at, as the audit sees not all
    recent: float = 1.5  # seconds over which those misses are averaged
    most_excess: float = 6.0  # times what may be missed, beyond which it grows no faster
    longest_latency: float = 0.3  # seconds, beyond which more pixels would only make the answers later


TILING = TilingParameters()
