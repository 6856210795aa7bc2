"""From 16 bits to 8, for topics, files and bags alike.

Nothing says which part of the 16 bits a camera uses: the low 10, all of them, or, in a thermal
camera, a narrow band anywhere. So the range is read from the pixels.
"""

import re
from collections import deque
from statistics import median_high, median_low

import cv2
import numpy as np

from ctx_priming_ros.core.errors import FrameError

Range = tuple[float, float]
SAMPLES_A_SIDE = 80
STRAY_SHARE = 0.005  # this share of the pixels, at each end, is hot or dead for all we know
LEAST_SPAN = 256  # levels; to stretch fewer would only magnify the noise
REMEMBERED = 30  # frames
SLACK = 0.1  # the share of a range by which a scene may overshoot it
WIDENINGS = (1, 4, 16, 64, 256, 257)  # by which 8 bits are made into more
NEAREST_DEPTH = 100  # millimetres
LEAST_FILL = 0.4  # a range is given up when the scene takes less of it


def _samples(image: np.ndarray) -> np.ndarray:
    rows, columns = (side // SAMPLES_A_SIDE | 1 for side in image.shape[:2])  # odd, to meet each Bayer site
    return image[::rows, ::columns]


def _used(image: np.ndarray) -> Range:
    """The levels of the scene, without stray pixels and the black border of a rectified image."""
    levels = np.sort(_samples(image), axis=None)
    inner = levels[(levels > 0) & (levels < 65535)]
    levels = inner if len(inner) else levels
    stray = int(STRAY_SHARE * len(levels))
    return float(levels[stray]), float(levels[-1 - stray])


def _range_for(low: float, high: float) -> Range:
    """The whole of 8, 10, 12, 14 or 16 bits if the scene looks made for it, and otherwise its own levels."""
    top = 1 << max(8, (int(high).bit_length() + 1) // 2 * 2)
    if top == LEAST_SPAN or (high > 0.55 * top and low < 0.5 * high):
        return 0, top
    spare = max(LEAST_SPAN - (high - low), 0) / 2
    return max(low - spare, 0), high + spare


def _holds(shown: Range, used: Range) -> bool:
    slack = SLACK * (shown[1] - shown[0])
    return shown[0] - slack <= used[0] and used[1] <= shown[1] + slack


class Exposure:
    """Chooses the levels that become black and white, for the frames of one camera.

    The range stays put while most recent frames suit it, so brightness is steady and a dark frame
    stays dark. A frame that overshoots it gets a range of its own, and changes no other.
    """

    def __init__(self) -> None:
        self._recent: deque[Range] = deque(maxlen=REMEMBERED)
        self._shown: Range | None = None

    def range_of(self, image: np.ndarray) -> Range:
        """Call it once for each uint16 frame."""
        used = _used(image)
        lows, highs = zip(*(self._recent or [used]), strict=True)
        usual = min(median_high(lows), median_low(highs)), median_low(highs)
        self._recent.append(used)
        shown = self._shown
        if not shown or not _holds(shown, usual) or usual[1] - usual[0] < LEAST_FILL * (shown[1] - shown[0]):
            shown = self._shown = _range_for(*usual)
        return shown if _holds(shown, used) else _range_for(*used)


def eight_bits(image: np.ndarray, shown: Range | None) -> np.ndarray:
    """A uint16 image with this range spread over 0 to 255. With no range, the image as it is."""
    if shown is None:
        return image
    gain = 256 / (shown[1] - shown[0])
    return cv2.addWeighted(image, gain, image, 0, -shown[0] * gain - 0.499, dtype=cv2.CV_8U)


def names_depth(name: str) -> bool:
    """Whether a topic is a depth camera's distances, and not its colour or infrared picture."""
    words = set(re.split(r"[^a-z]+", name.lower()))
    return "depth" in words and not words & {"rgb", "color", "colour", "ir", "infra", "infrared", "thermal"}


def _has_holes(image: np.ndarray, expected: bool) -> bool:
    """Whether there are zeros amid the scene, far below any other level. A picture fades to black."""
    rows, columns = image.shape[:2]
    middle = _samples(image[rows // 5 : rows - rows // 5, columns // 5 : columns - columns // 5])
    if not STRAY_SHARE < (middle == 0).mean() < 1:
        return False
    levels = np.setdiff1d(_samples(image), [0])
    if not len(levels) or any(levels[-1] <= 255 * gain and not (levels % gain).any() for gain in WIDENINGS):
        return False
    if expected:
        return bool(levels[0] >= NEAREST_DEPTH)
    return bool(len(levels) > 20 and levels[0] > 50 * np.diff(levels).min())


def refuse_depth(image: np.ndarray, name: str = "", expected: bool = False) -> None:
    """Raise FrameError for one uint16 channel of distances, which is known by its name or by its holes.

    It takes less to be sure where depth is `expected`, as in 16UC1, the encoding that ROS gives it.
    """
    if names_depth(name) or _has_holes(image, expected):
        raise FrameError("this is a depth image, which holds distances; use the camera's colour image")
