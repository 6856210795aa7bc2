"""The reduced grid on which all maps live, and the way from pixels to it.

A *size* is (width, height) and a *shape* is (rows, columns). A map spans the whole image.
"""

import cv2
import numpy as np

Size = tuple[int, int]


def size_of(array: np.ndarray) -> Size:
    return array.shape[1], array.shape[0]


def fit(size: Size, longer_side: int, multiple: int = 1) -> Size:
    """The size of nearly the same aspect ratio that has this longer side."""
    width, height = (max(1, round(n * longer_side / max(size) / multiple)) * multiple for n in size)
    return width, height


def shrink(image: np.ndarray, size: Size) -> np.ndarray:
    """Resize a camera image with little aliasing, at a fraction of INTER_AREA's cost."""
    if size_of(image) == size:
        return image
    # To half the size, cv2.resize averages each 2x2 block, by a quick path.
    columns, rows = (n // 2 for n in size_of(image))
    factors = np.divide(size_of(image), size)
    if factors.min() >= 2 and factors.max() <= 4:
        image = cv2.resize(image[: 2 * rows, : 2 * columns], (columns, rows))
    elif factors.max() > 2:
        image = cv2.resize(image, (2 * size[0], 2 * size[1]))
    return image if size_of(image) == size else cv2.resize(image, size)


def padded(image: np.ndarray, multiple: int | Size) -> np.ndarray:
    """With the grey that detectors expect added right and below, until each side is a multiple."""
    right, below = (-np.array(size_of(image)) % multiple).tolist()
    if not right and not below:
        return image
    return cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_CONSTANT, value=(114, 114, 114))


def resample(values: np.ndarray, size: Size) -> np.ndarray:
    """Bring a map to another size: averaged when it is finer, interpolated when it is coarser."""
    if size_of(values) == size:
        return values
    finer = values.shape[1] >= size[0] and values.shape[0] >= size[1]
    return cv2.resize(values, size, interpolation=cv2.INTER_AREA if finer else cv2.INTER_LINEAR)


def resample_stack(maps: np.ndarray, size: Size) -> np.ndarray:
    """`resample` for (C, rows, columns) maps."""
    return maps if size_of(maps[0]) == size else np.stack([resample(m, size) for m in maps])


def to_bytes(values: np.ndarray) -> np.ndarray:
    """A map in [0, 1] as the uint8 that travels on a topic."""
    return np.asarray(values * 255 + 0.5, np.uint8)


def from_bytes(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float32) / np.float32(255)
