"""Poses: 4x4 matrices from a camera's optical frame (z forward, x right, y down) to the world."""

from typing import Any

import numpy as np

from ctx_priming_ros.core.errors import PrimingError

TOLERANCE = 0.01  # a rotation that was written with three decimals is still one


def as_numbers(name: str, given: Any) -> np.ndarray:
    """A float copy of anything array-like, all of it finite."""
    try:
        values = np.array(given, float)
    except (TypeError, ValueError) as error:
        raise PrimingError(f"{name} must be an array of numbers: {error}") from error
    if not np.isfinite(values).all():
        raise PrimingError(f"{name} holds NaN or infinity")
    return values


def as_pose(given: Any) -> np.ndarray:
    """A checked copy of a pose."""
    pose = as_numbers("the pose", given)
    if pose.shape != (4, 4):
        raise PrimingError(f"a pose is 4x4, from the camera's optical frame to the world, not {pose.shape}")
    if np.abs(pose[3] - [0, 0, 0, 1]).max() > TOLERANCE:
        raise PrimingError(f"a pose's last row is 0 0 0 1, not {pose[3]}; is it transposed?")
    rotation = pose[:3, :3]
    if np.abs(rotation @ rotation.T - np.eye(3)).max() > TOLERANCE or np.linalg.det(rotation) < 0:
        raise PrimingError("the pose's upper left 3x3 is no rotation: it scales, shears or mirrors")
    return pose


def pose_from(position: Any, quaternion_xyzw: Any) -> np.ndarray:
    """The pose of a frame at this position and with this orientation, as ROS gives them."""
    quaternion = as_numbers("the quaternion", quaternion_xyzw)
    length = np.linalg.norm(quaternion)
    if quaternion.shape != (4,) or abs(length - 1) > 0.1:
        raise PrimingError(f"a quaternion is x, y, z and w, of length 1, not {quaternion}")
    x, y, z, w = quaternion / length
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    pose = np.eye(4)
    pose[:3, :3] += 2 * w * cross + 2 * cross @ cross
    pose[:3, 3] = as_numbers("the position", position)
    return pose
