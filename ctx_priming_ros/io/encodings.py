"""Reads the fields of sensor_msgs' Image and CompressedImage, whether from rclpy or from a bag.

cv_bridge cannot serve here: it misreads padded rows, lacks YUYV and NV12, converts colours at full
size, and is absent where the offline commands run without ROS.
"""

import io
import re
from collections.abc import Callable
from functools import cache
from typing import Any

import cv2
import numpy as np

from ctx_priming_ros.core.errors import FrameError
from ctx_priming_ros.core.frame import TO_BGR, Frame, check_size
from ctx_priming_ros.core.grid import Size, from_bytes, shrink, size_of
from ctx_priming_ros.core.levels import Exposure, Range, eight_bits, refuse_depth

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
VIDEO_CODEC = re.compile(r"h\.?26[45]|x26[45]|hevc|avc|av1|vp[89]|theora|ffmpeg")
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
    """Turns one camera's messages into frames. Its `topic` helps to tell a depth image."""

    def __init__(self, topic: str = "") -> None:
        self._topic = topic
        self._format: tuple[str, Size] | None = None
        self._exposure = Exposure()

    def decode(self, message: Any) -> Frame:
        if not hasattr(message, "encoding"):
            return self._compressed(message)
        size = check_size(int(message.width), int(message.height))
        encoding = message.encoding.lower()
        self._expect(encoding, size)
        return Frame(size, self._converter(message, encoding))

    def _expect(self, encoding: str, size: Size) -> None:
        if self._format != (encoding, size):
            self._format, self._exposure = (encoding, size), Exposure()

    def _converter(self, message: Any, encoding: str) -> Callable[[Size], np.ndarray]:
        if match := re.fullmatch(r"(mono|bgra?|rgba?)(8|16)", encoding):
            channels, code = COLOURS[match[1]]
            return self._plain(_pixels(message, channels, f"u{int(match[2]) // 8}"), code, self._topic)
        if match := re.fullmatch(r"(8|16)uc([134])", encoding):
            channels = int(match[2])
            # An infrared picture shares the depth image's frame, but is sent as mono16.
            name = f"{self._topic} {message.header.frame_id if hasattr(message, 'header') else ''}"
            return self._plain(_pixels(message, channels, f"u{int(match[1]) // 8}"), TO_BGR[channels], name)
        if match := re.fullmatch(rf"bayer_({'|'.join(BAYER)})(8|16)", encoding):
            return self._bayer(_pixels(message, 1, f"u{int(match[2]) // 8}")[..., 0], match[1])
        if encoding in PACKED_YUV:
            return _packed_yuv(_pixels(message, 2, "u1"), PACKED_YUV[encoding])
        if encoding in PLANAR_YUV:
            return _planar_yuv(message, PLANAR_YUV[encoding])
        if encoding == "nv24":
            return _nv24(message)
        hint = "; it looks like depth, so use the colour topic" if encoding.startswith(("32f", "64f")) else ""
        raise FrameError(f"encoding {message.encoding!r} is not a known camera encoding{hint}")

    def _range_of(self, pixels: np.ndarray) -> Range | None:
        return None if pixels.dtype == np.uint8 else self._exposure.range_of(pixels)

    def _plain(self, pixels: np.ndarray, code: int | None, name: str) -> Callable[[Size], np.ndarray]:
        if pixels.dtype == np.uint16 and code == cv2.COLOR_GRAY2BGR:
            expected = self._format is not None and self._format[0].lower().startswith("16uc1")
            refuse_depth(pixels, name, expected)
        shown = self._range_of(pixels[..., :3] if pixels.ndim == 3 else pixels)

        def bgr(size: Size) -> np.ndarray:
            small = eight_bits(shrink(pixels, size), shown)
            return small if code is None else cv2.cvtColor(small, code)

        return bgr

    def _bayer(self, mosaic: np.ndarray, pattern: str) -> Callable[[Size], np.ndarray]:
        if min(mosaic.shape) < 4:
            raise FrameError("a Bayer image must be at least 4x4")
        shown = self._range_of(mosaic)

        def bgr(size: Size) -> np.ndarray:
            rows, columns = mosaic.shape[0] // 2, mosaic.shape[1] // 2
            if columns < size[0]:
                return eight_bits(shrink(cv2.cvtColor(mosaic, BAYER[pattern]), size), shown)
            # Each colour's sites form a half-size image, which saves demosaicing.
            lines = [
                shrink(mosaic[y : 2 * rows : 2, : 2 * columns].reshape(rows, -1, 2), size) for y in (0, 1)
            ]
            sites = [site for line in lines for site in cv2.split(line)]
            return eight_bits(cv2.merge([sites[pattern.index(colour)] for colour in "bgr"]), shown)

        return bgr

    def _compressed(self, message: Any) -> Frame:
        full, is_jpeg = _peek(message)
        order = _stored_order(message.format.lower())
        self._expect(message.format, full)

        @cache
        def converter(flags: int) -> Callable[[Size], np.ndarray]:
            pixels = decode_picture(message.data, flags | cv2.IMREAD_IGNORE_ORIENTATION)
            if pixels is None or pixels.dtype not in (np.uint8, np.uint16):
                raise FrameError(f"data of format {message.format!r} is damaged, or is no camera image")
            if pixels.ndim == 3:
                return self._plain(pixels, COLOURS["rgb" if order == "rgb" else "bgr"][1], self._topic)
            if order in BAYER:
                return self._bayer(pixels, order)
            return self._plain(pixels, cv2.COLOR_GRAY2BGR, self._topic)

        def bgr(size: Size) -> np.ndarray:
            flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
            if is_jpeg and order not in BAYER:
                flags = next((REDUCED[by] for by in REDUCED if full[0] >= by * size[0]), flags)
            return converter(flags)(size)

        return Frame(full, bgr)


def decode_picture(data: Any, flags: int) -> np.ndarray | None:
    """The pixels of a picture file's bytes; None if they are damaged."""
    try:
        return cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error:
        return None


def _peek(message: Any) -> tuple[Size, bool]:
    """The size, checked before any decoding, and whether it is a JPEG."""
    from PIL import Image  # raw cameras need not wait for it

    if "compresseddepth" in message.format.lower():
        raise FrameError(f"format {message.format!r} is a depth image; use the colour topic")
    try:
        with Image.open(io.BytesIO(message.data), formats=("JPEG", "PNG", "TIFF", "WEBP", "BMP")) as header:
            full, is_jpeg = header.size, header.format in ("JPEG", "MPO")
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        if VIDEO_CODEC.search(message.format.lower()) or bytes(message.data[:4]) == b"\0\0\0\1":
            raise FrameError(
                f"format {message.format!r} is a video stream, not a single picture; "
                "use an H.264 or H.265 topic that names its codec, or the camera's raw or JPEG topic"
            ) from error
        raise FrameError(f"data of format {message.format!r} is no JPEG or PNG within the limits") from error
    return check_size(*full), is_jpeg


def _stored_order(name: str) -> str:
    """Such as "rgb" or "rggb": what OpenCV's decoder gives, for "<camera's>; <codec> compressed <stored>"."""
    camera, stated, rest = name.partition(";")
    stored = rest.partition("compressed")[2].strip()
    if mosaic := re.match(rf"bayer_({'|'.join(BAYER)})", stored or camera):
        return mosaic[1]
    if not stated or not camera.startswith(("rgb", "bgr")) or stored.startswith("bgr"):
        return "bgr"
    # compressed_image_transport takes all else for RGB, though it writes a TIFF in the camera's order.
    return camera[:3] if "tiff" in rest and not stored else "rgb"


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
