"""Boxes that a detector gives in its network's pixels, and the signs that it does so undeclared."""

from collections import deque

import numpy as np

from ctx_priming_ros.core.boxes import areas, clipped
from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.detections import Detections

FITS = ("stretch", "letterbox", "corner", "crop")
REMEMBERED = 100  # boxes
LEAST_OFF = 4  # of those, that lie mostly off the image
LEAST_CONFINED = 20  # messages with boxes, none of which left the top left corner
USUAL_SIDES = (1, 320, 416, 512, 640, 960, 1280)  # of networks; 1 is for boxes in shares of the image
CORNER = 0.7  # of the image's longer side, at most


def to_image(found: Detections, size: Size, network: Size, fit: str) -> Detections:
    """From the pixels of a network's input to those of the image that was fitted into it.

    `letterbox` keeps the proportions and pads both sides, `corner` pads only the right and the
    bottom, and `crop` keeps the middle of the image.
    """
    zoom = np.divide(size, network)
    if fit != "stretch":
        zoom[:] = zoom.min() if fit == "crop" else zoom.max()
    offset = 0 if fit == "corner" else (size - zoom * network) / 2
    return found.moved(zoom, offset)


class SizeWatch:
    """Notices boxes that do not fit their image: off it, or never out of its top left corner."""

    def __init__(self) -> None:
        self._off: deque[bool] = deque(maxlen=REMEMBERED)
        self._confined = 0
        self._reach = 0.0  # the largest coordinate so far
        self._size: Size = (1, 1)

    def note(self, boxes_xyxy: np.ndarray, size: Size) -> None:
        boxes = boxes_xyxy[np.isfinite(boxes_xyxy).all(1)]
        if not len(boxes):
            return
        self._off.extend(areas(clipped(boxes, size)) < areas(boxes) / 2)
        self._reach, self._size = max(self._reach, boxes.max()), size
        self._confined += self._corner() <= CORNER * max(size)

    def _corner(self) -> float:
        return next((side for side in USUAL_SIDES if self._reach <= 1.02 * side), np.inf)

    def sign(self, declared: bool) -> str:
        """What speaks against the pixels that the boxes are taken to be in, if anything does."""
        image = "{}x{} image".format(*self._size)
        if sum(self._off) >= LEAST_OFF:
            return f"{sum(self._off)} of the last {len(self._off)} boxes lie off the {image}"
        if not declared and self._confined >= LEAST_CONFINED and self._corner() <= CORNER * max(self._size):
            return f"every box so far lies in the top left {self._corner()} pixels of the {image}"
        return ""
