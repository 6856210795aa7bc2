"""A bag's three kinds of storage file, read as far as they are whole.

MCAP is read by `mcap`, and ROS 1 by `rosbags`. A recorder that is killed leaves half a chunk, or
SQLite rows in the log beside the database. Neither library reads those, so that is done here.
"""

import io
import shutil
import sqlite3
import struct
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, Protocol

import zstandard
from mcap import records as mcap
from mcap.data_stream import ReadDataStream
from mcap.exceptions import EndOfFile
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.stream_reader import CRCValidationError, StreamReader, breakup_chunk
from rosbags import rosbag1

from ctx_priming_ros.io.bags.finding import kind_of
from ctx_priming_ros.io.bags.wire import Record, Topic

MAX_RECORD_BYTES = 1_000_000_000  # the largest frame takes 512 million
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
MCAP_MAGIC = b"\x89MCAP0\r\n"
RECORD_HEAD = struct.Struct("<BQ")  # in MCAP: its opcode and its length


class Storage(Protocol):
    """Both methods may raise any error of the libraries below, and go as far as they can first."""

    cut_short: bool

    def topics(self) -> dict[str, Topic]: ...

    def records(self, topics: Collection[str]) -> Iterator[Record]: ...


def _payload(data: bytes | memoryview) -> bytes | memoryview:
    """The message, though the recorder may have compressed each one."""
    with suppress(zstandard.ZstdError):  # what is left as it is counts as one damaged message
        if data[:4] == ZSTD_MAGIC and zstandard.frame_content_size(data) <= MAX_RECORD_BYTES:
            return zstandard.decompress(data, MAX_RECORD_BYTES)
    return data


def _skip_indexes(file: BinaryIO) -> int:
    """Where the next record of use starts. Parsing a chunk's indexes takes longer than its small messages."""
    while len(head := file.read(RECORD_HEAD.size)) == RECORD_HEAD.size:
        opcode, length = RECORD_HEAD.unpack(head)
        if opcode != Opcode.MESSAGE_INDEX or length > MAX_RECORD_BYTES:
            break
        file.seek(length, io.SEEK_CUR)
    return file.seek(-len(head), io.SEEK_CUR)


