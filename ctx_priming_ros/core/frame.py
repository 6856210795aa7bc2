"""Camera frames in any encoding, shrunk before their colours are converted."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from ctx_priming_ros.core.errors import FrameError
from ctx_priming_ros.core.grid import Size, shrink, size_of
from ctx_priming_ros.core.levels import Exposure, eight_bits, refuse_depth

MAX_SIDE = 16384
MAX_PIXELS = 64_000_000  # 8K video has 33 million
TO_BGR = {1: cv2.COLOR_GRAY2BGR, 3: None, 4: cv2.COLOR_BGRA2BGR}


def check_size(width: int, height: int) -> Size:
    if min(width, height) < 1:
        raise FrameError(f"the image is empty ({width}x{height})")
    if max(width, height) > MAX_SIDE or width * height > MAX_PIXELS:
        raise FrameError(f"{width}x{height} is past the limit of {MAX_SIDE} a side and {MAX_PIXELS:,} pixels")
    return width, height


@dataclass(frozen=True)
class Frame:
    """An image whose pixels are converted only when asked for, at the size that is needed."""

    size: Size
    bgr: Callable[[Size], np.ndarray]  # gives (H, W, 3) uint8

    @staticmethod
    def of(image: "np.ndarray | Frame") -> "Frame":
        """Wrap a uint8 or uint16 array: BGR, BGRA or grey."""
        if isinstance(image, Frame):
            return image
        if not isinstance(image, np.ndarray):
            hint = " (cv2.imread gives None for a file that it cannot read)" * (image is None)
            raise FrameError(f"expected an image array, got {type(image).__name__}{hint}")
        channels = image.shape[2] if image.ndim == 3 else 1
        if image.dtype not in (np.uint8, np.uint16) or image.ndim not in (2, 3) or channels not in TO_BGR:
            raise FrameError(f"expected a (H, W, 3) uint8 BGR image, got {image.shape} {image.dtype}")
        full, shown = check_size(*size_of(image)), None
        if image.dtype == np.uint16:
            if channels == 1:
                refuse_depth(image)
            shown = Exposure().range_of(image)

        def bgr(size: Size) -> np.ndarray:
            small, code = eight_bits(shrink(image, size), shown), TO_BGR[channels]
            return small if code is None else cv2.cvtColor(small, code)

        return Frame(full, bgr)
