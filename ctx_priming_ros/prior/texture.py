"""Blobworld's texture cues (Carson et al., 2002), with a scale chosen for each pixel."""

import cv2
import numpy as np

from ctx_priming_ros.core.grid import Size, resample

CHANNELS = ("anisotropy", "polarity", "contrast")  # the first two are multiplied by contrast
PIXELS_PER_CELL = 4
SCALES = (0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 3.5)  # Gaussian windows, in pixels
SETTLED = 0.02  # polarity has stopped changing when a step in scale moves it by less
UNIFORM = 0.01  # below this contrast a pixel has no texture, and takes the finest scale
TINY = 1e-9


def _smooth(values: np.ndarray, sigma: float) -> np.ndarray:
    width = 2 * int(2.5 * sigma + 0.5) + 1
    return cv2.GaussianBlur(values, (width, width), sigma, borderType=cv2.BORDER_REPLICATE)


def _cues_at(dx: np.ndarray, dy: np.ndarray, sigma: float) -> tuple[np.ndarray, ...]:
    xx, xy, yy = (_smooth(product, sigma) for product in (dx * dx, 2 * dx * dy, dy * dy))
    total, difference = xx + yy, xx - yy  # l1 + l2 of the second-moment matrix
    spread = np.sqrt(difference * difference + xy * xy)  # l1 - l2
    anisotropy = 2 * spread / (total + spread + TINY)

    # The main axis, from the cosine of its doubled angle.
    half_cosine = difference / (2 * spread + TINY)
    along_x = np.sqrt(np.abs(0.5 + half_cosine))
    along_y = np.copysign(np.sqrt(np.abs(0.5 - half_cosine)), xy)
    # E+ - E- is exact. E+ + E- projects each pixel on its own axis, not the window centre's.
    signed = _smooth(dx, sigma) * along_x + _smooth(dy, sigma) * along_y
    unsigned = _smooth(np.abs(dx * along_x + dy * along_y), sigma)
    polarity = np.minimum(np.abs(signed) / (unsigned + TINY), 1)
    return anisotropy, polarity, 2 * np.sqrt(total)


def texture_cues(image: np.ndarray, grid: Size) -> np.ndarray:
    """(3, rows, columns) cues of a BGR image that has PIXELS_PER_CELL pixels for each cell."""
    lightness = cv2.cvtColor(image, cv2.COLOR_BGR2Lab)[..., 0].astype(np.float32) / 255
    dx, dy = (
        cv2.Sobel(lightness, -1, x, 1 - x, ksize=1, scale=0.5, borderType=cv2.BORDER_REPLICATE)
        for x in (1, 0)
    )
    chosen = _cues_at(dx, dy, SCALES[0])
    before = _smooth(chosen[1], 2 * SCALES[0])
    searching = np.ones(lightness.shape, np.uint8)
    for sigma in SCALES[1:]:
        cues = _cues_at(dx, dy, sigma)
        searching &= cues[2] >= UNIFORM
        for kept, cue in zip(chosen, cues, strict=True):
            cv2.copyTo(cue, searching, kept)
        polarity = _smooth(cues[1], 2 * sigma)
        searching &= np.abs(polarity - before) >= SETTLED
        before = polarity
    anisotropy, polarity, contrast = chosen
    return np.stack([resample(c, grid) for c in (anisotropy * contrast, polarity * contrast, contrast)])