class Mcap:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._schemas: dict[int, mcap.Schema] = {}
        self._channels: dict[int, mcap.Channel] = {}
        self._chunks: dict[int, set[int]] = {}  # the channels in each, by its offset, where an index tells
        with path.open("rb") as file:
            if file.read(len(MCAP_MAGIC)) != MCAP_MAGIC:
                raise ValueError("it is no MCAP file" if path.stat().st_size else "it is empty")
            file.seek(-len(MCAP_MAGIC), io.SEEK_END)
            self.cut_short = file.read() != MCAP_MAGIC

    def _walk(self, unwanted: Collection[int]) -> Iterator[Iterable[mcap.McapRecord]]:
        """The records in the order of the file, which needs no index, less the chunks at those offsets."""
        with self._path.open("rb") as file:
            reader, end = StreamReader(file, emit_chunks=True, record_size_limit=MAX_RECORD_BYTES), 0
            try:
                for record in reader.records:
                    start, end = end, _skip_indexes(file) if isinstance(record, mcap.Chunk) else file.tell()
                    if not isinstance(record, mcap.Chunk):
                        yield [record]
                    elif record.uncompressed_size > MAX_RECORD_BYTES:
                        raise ValueError(f"a chunk is past the limit of {MAX_RECORD_BYTES:,} bytes")
                    elif start not in unwanted:  # from a view, its messages are not copied
                        view: Any = memoryview(record.data)
                        yield breakup_chunk(replace(record, data=view), validate_crc=True)
            except CRCValidationError as error:
                raise ValueError("a chunk's checksum is wrong") from error
            except (EndOfFile, struct.error) as error:
                if not self.cut_short:
                    raise ValueError(f"it is damaged after byte {end:,}") from error
                file.seek(end)
                with suppress(EndOfFile, struct.error):  # a chunk that is not compressed can be read in part
                    is_chunk = file.read(RECORD_HEAD.size).startswith(bytes([Opcode.CHUNK]))
                    if is_chunk and not (chunk := mcap.Chunk.read(ReadDataStream(file))).compression:
                        inside = StreamReader(io.BytesIO(chunk.data), skip_magic=True)
                        yield from ([record] for record in inside.records)

    def _messages(self, topics: Collection[str] | None = None) -> Iterator[mcap.Message]:
        wanted = {n for n, channel in self._channels.items() if topics is None or channel.topic in topics}
        unwanted = {start for start, held in self._chunks.items() if topics and held and not held & wanted}
        for record in chain.from_iterable(self._walk(unwanted)):
            if isinstance(record, mcap.Message):
                if record.channel_id in wanted:
                    yield record
            elif isinstance(record, mcap.Schema):
                self._schemas[record.id] = record
            elif isinstance(record, mcap.Channel) and topics is None:
                self._channels[record.id] = record
                wanted.add(record.id)

    def _counts(self) -> Counter[int]:
        with self._path.open("rb") as file, suppress(Exception):  # the summary only saves time
            summary: Any = SeekingReader(file, record_size_limit=MAX_RECORD_BYTES).get_summary()
            self._schemas, self._channels = summary.schemas, summary.channels
            counts = Counter[int](summary.statistics.channel_message_counts)
            if counts and counts.keys() <= self._channels.keys() and self._schemas:
                for index in summary.chunk_indexes:
                    self._chunks[index.chunk_start_offset] = set(index.message_index_offsets)
                return counts
        counts = Counter()
        try:
            counts.update(message.channel_id for message in self._messages())
        except Exception:  # `records` meets the damage again, after what lies before it
            if not counts:
                raise
        return counts

    def topics(self) -> dict[str, Topic]:
        topics: dict[str, Topic] = {}
        for number, count in self._counts().items():
            name, schema = self._channels[number].topic, self._schemas.get(self._channels[number].schema_id)
            kind = schema.name if schema else ""
            kind = kind.replace("/", "/msg/") if kind.count("/") == 1 else kind  # ROS 1's spelling
            topics[name] = Topic(kind, count + (topics[name].messages if name in topics else 0))
        return topics

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        for message in self._messages(topics):
            channel = self._channels[message.channel_id]
            ros1 = channel.message_encoding == "ros1"
            yield Record(channel.topic, message.log_time, _payload(message.data), ros1)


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
            yield Record(names[number], int(time), _payload(memoryview(data)))


class Ros1:
    cut_short = False

    def __init__(self, path: Path) -> None:
        self._path = path

    def topics(self) -> dict[str, Topic]:
        try:
            with rosbag1.Reader(self._path) as reader:
                return {
                    name: Topic(info.msgtype or "", info.msgcount) for name, info in reader.topics.items()
                }
        except Exception as error:
            raise ValueError(f"{error} If its recorder was killed, run `rosbag reindex` on it") from error

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        with rosbag1.Reader(self._path) as reader:
            if wanted := [connection for connection in reader.connections if connection.topic in topics]:
                for connection, time, data in reader.messages(wanted):
                    if connection.topic in topics:  # a damaged index leads to other topics' messages
                        yield Record(connection.topic, time, data, ros1=True)


def open_storage(path: Path, scratch: Path) -> Storage:
    """`scratch` is a folder for the files that must be unpacked first."""
    kind = kind_of(path)
    if path.suffix.lower() == ".zstd":
        packed, path = path, scratch / path.stem
        # A file that was cut short unpacks in part, and is then read as any other such file.
        with packed.open("rb") as file, path.open("wb") as plain:
            zstandard.ZstdDecompressor().copy_stream(file, plain)
    return Mcap(path) if kind == "mcap" else Sqlite(path, scratch) if kind == "db3" else Ros1(path)
