"""One bag: its topics, and their messages in the order in which they were recorded."""

import errno
import logging
import re
import shutil
import tempfile
import weakref
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ctx_priming_ros.core.errors import DataError, FrameError
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.core.grid import fit, resample, size_of, to_bytes
from ctx_priming_ros.core.levels import names_depth
from ctx_priming_ros.io import streams
from ctx_priming_ros.io.bags.camera import CameraDecoder
from ctx_priming_ros.io.bags.finding import METADATA, find
from ctx_priming_ros.io.bags.wire import Topic, Unpacker
from ctx_priming_ros.io.encodings import FrameDecoder, read_map
from ctx_priming_ros.io.labels.text import read_yaml

log = logging.getLogger(__name__)
IMAGES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage", *streams.TYPES)
TRANSPORT = re.compile(r"/(compressed|ffmpeg|foxglove)$")
OUR_OUTPUT = re.compile(
    r"/(likelihood/\w+|focus/(image|detections)|overlay|regions|tracks|\w+_prior)(/compressed)?$"
)
DRAWN_ON = re.compile(r"(?i)(?<![a-z])(dbg|debug|annotated|overlay|result|viz|visuali[sz]ation)(?![a-z])")
MAP_SIDE = 160  # recorded maps are held in memory at this size at most


class Message(NamedTuple):
    topic: str
    time: int  # nanoseconds, when it was recorded
    stamp: int
    fields: Any


class Moment(NamedTuple):
    frame: Frame
    stamp: int
    seconds: float  # since the first frame
    frame_id: str


def without_transport(topic: str) -> str:
    """The camera's own topic, for one that image_transport has put under it."""
    return TRANSPORT.sub("", topic)


def _read_metadata(path: Path) -> tuple[list[str], dict[str, Topic]]:
    """The files and topics that the recorder listed. The storage files say all else, so it may be missing."""
    try:
        listed = read_yaml(path)["rosbag2_bagfile_information"]
        topics = {
            str(topic["topic_metadata"]["name"]): Topic(
                str(topic["topic_metadata"]["type"]), int(topic["message_count"])
            )
            for topic in listed["topics_with_message_count"]
        }
        return [Path(name).name.removesuffix(".zstd") for name in listed["relative_file_paths"]], topics
    except (ValueError, TypeError, LookupError):
        if path.exists():
            log.warning("%s is damaged; the bag is read without it", path)
        return [], {}


