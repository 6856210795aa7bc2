"""Positions of things that stand on level ground, from one view."""

import numpy as np

from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.geometry.lens import Lens
from ctx_priming_ros.geometry.triangulation import EDGE, PIXEL_ERROR, SIZE_ERROR, unit

TILT_ERROR = 0.01  # radians by which the camera's pitch, or the slope of the ground, may be off
WEAKEST = 0.2  # standard deviation as a share of the range, above which a position is unknown


def on_the_ground(
    boxes_xyxy: np.ndarray, size: Size, lens: Lens, pose: np.ndarray, ground_z: float
) -> tuple[np.ndarray, np.ndarray]:
    """(N, 3) middles and (N, 3, 3) covariances of upright things whose boxes end on the plane z = ground_z.

    They are NaN near and above the horizon, and where the frame cuts off a thing's foot.
    """
    across, origin = (boxes_xyxy[:, 0] + boxes_xyxy[:, 2]) / 2, pose[:3, 3]
    ends = np.stack([np.column_stack([across, boxes_xyxy[:, row]]) for row in (3, 1)])
    feet, heads = unit(lens.rays(ends) @ pose[:3, :3].T)
    error = TILT_ERROR + (PIXEL_ERROR + SIZE_ERROR * (boxes_xyxy[:, 3] - boxes_xyxy[:, 1]) / 2) / lens.focal
    known = (-feet[:, 2] > error / WEAKEST) & (boxes_xyxy[:, 3] < size[1] - EDGE) & (origin[2] > ground_z)
    dip = np.where(known, -feet[:, 2], np.nan)
    ranges = (origin[2] - ground_z) / dip
    positions = origin + feet * ranges[:, None]

    # The top is where the upper ray passes over the foot. From straight above, no height can be seen.
    reach, slant = np.hypot(*(positions - origin)[:, :2].T), np.hypot(*heads[:, :2].T)
    tops = origin[2] + heads[:, 2] * reach / np.maximum(slant, 0.1)
    heights = np.where(dip > 0.9, 0, tops.clip(ground_z) - ground_z)
    positions[:, 2] += heights / 2

    # An error of the ray slides its foot along the ground.
    slide = np.eye(3) + feet[:, :, None] * [0, 0, 1] / dip[:, None, None]
    covariances = slide @ slide.transpose(0, 2, 1) * ((ranges * error) ** 2)[:, None, None]
    covariances[:, 2, 2] += (ranges * error) ** 2
    return positions, covariances
