"""The one way to write a file: whole or not at all, and never over one of the user's.

Pictures, pages and JSON carry a mark, in a place that their format keeps for comments. It holds a
checksum of the rest, so a file that someone has edited is theirs from then on.
"""

import os
import re
import stat
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from ctx_priming_ros.core.errors import OutputError

RESULT = "result"  # can be made again, so a rerun replaces it, and it is never an input
FRAME = "frame"  # exported for labelling, so it stays as it is
MARK = re.compile(rb"ctx_priming_ros (result|frame) ([0-9a-f]{8}) ([0-9a-f]{8})")
HEAD_BYTES = 128  # a picture's mark lies within these
PNG_HEADER_BYTES = 33
MAX_OWN_BYTES = 500_000_000


def _checksum(data: bytes) -> bytes:
    return b"%08x" % zlib.crc32(data)


def _comment(path: Path, mark: bytes) -> bytes:
    """The mark as this file's format holds it; nothing, for a format that has no place for one."""
    suffix = path.suffix.lower()
    if suffix == ".png":
        chunk = b"tEXtSoftware\0" + mark
        return (len(chunk) - 4).to_bytes(4, "big") + chunk + zlib.crc32(chunk).to_bytes(4, "big")
    if suffix in (".jpg", ".jpeg"):
        return b"\xff\xfe" + (len(mark) + 2).to_bytes(2, "big") + mark
    if suffix == ".json":
        return b'"written_by": "%s", ' % mark
    if suffix in (".html", ".htm"):
        return b"<!-- %s -->\n" % mark
    return b""


def _marked(path: Path, data: bytes, role: str, source: str) -> bytes:
    mark = b"ctx_priming_ros %s %s %s" % (role.encode(), _checksum(os.fsencode(source)), _checksum(data))
    suffix, place = path.suffix.lower(), len(data)
    if suffix == ".png":
        place = PNG_HEADER_BYTES
    elif suffix in (".jpg", ".jpeg"):
        place = 4 + int.from_bytes(data[4:6], "big")  # after the JFIF segment
    elif suffix == ".json":
        if not (opening := re.match(rb'\s*\{\s*(?=")', data)):
            return data  # only an object with keys has room for another
        place = opening.end()
    return data[:place] + _comment(path, mark) + data[place:]


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError) as error:  # the second is pathlib's, for a loop of links
        raise OutputError(f"{path} cannot be written: {getattr(error, 'strerror', None) or error}") from error


def role_of(picture: Path) -> str:
    """RESULT or FRAME for a picture that the package wrote, and otherwise ""."""
    try:
        with picture.open("rb") as file:
            mark = MARK.search(file.read(HEAD_BYTES))
    except OSError:
        return ""
    return mark[1].decode() if mark else ""


def present(path: Path) -> bytes:
    """What the file holds now, if it is one that could be replaced; nothing, if there is none."""
    with _naming(path):
        if not path.exists():
            return b""
        if not path.is_file():
            raise OutputError(f"{path} is {'a folder' if path.is_dir() else 'no ordinary file'}; name a file")
        if path.stat().st_size > MAX_OWN_BYTES:
            raise _not_ours(path)
        return path.read_bytes()


def _not_ours(path: Path) -> OutputError:
    return OutputError(
        f"{path} exists, and ctx_priming_ros did not write it as it stands; move it or choose another name"
    )


def _objection(path: Path, source: str, role: str) -> OutputError | None:
    if not (data := present(path)):
        return None
    for mark in MARK.finditer(data):
        if _checksum(data.replace(_comment(path, mark[0]), b"", 1)) == mark[3]:
            if (mark[1].decode(), mark[2]) == (role, _checksum(os.fsencode(source))):
                return None
            return OutputError(f"{path} was made from another input; move it or choose another name")
    return _not_ours(path)


def is_free(path: Path, source: str = "", role: str = RESULT) -> bool:
    """Whether the name is unused, or was last used for the same purpose."""
    return not path.is_dir() and not _objection(path, source, role)


def check_folder(path: Path) -> None:
    """Raise OutputError unless a file can be made at this place."""
    with _naming(path):
        folder = next(parent for parent in path.resolve().parents if parent.exists())
        probe = _partial_in(folder)
        probe.touch()
        probe.unlink()


def check(path: Path) -> None:
    """Raise now what `write` would raise after the work."""
    if objection := _objection(path, "", RESULT):
        raise objection
    check_folder(path)


def write(path: Path, data: bytes, source: str = "", role: str = RESULT) -> None:
    """Write a file, and its folders. Only an unedited result of the same `source` is replaced."""
    data = _marked(path, data, role, source)
    if (before := present(path)) == data:
        return
    if objection := _objection(path, source, role):
        raise objection
    if before and role == FRAME:
        raise OutputError(f"{path} exists, and labels may refer to it; export into another folder")
    _put(path, data, flush=bool(before) or not source)  # a frame's many files would wait on the disk


def write_picture(path: Path, image: np.ndarray, source: str = "", role: str = RESULT) -> None:
    write(path, cv2.imencode(path.suffix, image)[1].tobytes(), source, role)


def revise(path: Path, before: bytes, after: bytes) -> None:
    """Write for a caller that has read the file, as `before`, and has kept what is the user's."""
    if present(path) != before:
        raise OutputError(f"{path} has just been changed by another program")
    if after != before:
        _put(path, after, flush=True)


def _partial_in(folder: Path) -> Path:
    return folder / f".{uuid.uuid4().hex}.partial"


def _put(path: Path, data: bytes, flush: bool) -> None:
    with _naming(path):
        real = path.resolve()
        mode = stat.S_IMODE(real.stat().st_mode) if real.exists() else None
        if mode is not None and not mode & stat.S_IWUSR:
            raise OutputError(f"{path} is read-only")
        real.parent.mkdir(parents=True, exist_ok=True)
        partial = _partial_in(real.parent)
        try:
            with partial.open("xb") as file:
                file.write(data)
                file.flush()
                if flush:
                    os.fsync(file.fileno())
            if mode is not None:
                partial.chmod(mode)
            partial.replace(real)
        finally:
            partial.unlink(missing_ok=True)
