"""What an ONNX file says about itself. Read without the `onnx` package, which ROS installs lack."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

NUMBER, BYTES = 0, 2  # protobuf's wire types
FIXED_WIDTHS = {1: 8, 5: 4}
DTYPES = {1: np.float32, 2: np.uint8, 6: np.int32, 7: np.int64, 10: np.float16}

Message = defaultdict[int, list]  # each field's values, by its number in onnx.proto


def _varint(data: memoryview, at: int) -> tuple[int, int]:
    value = 0
    for shift in range(0, 70, 7):
        value |= (data[at] & 0x7F) << shift
        at += 1
        if data[at - 1] < 0x80:
            return value, at
    raise ValueError("a number never ends")


def _fields(data: memoryview) -> Iterator[tuple[int, int | memoryview]]:
    at = 0
    while at < len(data):
        key, at = _varint(data, at)
        if key < 8:
            raise ValueError("a field has no number")
        if key & 7 == NUMBER:
            value, at = _varint(data, at)
            yield key >> 3, value
            continue
        length, at = _varint(data, at) if key & 7 == BYTES else (FIXED_WIDTHS[key & 7], at)
        if at + length > len(data):
            raise ValueError("a field is cut short")
        yield key >> 3, data[at : at + length]
        at += length


def parsed(data: bytes | memoryview) -> Message:
    message: Message = defaultdict(list)
    for number, value in _fields(memoryview(data)):
        message[number].append(value)
    return message


def text(values: list[memoryview]) -> str:
    return b"".join(values).decode()


@dataclass(frozen=True)
class Port:
    """An input or an output."""

    name: str
    dtype: type | None
    shape: tuple[int | None, ...]  # None where a size is free

    @staticmethod
    def of(value_info: memoryview) -> "Port":
        info = parsed(value_info)
        tensor = parsed(b"".join(parsed(b"".join(info[2]))[1]))
        sizes = [sum(parsed(dimension)[1]) for dimension in parsed(b"".join(tensor[2]))[1]]
        shape = tuple(size if 0 < size < 2**31 else None for size in sizes)
        return Port(text(info[1]), DTYPES.get(sum(tensor[1])), shape)

    def __str__(self) -> str:
        return f"{self.name} ({', '.join(str(size or '?') for size in self.shape)})"


@dataclass(frozen=True)
class OnnxFile:
    data: bytes = field(repr=False)
    inputs: list[Port]
    outputs: list[Port]
    operators: frozenset[str]
    metadata: dict[str, str]

    @staticmethod
    def of(data: bytes) -> "OnnxFile":
        """Raises ValueError for anything but ONNX."""
        try:
            model = parsed(data)
            graph = parsed(model[7][0])
            weights = {text(parsed(tensor)[8]) for tensor in graph[5]}
            return OnnxFile(
                data,
                [port for port in map(Port.of, graph[11]) if port.name not in weights],
                [Port.of(info) for info in graph[12]],
                frozenset(text(parsed(node)[4]) for node in graph[1]),
                {text(entry[1]): text(entry[2]) for entry in map(parsed, model[14])},
            )
        except (LookupError, TypeError) as error:
            raise ValueError("no graph") from error
