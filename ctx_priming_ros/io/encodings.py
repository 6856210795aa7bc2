"""Reads the fields of sensor_msgs' Image and CompressedImage, whether from rclpy or from a bag.

cv_bridge cannot serve here: it misreads padded rows, lacks YUYV and NV12, converts colours at full
size, and is absent where the offline commands run without ROS.
"""

import io
import re
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import cv2
import numpy as np

from ctx_priming_ros.core.errors import FrameError
from ctx_priming_ros.core.frame import TO_BGR, Frame, check_size
from ctx_priming_ros.core.grid import Size, from_bytes, shrink, size_of

COLOURS = {
    "mono": (1, cv2.COLOR_GRAY2BGR),
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
}
BAYER = {  # OpenCV names a pattern by its second row, ROS by its first
    "rggb": cv2.COLOR_BayerBG2BGR,
    "bggr": cv2.COLOR_BayerRG2BGR,
    "gbrg": cv2.COLOR_BayerGR2BGR,
    "grbg": cv2.COLOR_BayerGB2BGR,
}
PACKED_YUV = {
    "yuv422": cv2.COLOR_YUV2BGR_UYVY,
    "uyvy": cv2.COLOR_YUV2BGR_UYVY,
    "yuv422_yuy2": cv2.COLOR_YUV2BGR_YUY2,
    "yuyv": cv2.COLOR_YUV2BGR_YUY2,
}
PLANAR_YUV = {"nv12": cv2.COLOR_YUV2BGR_NV12, "nv21": cv2.COLOR_YUV2BGR_NV21}
MAP_TYPES = {"mono8": "u1", "8uc1": "u1", "mono16": "u2", "16uc1": "u2", "32fc1": "f4", "64fc1": "f8"}
REDUCED = {8: cv2.IMREAD_REDUCED_COLOR_8, 4: cv2.IMREAD_REDUCED_COLOR_4, 2: cv2.IMREAD_REDUCED_COLOR_2}


def _rows(message: Any, count: int, length: int, kind: str, start: int = 0, stretch: int = 1) -> np.ndarray:
    """A (count, length) view of the data from row `start`, in native byte order, without padding."""
    dtype = np.dtype((">" if message.is_bigendian else "<") + kind)
    step, used = int(message.step) * stretch, length * dtype.itemsize
    if step < used:
        raise FrameError(f"step is {message.step}, but a row of this {message.encoding} image needs {used}")
    offset = start * int(message.step)
    needed = offset + count * step
    if len(message.data) < needed:
        raise FrameError(f"data holds {len(message.data)} bytes, but height and step need {needed}")
    view: np.ndarray = np.ndarray((count, length), dtype, message.data, offset, (step, dtype.itemsize))
    return np.require(view, dtype.newbyteorder("="), "A")


def _pixels(message: Any, channels: int, kind: str) -> np.ndarray:
    width, height = check_size(int(message.width), int(message.height))
    return _rows(message, height, width * channels, kind).reshape(height, width, channels)


def read_levels(message: Any) -> np.ndarray:
    """The raw values of a one-channel image."""
    kind = MAP_TYPES.get(message.encoding.lower())
    if kind is None:
        raise FrameError(f"a map must be mono8, mono16 or 32FC1, not {message.encoding!r}")
    return _pixels(message, 1, kind)[..., 0]


def as_likelihood(values: np.ndarray) -> np.ndarray:
    """A uint8, uint16, bool or float map as float32 in [0, 1]. NaN counts as 0."""
    values = np.asarray(values)
    if values.ndim != 2 or not values.size or values.dtype.kind not in "buif":
        raise FrameError(f"a likelihood must be a 2-D array of numbers, got {values.shape} {values.dtype}")
    if values.dtype == np.uint8:
        return from_bytes(values)
    if values.dtype == np.uint16:
        return values.astype(np.float32) / np.float32(65535)
    return np.asarray(np.nan_to_num(values.clip(0, 1)), np.float32)


def read_map(message: Any) -> np.ndarray:
    return as_likelihood(read_levels(message))


