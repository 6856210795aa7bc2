"""What messages share: a box as x, y, width, height and angle, a mask as a polygon, an id as text."""

from collections.abc import Sequence

import cv2
import numpy as np

from ctx_priming_ros.core import columns
from ctx_priming_ros.detections import Detections

SIGNS = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])


def from_centres(rows: Sequence[Sequence[float]]) -> tuple[np.ndarray, np.ndarray | None]:
    """The upright box round each, and the corners of those that are rotated, if any is."""
    x, y, width, height, angle = np.array(rows, float).reshape(-1, 5).T[..., None]
    with np.errstate(invalid="ignore", over="ignore"):
        across, down = SIGNS[:, 0] * np.abs(width) / 2, SIGNS[:, 1] * np.abs(height) / 2
        cosine, sine = np.cos(angle), np.sin(angle)
        corners = np.stack([x + across * cosine - down * sine, y + across * sine + down * cosine], -1)
    boxes = np.hstack([corners.min(1), corners.max(1)])
    if not angle.any():
        return boxes, None
    return boxes, columns.objects(c if a else None for c, a in zip(corners, angle[:, 0], strict=True))


def to_centres(found: Detections) -> list[list[float]]:
    """Corners that were stretched unevenly give the rectangle of the same area along their first side."""
    low, high = found.boxes_xyxy[:, :2], found.boxes_xyxy[:, 2:]
    rows = np.column_stack([(low + high) / 2, high - low, np.zeros(len(found))])
    for index, corners in enumerate([] if found.corners is None else found.corners):
        if corners is not None:
            (ax, ay), (bx, by) = corners[1] - corners[0], corners[2] - corners[1]
            width = np.hypot(ax, ay)
            height = abs(ax * by - ay * bx) / width if width else np.hypot(bx, by)
            rows[index] = *corners.mean(0), width, height, np.arctan2(ay, ax)
    return list(rows.tolist())


def _traced(stencil: np.ndarray, box: np.ndarray) -> np.ndarray | None:
    contours, _ = cv2.findContours(stencil.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return None
    points = max(contours, key=cv2.contourArea).reshape(-1, 2) + 0.5
    return np.asarray(box[:2] + points * (box[2:] - box[:2]) / stencil.shape[::-1])


def outlines_of(found: Detections) -> np.ndarray:
    """For each object its outline, or else that of the largest part of its mask, or else None."""
    if found.outlines is None and found.stencils is not None:
        return columns.each(_traced, found.stencils, found.boxes_xyxy)
    return columns.objects([None] * len(found)) if found.outlines is None else found.outlines


def track_ids(found: Detections) -> list[str]:
    """The tracks' ids, or else those that the detector gave."""
    ids = found.data.get("id", [""] * len(found)) if found.ids is None else found.ids
    return [str(each) for each in ids]
