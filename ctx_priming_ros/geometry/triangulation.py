"""Positions of things that stand still, from the rays along which a moving camera saw them."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.geometry.lens import Lens

# Standard deviations. A box's middle wanders over its object as the object turns, so it grows with the box.
PIXEL_ERROR = 1.0
SIZE_ERROR = 0.05  # of the root of a box's area
DRIFT = 0.01  # of the distance travelled since a view
HEIGHT_ERROR = 0.1  # of a box's height
EDGE, EDGE_SHARE = 2, 0.04  # pixels, and a share of its side: a box so near the frame's edge may be cut off

VIEWS = 24  # kept for each object
LEAST_VIEWS = 3  # any two rays of a level drive meet, even if the thing moves
INDEPENDENT_VIEWS = 4  # errors persist from frame to frame, so more views than this add no certainty
LEAST_TURN = 0.01  # radians between two views that are kept
LEAST_STEP = 0.02  # metres between them
ONE_PASS = 10.0  # metres of travel
OUTLIER = 2.5  # standard deviations
LEAST_INLIERS = 0.8  # of the views. With fewer, the thing moves.
WEAKEST = 0.1  # standard deviation as a share of the range, above which a position is unknown

# A view is a row: the camera's position, the unit ray, its error, the box's height at a range of 1 m, and
# the distance that the camera had travelled.
ORIGIN, RAY, ERROR, HEIGHT, TRAVELLED, COLUMNS = slice(0, 3), slice(3, 6), 6, 7, 8, 9


def unit(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def is_whole(boxes_xyxy: np.ndarray, size: Size) -> np.ndarray:
    """Which boxes have an area and keep clear of the frame's edge."""
    low, high = boxes_xyxy[:, :2], boxes_xyxy[:, 2:]
    margin = EDGE + EDGE_SHARE * (high - low)
    return np.asarray(((low > margin) & (high < size - margin) & (high > low)).all(1))


def views_of(boxes_xyxy: np.ndarray, lens: Lens, pose: np.ndarray, travelled: float) -> np.ndarray:
    """(N, COLUMNS): a view for each box of one frame."""
    middles, sides = (boxes_xyxy[:, :2] + boxes_xyxy[:, 2:]) / 2, boxes_xyxy[:, 2:] - boxes_xyxy[:, :2]
    half = sides * [0, 0.5]
    rays, tops, bottoms = lens.rays(np.stack([middles, middles - half, middles + half]))
    views = np.empty((len(middles), COLUMNS))
    views[:, ORIGIN], views[:, TRAVELLED] = pose[:3, 3], travelled
    views[:, RAY] = unit(rays @ pose[:3, :3].T)
    views[:, ERROR] = (PIXEL_ERROR + SIZE_ERROR * np.sqrt(sides.prod(1))) / lens.focal
    views[:, HEIGHT] = np.linalg.norm(bottoms - tops, axis=1) / np.linalg.norm(rays, axis=1)
    return views


class Sightlines:
    """One object's newest view, and the last few that differ from each other."""

    def __init__(self) -> None:
        self.views: deque[np.ndarray] = deque(maxlen=VIEWS)

    def add(self, view: np.ndarray) -> None:
        if len(self.views) >= 2 and not _differ(self.views[-2], self.views[-1]):
            self.views.pop()
        self.views.append(view.copy())

    def inherit(self, earlier: "Sightlines") -> None:
        """Put before these views those of an earlier track of the same object, if it was on this pass."""
        start = self.views[0][TRAVELLED] if self.views else np.inf
        views = [view for view in earlier.views if 0 < start - view[TRAVELLED] < ONE_PASS]
        self.views = deque([*views, *self.views], VIEWS)


def _differ(first: np.ndarray, second: np.ndarray) -> bool:
    step, turn = (np.linalg.norm(first[part] - second[part]) for part in (ORIGIN, RAY))
    return bool(step >= LEAST_STEP and turn >= max(LEAST_TURN, second[ERROR]))


def triangulate(objects: Sequence[Sightlines]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(N, 3) positions, (N, 3, 3) covariances and (N,) heights in metres.

    They are NaN where the rays are too nearly parallel, and where they or the boxes' sizes do not fit one
    still thing. Older views count less, so a position follows the odometry as it drifts.
    """
    views, used = _stacked(objects)
    origins, rays = views[..., ORIGIN] - views[:, -1:, ORIGIN], views[..., RAY]
    drift = DRIFT * np.abs(views[:, -1:, TRAVELLED] - views[..., TRAVELLED])
    across = np.eye(3) - rays[..., :, None] * rays[..., None, :]  # takes away a vector's part along the ray
    pulls = (across @ origins[..., None])[..., 0]

    weights = used / views[..., ERROR] ** 2
    for _ in range(4):  # least squares, reweighted by range and against outliers
        information = np.einsum("nv,nvij->nij", weights, across)
        information += 1e-9 * weights.sum(1)[:, None, None] * np.eye(3)
        points = np.linalg.solve(information, np.einsum("nv,nvi->ni", weights, pulls)[..., None])[..., 0]
        offsets = points[:, None] - origins
        ranges = (offsets * rays).sum(2)
        variances = (views[..., ERROR] * ranges) ** 2 + drift**2 + 1e-12
        metres = np.linalg.norm(offsets - ranges[..., None] * rays, axis=2)
        misses = metres / np.sqrt(variances)
        weights = used / variances / (1 + (misses / OUTLIER) ** 4)

    heights = views[..., HEIGHT] * np.maximum(ranges, 1e-9)
    height = np.nanmedian(np.where(used, heights, np.nan), axis=1)
    height_errors = HEIGHT_ERROR + views[..., ERROR] / views[..., HEIGHT] / 2
    fits = used & (ranges > 0) & (misses < OUTLIER)
    fits &= np.abs(np.log(heights / height[:, None])) < OUTLIER * height_errors
    count = fits.sum(1)
    stays = fits[:, -1] | (metres[:, -1] < height / 2)  # the newest box may be partly hidden
    still = (count >= np.maximum(LEAST_VIEWS, LEAST_INLIERS * used.sum(1))) & stays

    weights = fits / variances * np.minimum(INDEPENDENT_VIEWS / count.clip(1), 1)[:, None]
    information = np.einsum("nv,nvij->nij", weights, across)
    information += (1e-9 * weights.sum(1) + 1e-12)[:, None, None] * np.eye(3)
    covariances = np.linalg.inv(information)
    known = still & (np.einsum("nii->n", covariances) < (WEAKEST * ranges[:, -1]) ** 2)
    blank = np.where(known, 0, np.nan)
    return points + views[:, -1, ORIGIN] + blank[:, None], covariances + blank[:, None, None], height + blank


def _stacked(objects: Sequence[Sightlines]) -> tuple[np.ndarray, np.ndarray]:
    """(N, V, COLUMNS) views with the newest last, and which of them are not padding."""
    most = max((len(lines.views) for lines in objects), default=1)
    views, used = np.empty((len(objects), most, COLUMNS)), np.zeros((len(objects), most), bool)
    for row, lines in enumerate(objects):
        count = len(lines.views)
        views[row], views[row, -count:], used[row, -count:] = lines.views[-1], lines.views, True
    return views, used