class FrameDecoder:
    """Turns one camera's messages into frames.

    No message says how many of its 16 bits a camera uses, so the decoder remembers the deepest
    frame so far: a dark frame then stays dark.
    """

    def __init__(self) -> None:
        self._format: tuple[str, Size] | None = None
        self._bits = 8

    def decode(self, message: Any) -> Frame:
        if not hasattr(message, "encoding"):
            return self._compressed(message)
        size = check_size(int(message.width), int(message.height))
        encoding = message.encoding.lower()
        if self._format != (encoding, size):
            self._format, self._bits = (encoding, size), 8
        return Frame(size, self._converter(message, encoding))

    def _converter(self, message: Any, encoding: str) -> Callable[[Size], np.ndarray]:
        if match := re.fullmatch(r"(mono|bgra?|rgba?)(8|16)", encoding):
            channels, code = COLOURS[match[1]]
            return self._plain(_pixels(message, channels, f"u{int(match[2]) // 8}"), code)
        if match := re.fullmatch(r"(8|16)uc([134])", encoding):
            channels = int(match[2])
            return self._plain(_pixels(message, channels, f"u{int(match[1]) // 8}"), TO_BGR[channels])
        if match := re.fullmatch(rf"bayer_({'|'.join(BAYER)})(8|16)", encoding):
            return self._bayer(_pixels(message, 1, f"u{int(match[2]) // 8}")[..., 0], match[1])
        if encoding in PACKED_YUV:
            return _packed_yuv(_pixels(message, 2, "u1"), PACKED_YUV[encoding])
        if encoding in PLANAR_YUV:
            return _planar_yuv(message, PLANAR_YUV[encoding])
        if encoding == "nv24":
            return _nv24(message)
        hint = "; it looks like depth, so use the colour topic" * encoding.startswith(("32f", "64f"))
        raise FrameError(f"encoding {message.encoding!r} is not a known camera encoding{hint}")

    def _eight_bits(self, image: np.ndarray) -> np.ndarray:
        if image.dtype == np.uint8:
            return image
        self._bits = max(self._bits, (int(image.max()).bit_length() + 1) // 2 * 2)
        return np.asarray(image >> (self._bits - 8), np.uint8)

    def _plain(self, pixels: np.ndarray, code: int | None) -> Callable[[Size], np.ndarray]:
        def bgr(size: Size) -> np.ndarray:
            small = self._eight_bits(shrink(pixels, size))
            return small if code is None else cv2.cvtColor(small, code)

        return bgr

    def _bayer(self, mosaic: np.ndarray, pattern: str) -> Callable[[Size], np.ndarray]:
        if min(mosaic.shape) < 4:
            raise FrameError("a Bayer image must be at least 4x4")

        def bgr(size: Size) -> np.ndarray:
            rows, columns = mosaic.shape[0] // 2, mosaic.shape[1] // 2
            if columns < size[0]:
                return self._eight_bits(shrink(cv2.cvtColor(mosaic, BAYER[pattern]), size))
            # Each colour's sites form a half-size image, which saves demosaicing.
            lines = [
                shrink(mosaic[y : 2 * rows : 2, : 2 * columns].reshape(rows, -1, 2), size) for y in (0, 1)
            ]
            sites = [site for line in lines for site in cv2.split(line)]
            return self._eight_bits(cv2.merge([sites[pattern.index(colour)] for colour in "bgr"]))

        return bgr

    def _compressed(self, message: Any) -> Frame:
        from PIL import Image  # reads the size alone, so that the limit is checked before decoding

        if "compresseddepth" in message.format.lower():
            raise FrameError(f"format {message.format!r} is a depth image; use the colour topic")
        data = np.frombuffer(message.data, np.uint8)
        try:
            with Image.open(
                io.BytesIO(message.data), formats=("JPEG", "PNG", "TIFF", "WEBP", "BMP")
            ) as header:
                full, is_jpeg = header.size, header.format in ("JPEG", "MPO")
        except (OSError, ValueError, Image.DecompressionBombError) as error:
            raise FrameError(
                f"data of format {message.format!r} is no JPEG or PNG within the limits"
            ) from error
        # image_transport compresses a mosaic as it is, and names the pattern in the format.
        mosaic = re.match(rf"bayer_({'|'.join(BAYER)})", message.format)

        decoded = cache(partial(cv2.imdecode, data))

        def bgr(size: Size) -> np.ndarray:
            flags = cv2.IMREAD_ANYDEPTH | (cv2.IMREAD_GRAYSCALE if mosaic else cv2.IMREAD_COLOR)
            if is_jpeg and not mosaic:
                flags = next((REDUCED[by] for by in REDUCED if full[0] >= by * size[0]), flags)
            pixels = decoded(flags | cv2.IMREAD_IGNORE_ORIENTATION)
            if pixels is None or pixels.dtype not in (np.uint8, np.uint16):
                raise FrameError(f"data of format {message.format!r} is damaged, or is no camera image")
            return (self._bayer(pixels, mosaic[1]) if mosaic else self._plain(pixels, None))(size)

        return Frame(check_size(*full), bgr)


def _even(size: Size) -> Size:
    return size[0] + size[0] % 2, size[1] + size[1] % 2


def _packed_yuv(pixels: np.ndarray, code: int) -> Callable[[Size], np.ndarray]:
    if pixels.shape[1] % 2:
        raise FrameError(f"a 4:2:2 image needs an even width, not {pixels.shape[1]}")

    def bgr(size: Size) -> np.ndarray:
        if pixels.shape[1] < 2 * size[0]:
            return shrink(cv2.cvtColor(pixels, code), size)
        pairs = shrink(pixels.reshape(len(pixels), -1, 4), size)  # two pixels for each one wanted
        return shrink(cv2.cvtColor(pairs.reshape(size[1], -1, 2), code), size)

    return bgr


def _planar_yuv(message: Any, code: int) -> Callable[[Size], np.ndarray]:
    width, height = int(message.width), int(message.height)
    if width % 2 or height % 2:
        raise FrameError(f"a 4:2:0 image needs an even size, not {width}x{height}")
    luma = _rows(message, height, width, "u1")
    chroma = _rows(message, height // 2, width, "u1", height).reshape(height // 2, -1, 2)

    def bgr(size: Size) -> np.ndarray:
        columns, rows = _even(size)
        halves = shrink(chroma, (columns // 2, rows // 2)).reshape(rows // 2, columns)
        return shrink(cv2.cvtColor(np.vstack([shrink(luma, (columns, rows)), halves]), code), size)

    return bgr


def _nv24(message: Any) -> Callable[[Size], np.ndarray]:
    luma = _pixels(message, 1, "u1")[..., 0]
    width, height = size_of(luma)
    chroma = _rows(message, height, 2 * width, "u1", height, stretch=2).reshape(height, width, 2)

    def bgr(size: Size) -> np.ndarray:
        y, (u, v) = shrink(luma, size), cv2.split(shrink(chroma, size))
        pairs = cv2.merge([y, u, y, v]).reshape(size[1], -1, 2)  # OpenCV has no 4:4:4 video range
        return shrink(cv2.cvtColor(pairs, cv2.COLOR_YUV2BGR_YUY2), size)

    return bgr
