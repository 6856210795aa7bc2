"""Draws a prior, regions and detections on a camera image."""

from collections.abc import Sequence

import cv2
import numpy as np

from ctx_priming_ros.core.boxes import areas, clipped
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.core.grid import fit, size_of, to_bytes

LONGER_SIDE = 960
OPACITY = 0.5
REGION_BGR, DETECTION_BGR = (255, 255, 255), (80, 255, 80)


def backdrop(frame: Frame, longer_side: int = LONGER_SIDE) -> np.ndarray:
    return frame.bgr(fit(frame.size, min(longer_side, max(frame.size))))


def draw_prior(image: np.ndarray, prior: np.ndarray, opacity: float = OPACITY) -> np.ndarray:
    """A copy of the image, tinted on a fixed scale: a flat prior looks flat."""
    colours = cv2.applyColorMap(to_bytes(prior), cv2.COLORMAP_INFERNO)
    share = cv2.resize(np.float32(opacity) * (0.5 + 0.5 * prior), size_of(image))
    return cv2.blendLinear(cv2.resize(colours, size_of(image)), image, share, 1 - share)


def draw_boxes(
    image: np.ndarray,
    boxes_xyxy: np.ndarray,
    size: tuple[int, int],
    colour: tuple[int, int, int],
    captions: Sequence[str] = (),
) -> None:
    """Draw, in place, boxes given in the pixels of a frame of `size`."""
    boxes = clipped(boxes_xyxy, size) * np.tile(np.divide(size_of(image), size), 2)
    for index in np.flatnonzero(areas(boxes) > 0):
        x0, y0, x1, y1 = np.round(boxes[index]).astype(int).tolist()
        cv2.rectangle(image, (x0, y0), (x1 - 1, y1 - 1), colour, 2)
        if captions:
            origin = (x0, max(y0 - 4, 12))
            cv2.putText(
                image, captions[index], origin, cv2.FONT_HERSHEY_SIMPLEX, 0.45, colour, 1, cv2.LINE_AA
            )
