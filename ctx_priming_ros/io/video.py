"""Reads video files with PyAV, and webcams with OpenCV."""

import io
import logging
import re
import struct
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ctx_priming_ros.core.errors import DataError, FrameError
from ctx_priming_ros.core.frame import MAX_PIXELS, Frame, check_size
from ctx_priming_ros.core.grid import shrink

log = logging.getLogger(__name__)
USUAL_RATE = 30.0  # for a source that states none
DECODER_OPTIONS = {"max_pixels": str(MAX_PIXELS)}
MOST_HEADER = 100_000_000  # bytes of an MP4's tables; an hour of video takes a few million
TURNS = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}
_per_thread = threading.local()


def import_av() -> Any:
    try:
        import av
    except ImportError as error:
        raise FrameError("video needs PyAV; run `apt install python3-av` or `pip install av`") from error
    logging.getLogger("libav").setLevel(logging.CRITICAL)  # Debian's would log lines for each frame
    return av


def _bgr(picture: Any) -> np.ndarray:
    if not hasattr(_per_thread, "converter"):  # costly to set up, and not safe to share
        _per_thread.converter = import_av().video.reformatter.VideoReformatter()
    convert = partial(_per_thread.converter.reformat, picture, format="bgr24")
    try:
        converted = convert()
    except OSError:  # new versions of FFmpeg refuse rare colour matrices, for which the usual one serves
        converted = convert(src_colorspace="ITU709")
    return np.ascontiguousarray(converted.to_ndarray())


def frame_of(picture: Any, rotation: int = 0, mirrored: bool = False) -> Frame:
    """A decoded picture, flipped from top to bottom if mirrored, then turned counter-clockwise by degrees.

    Its colours are converted on demand.
    """
    width, height = check_size(picture.width, picture.height)
    turn = TURNS.get(rotation % 360)

    @cache
    def pixels() -> np.ndarray:
        image = cv2.flip(_bgr(picture), 0) if mirrored else _bgr(picture)
        return image if turn is None else cv2.rotate(image, turn)

    size = (height, width) if rotation % 180 == 90 else (width, height)
    return Frame(size, lambda wanted: shrink(pixels(), wanted))


def _pictures(path: Path, container: Any, stream: Any) -> Iterator[Any]:
    """Those that can be decoded. Damage gets one warning at the end."""
    codec, errors = stream.codec_context, import_av().FFmpegError
    codec.options, codec.thread_type = dict(DECODER_OPTIONS), "AUTO"
    packets = damaged = end = 0
    try:
        for packet in container.demux(stream):
            packets, end = packets + (packet.size > 0), max(end, packet.pts or 0)
            try:
                yield from packet.decode()
            except MemoryError:  # PyAV's is one of those errors too, and here it is no sign of damage
                raise MemoryError from None
            except errors:
                damaged += 1
    finally:
        with suppress(errors):  # Debian's PyAV can hang if it closes a decoder whose threads are at work
            codec.decode(None)
    stated = stream.frames
    # Matroska states only its length, in microseconds. MPEG streams state nothing, so FFmpeg guesses.
    if not stated and end and container.duration and not container.format.name.startswith("mpeg"):
        stated = round((packets - 1) * container.duration / 1e6 / (end * stream.time_base))
    if packets < 0.9 * stated - 2:
        log.warning("%s: only %d of about %d frames can be read; it may be cut short", path, packets, stated)
    elif damaged:
        log.warning("%s: %d of its %d frames are damaged, and are left out", path, damaged, packets)


def _mp4_matrices(path: Path) -> list[bytes]:
    """The display matrix of each track."""
    with path.open("rb") as file, suppress(struct.error):
        while True:
            size, kind, long_size = struct.unpack(">I4sQ", file.read(16))
            size = long_size if size == 1 else size
            if kind == b"moov":
                return re.findall(
                    rb"(?s)tkhd(?:\x00|\x01.{12}).{39}(.{36})", file.read(min(size, MOST_HEADER))
                )
            if not 8 <= size <= path.stat().st_size:
                break
            file.seek(size - 16, io.SEEK_CUR)
    return []


def _mirrors(matrix: np.ndarray) -> bool:
    return bool(np.linalg.det(matrix.reshape(3, 3)[:2, :2]) < 0)


def _orientation(path: Path, container: Any, picture: Any) -> tuple[int, bool]:
    """The rotation and the mirroring that the file asks of a player."""
    if hasattr(type(picture), "rotation"):
        with suppress(ValueError):  # PyAV lists no side data if there is a kind that it does not know
            if (stated := picture.side_data.get("DISPLAYMATRIX")) is None:
                return 0, False
            matrix = np.frombuffer(stated, np.int32, 9)
            return -round(np.degrees(np.arctan2(matrix[1], matrix[0]))), _mirrors(matrix)
        rotation = picture.rotation
    else:  # Debian's PyAV tells only the rotation, in the text that describes the file
        angles = re.findall(r"displaymatrix: rotation of (-?\d+)", container.dumps_format())
        rotation = int(angles[0]) if angles else 0
    return rotation, any(_mirrors(np.frombuffer(matrix, ">i4")) for matrix in _mp4_matrices(path))


def _frames(path: Path, container: Any) -> Iterator[tuple[Frame, float]]:
    streams = [stream for stream in container.streams.video if stream.codec_context]
    if not streams or container.format.name == "tty":  # FFmpeg can show any text as a video
        raise DataError(f"{path}: not a video")
    stream = max(streams, key=lambda each: each.frames)  # a cover picture is a stream too
    if stream.codec_context.width:
        check_size(stream.codec_context.width, stream.codec_context.height)
    step = 1 / float(stream.guessed_rate or USUAL_RATE)
    seconds, last, orientation = -step, None, None
    for picture in _pictures(path, container, stream):
        orientation = orientation or _orientation(path, container, picture)
        ticks = picture.dts if container.format.name == "avi" else picture.pts  # AVI stores no pts
        time = None if ticks is None else float(ticks * stream.time_base)
        # Where times are missing or start again, as in files that were joined, the frame rate serves.
        seconds += time - last if time is not None and last is not None and time > last else step
        last = time
        yield frame_of(picture, *orientation), seconds
    if seconds < 0:
        raise DataError(f"{path}: not a video, or none of its frames can be decoded")


def _open(path: Path) -> Any:
    local = {"protocol_whitelist": "file"}  # a playlist under a video's name must not reach the network
    opened = partial(import_av().open, str(path.absolute()), container_options=local)
    try:
        return opened()
    except UnicodeDecodeError:  # only older versions of PyAV want tags to be UTF-8
        return opened(metadata_errors="replace")


def read_video(path: Path) -> Iterator[tuple[Frame, float]]:
    """Each frame, upright and at its own size, with its time in seconds since the first."""
    try:
        with _open(path) as container:
            yield from _frames(path, container)
    except FrameError as error:
        raise DataError(f"{path}: {error}") from error
    except import_av().FFmpegError as error:
        raise DataError(f"{path}: not a video, or a damaged one: {error.strerror}") from error


def read_webcam(index: int) -> Iterator[tuple[np.ndarray, float]]:
    """The frames of the camera of this index, each with the frame rate."""
    capture = cv2.VideoCapture(index)
    try:
        found, image = capture.read()
        if not found:
            raise DataError(f"camera {index} gives no frames")
        rate = capture.get(cv2.CAP_PROP_FPS)
        while found:
            yield image, rate if 0 < rate <= 240 else USUAL_RATE
            found, image = capture.read()
    finally:
        capture.release()
