"""Reads the fields of vision_msgs' Detection2D, whether from rclpy or from a bag."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def upright_boxes(detections: Sequence[Any]) -> np.ndarray:
    """(N, 4) xyxy: the upright box round each detection, which may be rotated or hold NaN."""
    fields = [
        (box.center.position.x, box.center.position.y, box.size_x, box.size_y, box.center.theta)
        for box in (detection.bbox for detection in detections)
    ]
    x, y, width, height, theta = np.array(fields, float).reshape(-1, 5).T
    with np.errstate(invalid="ignore", over="ignore"):
        cosine, sine = np.abs(np.cos(theta)), np.abs(np.sin(theta))
        across = (np.abs(width) * cosine + np.abs(height) * sine) / 2
        down = (np.abs(width) * sine + np.abs(height) * cosine) / 2
        return np.column_stack([x - across, y - down, x + across, y + down])


def best_guess(detection: Any) -> tuple[str, float]:
    """The likeliest class and its score. A bare box has no class, and is taken as certain."""
    guesses = [(result.hypothesis.class_id, result.hypothesis.score) for result in detection.results]
    return max(guesses, key=lambda guess: guess[1], default=("", 1.0))
