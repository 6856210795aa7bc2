"""A bag's three kinds of storage file, read as far as they are whole.

A recorder that is killed leaves an MCAP file with no index, or SQLite rows that are still in the
log beside the database. rosbags refuses the first and overlooks the second, so both are read here.
"""

import importlib
import io
import shutil
import sqlite3
import struct
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple, Protocol

from ctx_priming_ros.io.bags.finding import kind_of

MAX_RECORD_BYTES = 1_000_000_000  # the largest frame takes 512 million
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
MCAP_MAGIC = b"\x89MCAP0\r\n"
FOOTER, SCHEMA, CHANNEL, MESSAGE, CHUNK, STATISTICS = 2, 3, 4, 5, 6, 11
FOOTER_BYTES = 37  # with the closing magic


class Topic(NamedTuple):
    kind: str
    messages: int


class Record(NamedTuple):
    topic: str
    time: int  # nanoseconds, when it was recorded
    data: bytes | memoryview


class Storage(Protocol):
    """Both methods may raise any error of the libraries below, and go as far as they can first."""

    cut_short: bool

    def topics(self) -> dict[str, Topic]: ...

    def records(self, topics: Collection[str]) -> Iterator[Record]: ...


def _unpacking(codec: str, file: IO[bytes]) -> Any:
    """Which zstd library is there depends on the versions of Python and of rosbags."""
    modules = {"zstd": ("compression.zstd", "backports.zstd", "zstandard"), "lz4": ("lz4.frame",)}
    for name in modules.get(codec, ()):
        with suppress(ImportError):
            return importlib.import_module(name).open(file, "rb")
    raise ValueError(f"its compression, {codec!r}, is not known")


def _unpacked(codec: str, data: bytes | memoryview) -> bytes:
    whole = io.BytesIO()
    with _unpacking(codec, io.BytesIO(data)) as stream:
        while piece := stream.read(1 << 20):
            whole.write(piece)
            if whole.tell() > MAX_RECORD_BYTES:
                raise ValueError(f"a record is past the limit of {MAX_RECORD_BYTES:,} bytes")
    return whole.getvalue()


def payload(record: Record) -> bytes | memoryview:
    """The message, though the recorder may have compressed each one."""
    return _unpacked("zstd", record.data) if record.data[:4] == ZSTD_MAGIC else record.data


def _text(data: memoryview, at: int) -> tuple[str, int]:
    """An MCAP string, and where it ends."""
    end = at + 4 + struct.unpack_from("<I", data, at)[0]
    return bytes(data[at + 4 : end]).decode(), end


class Mcap:
    def __init__(self, path: Path) -> None:
        self._path, self._summary = path, 0
        with path.open("rb") as file:
            if file.read(len(MCAP_MAGIC)) != MCAP_MAGIC:
                raise ValueError("it is no MCAP file" if path.stat().st_size else "it is empty")
            self._size = file.seek(0, io.SEEK_END)
            file.seek(max(self._size - FOOTER_BYTES, 0))
            footer = file.read()
        self.cut_short = len(footer) < FOOTER_BYTES or not footer.endswith(MCAP_MAGIC)
        if not self.cut_short:
            self._summary = struct.unpack_from("<Q", footer, 9)[0]
        self._types: dict[int, str] = {}
        self._channels: dict[int, tuple[str, int]] = {}

    def _walk(self, start: int) -> Iterator[tuple[int, memoryview]]:
        """Each record's code and content, with chunks opened. A last record that is not whole ends it."""
        with self._path.open("rb") as file:
            file.seek(start)
            while len(head := file.read(9)) == 9 and head[0] != FOOTER:
                code, length = struct.unpack("<BQ", head)
                whole = length <= self._size - file.tell()
                if not code or length > MAX_RECORD_BYTES or not (whole or self.cut_short):
                    raise ValueError(f"it is damaged at byte {file.tell() - 9:,}")
                content = memoryview(file.read(length))
                if code == CHUNK:
                    yield from self._chunk(content, whole)
                elif whole:
                    yield code, content

    def _chunk(self, content: memoryview, whole: bool) -> Iterator[tuple[int, memoryview]]:
        if not whole and content[28:32] != bytes(4):
            return  # only a chunk that is not compressed can be read in part
        codec, at = _text(content, 28)
        data = content[at + 8 :]
        data = memoryview(_unpacked(codec, data)) if codec else data
        checksum = struct.unpack_from("<I", content, 24)[0]
        if whole and checksum and checksum != zlib.crc32(data):
            raise ValueError("a chunk's checksum is wrong")
        at = 0
        while at + 9 <= len(data):
            code, length = struct.unpack_from("<BQ", data, at)
            if (at := at + 9 + length) <= len(data):
                yield code, data[at - length : at]

    def _described(self, start: int) -> Iterator[tuple[int, memoryview]]:
        """`_walk`, noting the types and topics on the way."""
        for code, content in self._walk(start):
            if code == SCHEMA:
                self._types[struct.unpack_from("<H", content)[0]] = _text(content, 2)[0]
            elif code == CHANNEL:
                number, schema = struct.unpack_from("<HH", content)
                self._channels[number] = _text(content, 4)[0], schema
            else:
                yield code, content

    def _counts(self) -> Counter[int]:
        counts: Counter[int] = Counter()
        with suppress(ValueError, struct.error, OverflowError, OSError):  # the summary only saves time
            for code, content in self._described(self._summary) if self._summary else ():
                if code == STATISTICS:
                    counts.update(dict(struct.iter_unpack("<HQ", content[46:])))
        if counts and counts.keys() <= self._channels.keys() and self._types:
            return counts
        counts.clear()
        try:
            for code, content in self._described(len(MCAP_MAGIC)):
                if code == MESSAGE:
                    counts[struct.unpack_from("<H", content)[0]] += 1
        except Exception:  # `records` meets the damage again, after what lies before it
            if not counts:
                raise
        return counts

    def topics(self) -> dict[str, Topic]:
        topics: dict[str, Topic] = {}
        for number, count in self._counts().items():
            name, schema = self._channels.get(number, ("", 0))
            earlier = topics[name].messages if name in topics else 0
            topics[name] = Topic(self._types.get(schema, ""), earlier + count)
        return topics

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        for code, content in self._described(len(MCAP_MAGIC)):
            if code == MESSAGE:
                number, _, time = struct.unpack_from("<HIQ", content)
                if (name := self._channels.get(number, ("", 0))[0]) in topics:
                    yield Record(name, time, content[22:])


