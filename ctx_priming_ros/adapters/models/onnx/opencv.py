"""Runs a graph with apt's packages alone: its convolutions in cv2.dnn, and the rest in numpy.

Given a whole file, the OpenCV of ROS's distros (4.5.4, 4.6) refuses every export of YOLOv8 and later,
and gives wrong results for PP-OCR.
"""

from collections.abc import Callable
from functools import partial
from graphlib import TopologicalSorter
from typing import Any

import cv2
import numpy as np

from ctx_priming_ros.adapters.models.onnx.file import Node, OnnxFile, tensor
from ctx_priming_ros.adapters.models.onnx.operators import OPERATORS, padding, widened
from ctx_priming_ros.adapters.models.onnx.protobuf import encoded

CONVOLUTIONS = ("Conv", "ConvTranspose")
FLOAT, INTEGER, INTEGERS = 1, 2, 7  # onnx.proto's types
IR_VERSION, OPSET = 6, 11
FAILURES = (cv2.error, ValueError, TypeError, LookupError, ArithmeticError)


def _port(name: str, channels: int) -> bytes:
    sizes: list[tuple[int, int | str]] = [(1, 1), (1, channels), (2, f"{name}_height"), (2, f"{name}_width")]
    shape = encoded(*((1, encoded(size)) for size in sizes))
    return encoded((1, name), (2, encoded((1, encoded((1, FLOAT), (2, shape))))))


def _attribute(name: str, value: int | list[int]) -> bytes:
    if isinstance(value, int):
        return encoded((1, name), (3, value), (20, INTEGER))
    return encoded((1, name), *((8, number) for number in value), (20, INTEGERS))


def _one_layer(operator: str, attributes: dict[str, Any], channels: int, weights: list[np.ndarray]) -> Any:
    names = ["weights", "bias"][: len(weights)]
    settings = [(5, _attribute(name, value)) for name, value in attributes.items()]
    node = encoded(*((1, name) for name in ("x", *names)), (2, "y"), (4, operator), *settings)
    tensors = [
        (5, encoded(*((1, side) for side in values.shape), (2, FLOAT), (8, name), (9, values.tobytes())))
        for name, values in zip(names, weights, strict=True)
    ]
    made = len(weights[0]) if operator == "Conv" else weights[0].shape[1] * attributes.get("group", 1)
    graph = encoded((1, node), (2, "layer"), *tensors, (11, _port("x", channels)), (12, _port("y", made)))
    model = encoded((1, IR_VERSION), (7, graph), (8, encoded((2, OPSET))))
    return cv2.dnn.readNetFromONNX(np.frombuffer(model, np.uint8))


class Convolution:
    """OpenCV gets only even padding, since its releases disagree about the rest."""

    def __init__(self, node: Node) -> None:
        self._operator, self._attributes, self._net = node.operator, dict(node.attributes), None
        self._auto_pad = self._attributes.pop("auto_pad", "")
        self._pads = self._attributes.get("pads", [0] * 4)
        self._pad_here = self._auto_pad.startswith("SAME") or self._pads[:2] != self._pads[2:]
        if self._pad_here:
            self._attributes.pop("pads", None)
            if node.operator != "Conv" or max(self._attributes.get("dilations", [1])) > 1:
                raise ValueError(f"{node.operator} with uneven padding")

    def __call__(self, x: np.ndarray, *weights: np.ndarray) -> np.ndarray:
        kernel = self._attributes.setdefault("kernel_shape", list(weights[0].shape[2:]))
        if self._pad_here:
            added = padding(x, kernel, self._attributes.get("strides", [1, 1]), self._pads, self._auto_pad)
            x = np.pad(x, [(0, 0), (0, 0), *added])
        net = self._net or _one_layer(self._operator, self._attributes, x.shape[1], list(weights))
        self._net = net
        net.setInput(np.ascontiguousarray(x))
        return np.asarray(net.forward())


def _function(node: Node, opset: int) -> Callable[..., Any]:
    if node.operator in CONVOLUTIONS:
        return Convolution(node)
    attributes = dict(node.attributes)
    if node.operator == "Split":
        attributes["num_outputs"] = len(node.outputs)
    if node.operator == "Softmax" and opset < 13:  # then it took all the axes from `axis` on as one
        axis = attributes.get("axis", 1)
        return lambda x: OPERATORS["Softmax"](x.reshape(*x.shape[:axis], -1)).reshape(x.shape)
    return partial(OPERATORS[node.operator], **attributes)


def _in_order(nodes: list[Node]) -> list[Node]:
    """The format asks for an order in which they can run, but not every converter keeps it."""
    makers = {name: index for index, node in enumerate(nodes) for name in node.outputs}
    needs = {
        index: [makers[name] for name in node.inputs if name in makers] for index, node in enumerate(nodes)
    }
    return [nodes[index] for index in TopologicalSorter(needs).static_order()]


class Graph:
    """The input in, the outputs out. What it cannot do raises ValueError."""

    def __init__(self, file: OnnxFile) -> None:
        if unknown := file.operators - {*OPERATORS, *CONVOLUTIONS}:
            raise ValueError(f"it has no {', '.join(sorted(unknown))}")
        try:
            self._weights = {name: widened(tensor(data)) for name, data in file.weights.items()}
            nodes = _in_order([Node.of(data) for data in file.nodes])
            self._steps = [(node, _function(node, file.opset)) for node in nodes]
        except FAILURES as error:
            raise ValueError(str(error)) from error
        self._input, self._outputs = file.inputs[0].name, [port.name for port in file.outputs]
        self._last_use = {name: node for node in nodes for name in node.inputs if name not in self._outputs}

    def __call__(self, blob: np.ndarray) -> list[np.ndarray]:
        values: dict[str, Any] = {**self._weights, self._input: blob}
        with np.errstate(all="ignore"):
            for node, function in self._steps:
                try:
                    result = function(*(values[name] if name else None for name in node.inputs))
                    results = result if isinstance(result, list) else [result]
                    values.update(zip(node.outputs, map(widened, results), strict=True))
                except FAILURES as error:
                    raise ValueError(f"{node.operator}: {str(error).strip()}") from error
                for name in node.inputs:
                    if self._last_use.get(name) is node:
                        values.pop(name, None)
        if missing := [name for name in self._outputs if name not in values]:
            raise ValueError(f"nothing gives {missing[0]}")
        return [values[name] for name in self._outputs]
