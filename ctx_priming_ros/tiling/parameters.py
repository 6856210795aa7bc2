"""The numbers of the tiling stage."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TilingParameters:
    unit: int = 140  # canvas pixels; the sides of tiles are about multiples of this
    most_units: int = 6  # along a side of the canvas
    gap: int = 4  # pixels of grey between tiles
    places: int = 8  # that are tried for a tile, along each axis
    most_zoom: float = 1.5
    price: float = 1.0
    edge: float = 2.5  # canvas pixels. A box that ends this near its tile's edge may go on beyond it

    first_share: float = 0.25  # of the frame's pixels, for a free canvas
    least_share: float = 0.0625
    adaptation: float = 0.5  # octaves of pixels a second, for each octave of misses above those allowed
    longest_latency: float = 0.3  # seconds, beyond which more pixels would only make the answers later


TILING = TilingParameters()
