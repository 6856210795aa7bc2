"""Draws flat, textured rectangles as a pinhole camera sees them."""

from functools import cache

import cv2
import numpy as np

from ctx_priming_ros.core.grid import size_of

NEAR = 0.2  # metres; what is closer to the camera's plane is cut off
SUBPIXEL_BITS = 4


def project(projection: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Points of the world as (u * depth, v * depth, depth), by a 3x4 projection matrix."""
    seen: np.ndarray = points @ projection[:, :3].T + projection[:, 3]
    return seen


def _clip(polygon: np.ndarray, plane: tuple[float, float, float, float]) -> np.ndarray:
    """The part of a convex polygon that lies on the positive side of a plane."""
    sides, kept = polygon @ plane[:3] + plane[3], []
    for index, side in enumerate(sides):
        before = sides[index - 1]
        if (side > 0) != (before > 0):
            kept.append((polygon[index] * before - polygon[index - 1] * side) / (before - side))
        if side > 0:
            kept.append(polygon[index])
    return np.reshape(kept, (-1, 3))


class Panel:
    """A texture whose top left corner is at `corner`, and whose sides are `right` and `down`, in metres."""

    def __init__(self, texture: np.ndarray, corner: np.ndarray, right: np.ndarray, down: np.ndarray) -> None:
        self._texture = texture
        self._corners = np.array([corner, corner + right, corner + right + down, corner + down])
        self._shrunk = cache(self._shrink)

    def _shrink(self, across: int, down: int) -> np.ndarray:
        width, height = size_of(self._texture)
        size = max(width >> across, 2), max(height >> down, 2)
        return cv2.resize(self._texture, size, interpolation=cv2.INTER_AREA)

    def draw(self, image: np.ndarray, projection: np.ndarray) -> None:
        """Paints over what is there, so far panels must be drawn first."""
        width, height = size_of(image)
        corners = outline = project(projection, self._corners)
        for plane in (0, 0, 1, -NEAR), (1, 0, 2, 0), (0, 1, 2, 0), (-1, 0, width, 0), (0, -1, height, 0):
            if not len(outline := _clip(outline, plane)):
                return
        pixels = outline[:, :2] / outline[:, 2:]
        x0, y0 = np.floor(pixels.min(0)).clip(0).astype(int).tolist()
        x1, y1 = np.ceil(pixels.max(0) + 1).astype(int).tolist()
        if not (part := image[y0:y1, x0:x1]).size:
            return

        # A texture that is finer than the pixels would shimmer, so each axis is halved until it is not.
        sides, middle = corners[[1, 3]] - corners[0], outline.mean(0)
        lengths = np.linalg.norm(sides[:, :2] - sides[:, 2:] * middle[:2] / middle[2], axis=1) / middle[2]
        halvings = np.log2(np.divide(size_of(self._texture), lengths + 1)).round().clip(0).astype(int)
        texture = self._shrunk(*halvings.tolist())

        steps = sides / np.array(size_of(texture))[:, None]
        homography = np.column_stack([*steps, corners[0] + steps.sum(0) / 2])
        homography[:2] -= np.outer([x0, y0], homography[2])
        warped = cv2.warpPerspective(texture, homography, size_of(part), borderMode=cv2.BORDER_REPLICATE)
        fixed_point = np.rint((pixels - (x0, y0)) * (1 << SUBPIXEL_BITS)).astype(np.int32)
        mask = cv2.fillConvexPoly(np.zeros(part.shape[:2], np.uint8), fixed_point, 1, shift=SUBPIXEL_BITS)
        cv2.copyTo(warped, mask, part)
