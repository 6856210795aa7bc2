"""The frames of photos, folders, videos and bags."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.io import bags
from ctx_priming_ros.io.bags.bag import IMAGES
from ctx_priming_ros.io.media import is_photo, media_under, read_photo
from ctx_priming_ros.io.video import read_video

FOLDER_RATE = 30.0  # photos carry no times


class Recorded(NamedTuple):
    bag: bags.Bag
    stamp: int
    topic: str
    frame_id: str


@dataclass(frozen=True, eq=False)
class Shot:
    frame: Frame
    time: float  # seconds since the input's first frame
    title: str  # its photo, video or bag, as a relative path without a suffix
    source: str  # the same, told from any other on this machine
    number: int | None = None  # its place in a video or bag
    in_bag: Recorded | None = None

    def numbered(self, title: str) -> str:
        return title if self.number is None else f"{title}_{self.number:06d}"

    @property
    def name(self) -> str:
        return self.numbered(self.title)


def _shots(path: Path, files: Sequence[Path], title: str, topic: str | None) -> Iterator[Shot]:
    """The frames of one photo, video or bag. Only a bag has `files`."""
    source = str(path.resolve())
    if files:
        bag = bags.Bag(path, files)
        topic = bag.topic(IMAGES, topic, "--topic")
        for number, (frame, stamp, seconds, frame_id) in enumerate(bag.frames(topic)):
            yield Shot(
                frame, seconds, title, f"{source} {topic}", number, Recorded(bag, stamp, topic, frame_id)
            )
    elif is_photo(path):
        yield Shot(Frame.of(read_photo(path)[0]), 0.0, title, source)
    else:
        for number, (frame, seconds) in enumerate(read_video(path)):
            yield Shot(frame, seconds, title, source, number)


def _parts(path: Path) -> dict[Path, list[Path]]:
    """The photos, videos and bags that an input stands for, the last with their storage files."""
    if not path.exists():
        raise DataError(f"{path} does not exist")
    found = bags.find(path)
    if path in found or not path.is_dir():
        return found or {path: []}
    try:
        return {file: [] for file in media_under(path)} | found
    except DataError:
        if found:
            return found
        raise


def _title(part: Path, path: Path) -> str:
    relative = part.relative_to(path) if part != path else Path(Path(os.path.normpath(path.absolute())).name)
    if part.is_dir():
        return relative.as_posix()
    return Path(str(relative).removesuffix(".zstd")).with_suffix("").as_posix()


def frames(
    path: Path,
    topic: str | None = None,
    skip: Callable[[Path], bool] | None = None,
    rate: float = FOLDER_RATE,
) -> Iterator[Shot | DataError]:
    """Each frame of a photo, folder, video or bag. A bad file gives its error, and the rest go on.

    The files of a folder follow one another at `rate`, but for those that `skip` is true of.
    """
    try:
        parts = _parts(path)
    except DataError as error:
        yield error
        return
    start = 0.0
    for part, files in parts.items():
        if skip and not files and skip(part):
            continue
        time = start
        try:
            for shot in _shots(part, files, _title(part, path), topic):
                time = start + shot.time
                yield replace(shot, time=time)
        except DataError as error:
            yield error
        start = time + 1 / rate
