"""Finds and reads photos and videos."""

import os
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from ctx_priming_ros.core.errors import DataError, FrameError
from ctx_priming_ros.core.frame import Frame, check_size
from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.io import files
from ctx_priming_ros.io.encodings import decode_picture

PHOTO_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm", ".jfif"}
VIDEO_SUFFIXES = {".mp4", ".avi", ".mov", ".mkv", ".webm", ".m4v", ".mpg", ".mpeg", ".wmv", ".flv", ".3gp"}
VIDEO_SUFFIXES |= {".ts", ".mts", ".m2ts", ".m2t", ".vob", ".asf", ".ogv", ".mxf", ".dav", ".y4m"}
VIDEO_SUFFIXES |= {".h264", ".h265", ".264", ".265", ".hevc", ".mjpeg", ".mjpg"}
ORIENTATION = 0x0112  # the EXIF tag


def folded(text: str) -> str:
    """The form in which names are compared: letter case, accents' encoding and end spaces aside."""
    return unicodedata.normalize("NFC", text).casefold().strip()


def natural_order(name: str) -> list[str | int]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", folded(name)))]


def files_under(folder: Path) -> list[Path]:
    """Every file, in natural order, without hidden ones and archives' leftovers."""
    found, visited = [], set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        visited.add(Path(parent).resolve())
        folders[:] = [
            name
            for name in folders
            if not name.startswith((".", "__MACOSX")) and Path(parent, name).resolve() not in visited
        ]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(found, key=lambda path: natural_order(path.as_posix()))


def is_photo(path: Path) -> bool:
    return path.suffix.lower() in PHOTO_SUFFIXES


def is_result(path: Path) -> bool:
    """Whether this is an overlay or a map that the package drew."""
    return is_photo(path) and files.role_of(path) == files.RESULT


def media_under(folder: Path) -> list[Path]:
    """The photos and videos in a folder, without the package's own results."""
    found = [file for file in files_under(folder) if is_photo(file) or file.suffix.lower() in VIDEO_SUFFIXES]
    if not (found := [file for file in found if not is_result(file)]):
        raise DataError(f"there are no photos or videos under {folder}")
    return found


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except DataError:
        raise
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise DataError(f"{path}: cannot be read as a photo: {error}") from error


def _header(path: Path) -> tuple[Size, int]:
    with _naming(path), Image.open(path) as header:
        orientation = header.getexif().get(ORIENTATION, 1) if "exif" in header.info else 1
        return check_size(*header.size), orientation


def photo_size(path: Path) -> Size:
    """Of the upright photo, without decoding it."""
    (width, height), orientation = _header(path)
    return (height, width) if orientation in (5, 6, 7, 8) else (width, height)


def read_photo(path: Path) -> tuple[np.ndarray, int]:
    """The 8-bit BGR pixels, upright as a viewer shows them, and the EXIF orientation that was undone."""
    orientation = _header(path)[1]
    with _naming(path):
        image = decode_picture(path.read_bytes(), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
        if image is None:
            raise DataError(f"{path}: the photo is damaged")
        if image.dtype not in (np.uint8, np.uint16):
            raise FrameError(f"its pixels are {image.dtype}, as in a depth image; save it with 8 or 16 bits")
        frame = Frame.of(image)
    return frame.bgr(frame.size), orientation
