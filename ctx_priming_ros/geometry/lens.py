"""A camera's calibration: from pixels to rays, and back."""

from typing import Any

import cv2
import numpy as np

from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.geometry.pose import as_numbers

FISHEYE = "equidistant"
# The names of `CameraInfo.distortion_model`, and how many coefficients each takes
MODELS = {"plumb_bob": (4, 5, 8, 12, 14), "rational_polynomial": (8, 12, 14), FISHEYE: (4,)}
# OpenCV's default of five iterations leaves the corners of a wide lens several pixels off.
PRECISE = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 40, 0.01)
CENTRE = 0.5  # a box counts from the first pixel's corner, and a camera matrix from its centre


class Lens:
    def __init__(self, camera_matrix: Any, distortion: Any = None, model: str = "plumb_bob") -> None:
        """`distortion` holds OpenCV's coefficients, which are `CameraInfo.d`."""
        self.matrix = as_numbers("the camera matrix", camera_matrix)
        if self.matrix.shape not in ((3, 3), (9,)):
            raise PrimingError(f"a camera matrix is 3x3, not {self.matrix.shape}")
        self.matrix = self.matrix.reshape(3, 3)
        if min(self.matrix[0, 0], self.matrix[1, 1]) <= 0 or self.matrix[2].tolist() != [0, 0, 1]:
            raise PrimingError(
                "a camera matrix is [[fx, 0, cx], [0, fy, cy], [0, 0, 1]] with fx and fy above 0, "
                f"not {self.matrix.tolist()}"
            )
        self.distortion = as_numbers("the distortion", [] if distortion is None else distortion).ravel()
        self.model = model
        # With no coefficients a fisheye lens still bends lines, and any other is a pinhole.
        self.distorts = model == FISHEYE or bool(self.distortion.any())
        if self.distorts and model not in MODELS:
            raise PrimingError(f"the distortion model must be one of {', '.join(MODELS)}, not {model!r}")
        if self.distorts and len(self.distortion) not in MODELS[model]:
            counts = " or ".join(map(str, MODELS[model]))
            raise PrimingError(f"{model} takes {counts} distortion coefficients, not {len(self.distortion)}")

    @property
    def focal(self) -> float:
        """Pixels for each radian, in the middle of the image."""
        return float(np.sqrt(self.matrix[0, 0] * self.matrix[1, 1]))

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        """(..., 3) directions in the optical frame, with a z of 1, through (..., 2) pixels."""
        points = np.asarray(pixels, float).reshape(-1, 1, 2) - CENTRE
        if not self.distorts or not len(points):
            flat = (points - self.matrix[:2, 2]) / self.matrix.diagonal()[:2]
        elif self.model == FISHEYE:
            flat = cv2.fisheye.undistortPoints(points, self.matrix, self.distortion)
        else:
            undistort: Any = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)  # OpenCV 4's name
            flat = undistort(points, self.matrix, self.distortion, R=None, P=None, criteria=PRECISE)
        flat = np.reshape(flat, np.shape(pixels))
        return np.concatenate([flat, np.ones_like(flat[..., :1])], -1)

    def project(self, points: np.ndarray, pose: np.ndarray | None = None) -> np.ndarray:
        """(..., 2) pixels of (..., 3) points: in the world with a pose, else in the optical frame.

        They are NaN for points behind the camera, or so far to its side that the lens model fails.
        """
        local = np.asarray(points, float).reshape(-1, 3)
        if pose is not None:
            local = (local - pose[:3, 3]) @ pose[:3, :3]
        pixels = np.full((len(local), 2), np.nan)
        ahead = (local[:, 2] > 1e-9) & np.isfinite(local).all(1)
        if ahead.any():
            pixels[ahead] = self._pixels(local[ahead] / local[ahead, 2:])
        return pixels.reshape(*np.shape(points)[:-1], 2)

    def _pixels(self, rays: np.ndarray) -> np.ndarray:
        if not self.distorts:
            return np.asarray(rays[:, :2] * self.matrix.diagonal()[:2] + self.matrix[:2, 2] + CENTRE)
        project: Any = cv2.fisheye.projectPoints if self.model == FISHEYE else cv2.projectPoints
        pixels = project(rays[:, None], np.zeros(3), np.zeros(3), self.matrix, self.distortion)[0]
        pixels = pixels.reshape(-1, 2) + CENTRE
        # Past the edge of the image the polynomial turns round, and would put such points back on it.
        faithful = np.abs(self.rays(pixels) - rays).max(1) < 0.01 * np.abs(rays).max(1)
        return np.where(faithful[:, None], pixels, np.nan)
