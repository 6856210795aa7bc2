"""Tells whether two sightings can be of one place, though the odometry has drifted between them."""

from dataclasses import dataclass

import numpy as np

from ctx_priming_ros.geometry.triangulation import DRIFT, ERROR, ORIGIN, RAY, TRAVELLED

DEVIATIONS = 3.0
MOST_DRIFT = 10.0  # metres that are allowed for, however long the way between two sightings
HEADING_DRIFT = 0.02  # radians
WELL_PLACED = 0.05  # standard deviation as a share of the range
LEAST_BASE = 0.2  # metres
RANGES = np.geomspace(0.3, 100, 200)  # metres at which a thing may be, while only its direction is known


@dataclass(frozen=True, eq=False)
class Place:
    view: np.ndarray  # the newest, as in `geometry.triangulation`
    radius: float  # of the object, as an angle in that view
    position: np.ndarray  # NaN while unknown
    covariance: np.ndarray

    @property
    def known(self) -> bool:
        return bool(np.isfinite(self.position[0]))

    @property
    def variance(self) -> float:
        return float(np.trace(self.covariance)) if self.known else np.inf

    def gains_from(self, origin: np.ndarray) -> bool:
        """Whether it is poorly placed, and a camera here has moved across its last ray."""
        way = origin - self.view[ORIGIN]
        reach = np.linalg.norm(self.position - origin) if self.known else 1
        return bool(
            self.variance > (WELL_PLACED * reach) ** 2
            and np.linalg.norm(np.cross(way, self.view[RAY])) > LEAST_BASE
        )


def separation(first: Place, second: Place) -> float:
    """How far apart two places are, in units of what errors can explain: above 1 they are two."""
    if second.known and not first.known:
        first, second = second, first
    way = abs(first.view[TRAVELLED] - second.view[TRAVELLED])
    drift = min(DEVIATIONS * DRIFT * way, MOST_DRIFT)
    if first.known:
        points, spread = first.position[None], DEVIATIONS**2 * first.covariance
    else:
        points, spread = first.view[ORIGIN] + RANGES[:, None] * first.view[RAY], np.zeros((3, 3))
    # A fragment's middle may lie anywhere on its sign.
    ranges = [np.linalg.norm(points - place.view[ORIGIN], axis=1) for place in (first, second)]
    sizes = [
        metres * (place.radius + DEVIATIONS * place.view[ERROR] + HEADING_DRIFT)
        for metres, place in zip(ranges, (first, second), strict=True)
    ]
    slack = drift + np.maximum(*sizes)
    if second.known:
        misses, spread = points - second.position, spread + DEVIATIONS**2 * second.covariance
    else:
        offsets = points - second.view[ORIGIN]
        misses = offsets - (offsets @ second.view[RAY]).clip(0)[:, None] * second.view[RAY]
    spreads = spread + slack[:, None, None] ** 2 * np.eye(3) + 1e-9 * np.eye(3)
    return float(np.sqrt((misses * np.linalg.solve(spreads, misses[..., None])[..., 0]).sum(1).min()))
