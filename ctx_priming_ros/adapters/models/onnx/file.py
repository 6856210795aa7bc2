"""What an ONNX file holds. The numbers of the fields are those of onnx.proto."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ctx_priming_ros.adapters.models.onnx.protobuf import Message, integers, parsed, text

DTYPES = {1: np.float32, 2: np.uint8, 6: np.int32, 7: np.int64, 9: np.bool_, 10: np.float16, 11: np.float64}


def tensor(data: memoryview) -> np.ndarray:
    message = parsed(data)
    dtype = DTYPES[sum(message[2])]
    if message[14] == [1]:
        raise ValueError("its weights are in another file")
    if packed := message[9] or message[4] or message[10]:
        values = np.frombuffer(b"".join(packed), dtype)
    elif dtype is np.float16:
        values = np.array(integers(message[5]), np.uint16).view(dtype)
    else:
        values = np.array(integers(message[7] or message[5]), dtype)
    return values.reshape(integers(message[1]))


def _attribute(message: Message) -> Any:
    if message[5]:
        return tensor(message[5][0])
    if message[4]:
        return text(message[4])
    if message[2] or message[7]:
        floats = np.frombuffer(b"".join(message[2] or message[7]), np.float32).tolist()
        return floats[0] if message[2] else floats
    return integers(message[8]) if message[8] else sum(integers(message[3]))


@dataclass(frozen=True)
class Node:
    operator: str
    inputs: list[str]  # "" for an optional one that is left out
    outputs: list[str]
    attributes: dict[str, Any]

    @staticmethod
    def of(data: memoryview) -> "Node":
        node = parsed(data)
        inputs, outputs = ([text([name]) for name in node[number]] for number in (1, 2))
        return Node(text(node[4]), inputs, outputs, {text(a[1]): _attribute(a) for a in map(parsed, node[5])})


@dataclass(frozen=True)
class Port:
    """An input or an output."""

    name: str
    dtype: type | None
    shape: tuple[int | None, ...]  # None where a size is free

    @staticmethod
    def of(data: memoryview) -> "Port":
        info = parsed(data)
        kind = parsed(b"".join(parsed(b"".join(info[2]))[1]))
        sizes = [sum(integers(parsed(dimension)[1])) for dimension in parsed(b"".join(kind[2]))[1]]
        return Port(text(info[1]), DTYPES.get(sum(kind[1])), tuple(n if n > 0 else None for n in sizes))

    def __str__(self) -> str:
        return f"{self.name} ({', '.join(str(size or '?') for size in self.shape)})"


@dataclass(frozen=True)
class OnnxFile:
    inputs: list[Port]
    outputs: list[Port]
    operators: frozenset[str]
    opset: int
    metadata: dict[str, str]
    nodes: list[memoryview] = field(repr=False)
    weights: dict[str, memoryview] = field(repr=False)

    @staticmethod
    def of(data: bytes) -> "OnnxFile":
        """Raises ValueError for anything but ONNX."""
        try:
            model = parsed(data)
            graph = parsed(model[7][0])
            weights = {text(parsed(weight)[8]): weight for weight in graph[5]}
            return OnnxFile(
                [port for port in map(Port.of, graph[11]) if port.name not in weights],
                [Port.of(info) for info in graph[12]],
                frozenset(text(parsed(node)[4]) for node in graph[1]),
                max(sum(s[2]) for s in map(parsed, model[8]) if text(s[1]) in ("", "ai.onnx")),
                {text(entry[1]): text(entry[2]) for entry in map(parsed, model[14])},
                graph[1],
                weights,
            )
        except (LookupError, TypeError) as error:
            raise ValueError("no graph") from error