class Sqlite:
    cut_short = False

    def __init__(self, path: Path, scratch: Path) -> None:
        self._path, log = path, Path(f"{path}-wal")
        if log.is_file() and log.stat().st_size:  # reading it would change the bag, so a copy is read
            self._path = Path(shutil.copyfile(path, scratch / path.name))
            shutil.copyfile(log, scratch / log.name)
            with closing(sqlite3.connect(self._path)) as database:
                database.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def _rows(self, query: str, *values: object) -> Iterator[Any]:
        with closing(sqlite3.connect(f"{self._path.absolute().as_uri()}?immutable=1", uri=True)) as database:
            database.execute("PRAGMA writable_schema = ON")  # or a file that was cut short would not open
            yield from database.execute(query, values)

    def topics(self) -> dict[str, Topic]:
        counts: Counter[int] = Counter()
        try:
            for (number,) in self._rows("SELECT topic_id FROM messages NOT INDEXED"):
                counts[number] += 1
        except sqlite3.DatabaseError:
            if not counts:
                raise
        rows = self._rows("SELECT id, name, type FROM topics")
        return {str(name): Topic(str(kind), counts[number]) for number, name, kind in rows}

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        names = {number: name for number, name in self._rows("SELECT id, name FROM topics") if name in topics}
        wanted = ",".join("?" * len(names))
        query = f"SELECT topic_id, timestamp, data FROM messages NOT INDEXED WHERE topic_id IN ({wanted})"
        for number, time, data in self._rows(query, *names):
            yield Record(names[number], int(time), memoryview(data))


class Ros1:
    cut_short = False

    def __init__(self, path: Path) -> None:
        self._path = path

    def _reader(self) -> Any:
        from rosbags.rosbag1 import Reader

        return Reader(self._path)

    def topics(self) -> dict[str, Topic]:
        try:
            with self._reader() as reader:
                return {
                    name: Topic(info.msgtype or "", info.msgcount) for name, info in reader.topics.items()
                }
        except Exception as error:
            raise ValueError(f"{error} If its recorder was killed, run `rosbag reindex` on it") from error

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        with self._reader() as reader:
            if wanted := [connection for connection in reader.connections if connection.topic in topics]:
                for connection, time, data in reader.messages(wanted):
                    yield Record(connection.topic, time, data)


def open_storage(path: Path, scratch: Path) -> Storage:
    """`scratch` is a folder for the files that must be unpacked first."""
    kind = kind_of(path)
    if path.suffix.lower() == ".zstd":
        packed, path = path, scratch / path.stem
        # A file that was cut short unpacks in part, and is then read as any other such file.
        with packed.open("rb") as file, path.open("wb") as plain, suppress(EOFError):
            shutil.copyfileobj(_unpacking("zstd", file), plain)
    return Mcap(path) if kind == "mcap" else Sqlite(path, scratch) if kind == "db3" else Ros1(path)