class Bag:
    def __init__(self, path: Path, files: Sequence[Path] = ()) -> None:
        """`files` are its storage files, where `find` has already listed them."""
        self.path, self._said = path, set[str]()
        files = files or find(path)[path]
        self._unpacker = Unpacker()
        self._scratch = Path(tempfile.mkdtemp())
        weakref.finalize(self, shutil.rmtree, self._scratch, True)
        names, listed = _read_metadata(path / METADATA) if path.is_dir() else ([], {})
        self._storages: dict[Path, Any] = {}
        self._topics: dict[str, Topic] = {}
        self._open(self._listed(files, names))
        for name, topic in listed.items():
            if topic.messages > self._topics.get(name, Topic("", 0)).messages:
                self._topics[name] = topic

    def warn(self, problem: str) -> None:
        """Once, though the bag is read several times."""
        if problem not in self._said:
            self._said.add(problem)
            log.warning("%s: %s", self.path, problem)

    def _listed(self, files: Sequence[Path], names: list[str]) -> Sequence[Path]:
        by_name = {file.name.removesuffix(".zstd"): file for file in files}
        if not by_name.keys() & names:  # none were listed, or all were renamed
            return files
        for name in names:
            if name not in by_name:
                self.warn(f"its part {name} is missing")
        for name in by_name.keys() - names:
            self.warn(f"{name} is not in {METADATA}, and is left out")
        return [by_name[name] for name in names if name in by_name]

    def _open(self, files: Sequence[Path]) -> None:
        try:
            from ctx_priming_ros.io.bags.storage import open_storage
        except ImportError as error:
            raise DataError('reading bags needs `pip install "rosbags>=0.11" mcap`') from error
        failures = []
        for file in files:
            try:
                storage = open_storage(file, self._scratch)
                topics = storage.topics()
                if storage.cut_short and not topics:
                    raise ValueError("it is cut short before its first whole message; record it again")
            except Exception as error:  # the storage libraries share no error class
                if isinstance(error, OSError) and error.errno == errno.ENOSPC:
                    raise
                failures.append(f"{file}: cannot be read as a bag: {error}")
                continue
            self._storages[file] = storage
            if storage.cut_short:
                self.warn(f"{file.name} is cut short, as by a killed recorder; it is read as far as it goes")
            for name, topic in topics.items():
                self._topics[name] = Topic(
                    topic.kind, topic.messages + self._topics.get(name, Topic("", 0)).messages
                )
        if not self._storages:
            raise DataError(failures[0])
        for failure in failures:
            self.warn(f"going on without {failure}")

    def topics(self, types: Sequence[str]) -> list[str]:
        """Those that hold messages of these types."""
        return [name for name, topic in self._topics.items() if topic.kind in types and topic.messages]

    def topic(self, types: Sequence[str], wanted: str | None, flag: str) -> str:
        """The topic that ends in `wanted`, or else the bag's only input of these types."""
        topics = self.topics(types)
        distinct = [t for t in topics if not (TRANSPORT.search(t) and without_transport(t) in topics)]
        if wanted:
            ending = "/" + wanted.strip("/")
            whole = [t for t in topics if "/" + t.lstrip("/") == ending]
            found = whole or [t for t in topics if t.endswith(ending)]
            found = found or [t for t in topics if without_transport(t).endswith(ending)]
        else:
            found = [t for t in distinct if not OUR_OUTPUT.search(t) and not self._is_depth(t)]
            if types == IMAGES and len(found) == 1 and DRAWN_ON.search(found[0]):
                found = []  # its pictures may show the answers
        if len(found) != 1:
            kinds = " or ".join(kind.rpartition("/")[2] for kind in types)
            advice = f"choose with {flag} among {', '.join(topics)}" if topics else self._what_it_has()
            raise DataError(
                f"{self.path}: needs one {kinds} topic{f' called {wanted}' if wanted else ''}; {advice}"
            )
        return found[0]

    def _what_it_has(self) -> str:
        kinds = sorted({topic.kind for topic in self._topics.values() if topic.messages})
        return f"it has only {', '.join(kinds)}" if kinds else "it holds no messages"

    def _is_depth(self, topic: str) -> bool:
        """By its first frame, as a depth camera's colour image has the word in its name too."""
        if self._topics[topic].kind not in IMAGES[:2] or "depth" not in topic.lower():
            return False
        try:
            FrameDecoder(topic).decode(next(self.messages([topic])).fields).bgr((2, 2))
        except FrameError as error:
            return "depth" in str(error)
        except (DataError, StopIteration):
            return names_depth(topic)
        return False

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        """Damage is skipped and reported. It is an error only where a topic has nothing else."""
        read, unreadable, cause = Counter[str](), Counter[str](), ""
        for file, storage in self._storages.items():
            try:
                for record in storage.records(topics):
                    try:
                        fields = self._unpacker.unpack(record, self._topics[record.topic].kind)
                    except Exception as error:
                        unreadable[record.topic] += 1
                        cause = cause or f"a message cannot be read: {error}"
                        continue
                    read[record.topic] += 1
                    stamp = 0 if hasattr(fields, "transforms") else streams.nanoseconds_of(fields)
                    yield Message(record.topic, record.time, stamp, fields)
            except Exception as error:  # the storage libraries share no error class
                cause = f"{file.name} is damaged or cut short: {error}"
                self.warn(f"{cause}; it is read as far as it goes")
        for topic in topics:
            counted = max(self._topics[topic].messages, read[topic] + unreadable[topic])
            if read[topic] < counted:
                problem = (
                    f"only {read[topic]} of the {counted} messages that it counts on {topic} can be read; "
                    f"{cause or 'the rest are missing from its files'}"
                )
                if not read[topic]:
                    raise DataError(f"{self.path}: {problem}")
                self.warn(problem)

    def _decoded(self, topic: str, only: Collection[int] | None) -> Iterator[tuple[Frame, Any, int]]:
        """Each whole frame, with its message and the recorder's time. The others get one warning."""
        decoder, cause, wanted, given = CameraDecoder(topic), "", 0, 0
        for message in chain(self.messages([topic]), [None]):
            if message:
                time, skipped = message.time, only is not None and message.stamp not in only
                if skipped and not streams.is_stream(message.fields):
                    continue
                wanted += not skipped
            try:
                for frame, fields in decoder.decode(message.fields) if message else decoder.flush():
                    if only is None or streams.nanoseconds_of(fields) in only:
                        if not streams.is_stream(fields):
                            frame.bgr((2, 2))  # damage in a JPEG shows only now
                        given += 1
                        yield frame, fields, time
            except FrameError as error:
                cause = cause or str(error)
        cause = cause or f"video waits for a keyframe, at first and after a loss; {streams.KEYFRAME_CURE}"
        if wanted and not given:
            raise DataError(f"{self.path}: no frame on {topic} can be read: {cause}")
        if given < wanted:
            self.warn(f"skipped {wanted - given} of the {wanted} messages on {topic}: {cause}")

    def frames(self, topic: str | None, only: Collection[int] | None = None) -> Iterator[Moment]:
        """Each camera frame, or those with these stamps."""
        last, elapsed = None, 0
        for frame, fields, time in self._decoded(self.topic(IMAGES, topic, "--topic"), only):
            stamp = streams.nanoseconds_of(fields)
            if last:  # where stamps stand still or go back, the recorder's clock serves
                elapsed += stamp - last[0] if stamp > last[0] else max(time - last[1], 0)
            last = stamp, time
            yield Moment(frame, stamp, elapsed / 1e9, streams.header_of(fields)[1])

    def maps(self, name: str, topic: str) -> dict[int, np.ndarray]:
        """A recorded likelihood's uint8 maps by stamp."""
        maps, topic = {}, self.topic(IMAGES[:1], topic or f"likelihood/{name}", "--maps NAME=TOPIC")
        for message in self.messages([topic]):
            try:
                values = read_map(message.fields)
            except FrameError as error:
                raise DataError(f"{self.path}, {topic}: {error}") from error
            maps[message.stamp] = to_bytes(
                resample(values, fit(size_of(values), min(MAP_SIDE, max(values.shape))))
            )
        return maps
