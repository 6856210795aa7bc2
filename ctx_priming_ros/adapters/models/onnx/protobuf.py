"""Protobuf's wire format. The `onnx` package would read it, but apt has none for ROS's distros."""

from collections import defaultdict
from collections.abc import Iterator

NUMBER, BYTES = 0, 2  # protobuf's wire types
FIXED_WIDTHS = {1: 8, 5: 4}

Message = defaultdict[int, list]  # each field's values, by its number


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


def integers(values: list[int | memoryview]) -> list[int]:
    """A repeated int64 field, packed or not."""
    numbers = []
    for value in values:
        if isinstance(value, int):
            numbers.append(value)
            continue
        at = 0
        while at < len(value):
            number, at = _varint(value, at)
            numbers.append(number)
    return [number - 2**64 if number >= 2**63 else number for number in numbers]


def _written(number: int) -> bytes:
    digits = [number >> shift & 0x7F for shift in range(0, max(number.bit_length(), 1), 7)]
    return bytes([*(digit | 0x80 for digit in digits[:-1]), digits[-1]])


def encoded(*fields: tuple[int, int | str | bytes]) -> bytes:
    """A message of these fields, each with its number."""
    parts = []
    for number, value in fields:
        if isinstance(value, int):
            parts += [_written(number << 3 | NUMBER), _written(value)]
        else:
            data = value.encode() if isinstance(value, str) else value
            parts += [_written(number << 3 | BYTES), _written(len(data)), data]
    return b"".join(parts)
