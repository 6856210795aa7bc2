"""Reads sensor_msgs' CameraInfo, whether from rclpy or from a bag."""

import re
from typing import Any, NamedTuple

import numpy as np

from ctx_priming_ros.core.errors import FrameError, PrimingError
from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.geometry.lens import Lens

RECTIFIED = re.compile(r"(?i)(?<![a-z])rect(ified)?(?![a-z])")
PINHOLE = "plumb_bob"
SAME_SHAPE = 0.02  # by which the scales of a resized image's width and height may differ


class Calibration(NamedTuple):
    camera_matrix: np.ndarray  # 3x3, in the frame's pixels
    distortion: np.ndarray | None  # in OpenCV's order
    model: str = PINHOLE


def _numbers(info: Any, name: str) -> np.ndarray:
    """ROS 1 spells these fields in capitals."""
    return np.array(getattr(info, name if hasattr(info, name) else name.upper()), float)


def read_calibration(info: Any, size: Size, topic: str = "") -> Calibration | None:
    """For frames of this size on this topic, whose name tells if they are rectified. None if uncalibrated."""
    matrix, distortion = _numbers(info, "k").reshape(3, 3), _numbers(info, "d")
    if not matrix[0, 0]:
        return None
    model = info.distortion_model or PINHOLE
    if RECTIFIED.search(topic) and _numbers(info, "p").any():
        matrix, distortion, model = _numbers(info, "p").reshape(3, 4)[:, :3], np.zeros(0), PINHOLE
    try:
        distorts = Lens(matrix, distortion, model).distorts
    except PrimingError as error:
        raise FrameError(str(error)) from error
    matrix[:2, 2] -= info.roi.x_offset, info.roi.y_offset
    stated = info.roi.width or info.width or size[0], info.roi.height or info.height or size[1]
    scales = np.divide(size, stated)  # binning and resizing alike
    unbinned = scales * (info.binning_x or 1, info.binning_y or 1)
    if abs(unbinned[0] / unbinned[1] - 1) > SAME_SHAPE:
        raise FrameError("the calibration is for {}x{}, and the frames are {}x{}".format(*stated, *size))
    matrix[:2] *= scales[:, None]
    return Calibration(matrix, distortion, model) if distorts else Calibration(matrix, None)
