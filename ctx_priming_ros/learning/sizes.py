"""Learns the size to expect of a target at each place in the image."""

import numpy as np

from ctx_priming_ros.core.boxes import areas
from ctx_priming_ros.prior.rule_set import POSITION_GRID

REACH = 0.12  # of an object's influence, as a share of the image
DOUBT = 3.0  # a place follows its own objects, rather than the overall slope, once it has this many


def mean_size(boxes_xyxy: np.ndarray, image_sizes: np.ndarray) -> np.ndarray:
    """On POSITION_GRID, the root of a box's area as a share of the image's longer side.

    `image_sizes` is the (width, height) of each box's image, or of all. In octaves, the map is a
    plane, which is what perspective gives, bent towards the objects near each place.
    """
    sizes = np.broadcast_to(image_sizes, (len(boxes_xyxy), 2))
    places = (boxes_xyxy[:, :2] + boxes_xyxy[:, 2:]) / (2 * sizes)
    octaves = np.log2(np.sqrt(areas(boxes_xyxy).clip(1)) / sizes.max(1))
    middle, usual = places.mean(0), octaves.mean()
    offsets = places - middle
    slope = np.linalg.solve(offsets.T @ offsets + DOUBT * REACH**2 * np.eye(2), offsets.T @ (octaves - usual))
    rest = octaves - usual - offsets @ slope

    x, y = ((np.arange(n) + 0.5) / n for n in POSITION_GRID)
    across, down = (
        np.exp(-0.5 * ((at[:, None] - p) / REACH) ** 2) for at, p in zip((x, y), places.T, strict=True)
    )
    plane = usual + slope[0] * (x - middle[0]) + slope[1] * (y - middle[1])[:, None]
    expected = plane + (down * rest) @ across.T / (down @ across.T + DOUBT)
    return np.asarray(np.exp2(expected.clip(octaves.min(), octaves.max())).round(4).clip(1e-4, 1), np.float32)
