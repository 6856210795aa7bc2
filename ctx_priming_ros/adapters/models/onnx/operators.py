"""The light operators of detectors' graphs, in numpy. Each takes its inputs, then its attributes by name.

What an older opset gives as an attribute and a newer one as an input has one name, so both work.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any

import cv2
import numpy as np

from ctx_priming_ros.adapters.models.onnx.file import DTYPES

Array = np.ndarray


def widened(values: Any) -> Array:
    """Halves are slow on a CPU, and doubles are not needed."""
    values = np.asarray(values)
    return values.astype(np.float32, copy=False) if values.dtype.kind == "f" else values


def _axes(axes: Any) -> tuple[int, ...] | None:
    return None if axes is None else tuple(np.ravel(axes).tolist())


def _sigmoid(x: Array) -> Array:
    result = np.exp(-x)
    result += 1
    return np.asarray(1 / result)


def _softmax(x: Array, axis: int = -1) -> Array:
    powers = np.exp(x - x.max(axis, keepdims=True))
    return np.asarray(powers / powers.sum(axis, keepdims=True))


def _erf(x: Array) -> Array:
    """Abramowitz and Stegun's 7.1.26."""
    t = 1 / (1 + 0.3275911 * np.abs(x))
    series = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))))
    return np.asarray(np.copysign(1 - series * np.exp(-x * x), x))


def _divide(a: Array, b: Array) -> Array:
    return np.asarray(a / b if a.dtype.kind == "f" else np.sign(a) * np.sign(b) * (abs(a) // abs(b)))


def _reshape(x: Array, shape: Array, allowzero: int = 0) -> Array:
    return x.reshape([n if n or allowzero else x.shape[axis] for axis, n in enumerate(shape.tolist())])


def _slice(x: Array, starts: Any, ends: Any, axes: Any = None, steps: Any = None) -> Array:
    index = [slice(None)] * x.ndim
    for place, axis in enumerate(range(len(starts)) if axes is None else axes):
        index[axis] = slice(int(starts[place]), int(ends[place]), 1 if steps is None else int(steps[place]))
    return x[tuple(index)]


def _split(x: Array, split: Any = None, axis: int = 0, *, num_outputs: int) -> list[Array]:
    sizes = [-(-x.shape[axis] // num_outputs)] * num_outputs if split is None else split
    return np.split(x, np.cumsum(sizes)[:-1], axis)


def _resize(x: Array, roi: Any = None, scales: Any = None, sizes: Any = None, **how: Any) -> Array:
    factors = scales if sizes is None or not sizes.size else sizes / x.shape
    if how.get("mode", "nearest") != "nearest" or (factors % 1).any():
        raise ValueError("only nearest neighbours, at whole factors")
    for axis in np.flatnonzero(factors != 1)[::-1]:
        x = x.repeat(int(factors[axis]), axis)
    return x


def padding(x: Array, kernel_shape: list[int], strides: list[int], pads: Any, auto_pad: str) -> Array:
    """(2, 2): the rows and the columns to add before and after."""
    if not auto_pad.startswith("SAME"):
        return np.reshape(pads, (2, 2)).T
    sides = np.array(x.shape[2:])
    total = ((-(-sides // strides) - 1) * strides + kernel_shape - sides).clip(0)
    halves = np.column_stack([total // 2, total - total // 2])
    return halves if auto_pad == "SAME_UPPER" else halves[:, ::-1]


def _max_pool(
    x: Array,
    kernel_shape: list[int],
    strides: Any = (1, 1),
    pads: Any = (0, 0, 0, 0),
    auto_pad: str = "",
    dilations: Any = (1, 1),
    ceil_mode: int = 0,
) -> Array:
    if max(dilations) > 1 or (ceil_mode and max(strides) > 1):
        raise ValueError("only plain windows")
    added = padding(x, kernel_shape, strides, pads, auto_pad)
    x = np.pad(x, [(0, 0), (0, 0), *added], constant_values=-np.inf)
    for axis, side, stride in zip((2, 3), kernel_shape, strides, strict=True):
        last = x.shape[axis] - side + 1
        x = reduce(np.maximum, (_slice(x, [i], [last + i], [axis], [stride]) for i in range(side)))
    return x


def _pad(x: Array, pads: Any, value: Any = None, mode: str = "constant") -> Array:
    if mode != "constant":
        raise ValueError("only a constant")
    return np.pad(x, np.reshape(pads, (2, -1)).T, constant_values=0 if value is None else value)


def _scatter(x: Array, indices: Array, updates: Array) -> Array:
    result = x.copy()
    result[tuple(np.moveaxis(indices, -1, 0))] = updates
    return result


def _top(x: Array, k: Array, axis: int = -1, largest: int = 1, sorted: int = 1) -> list[Array]:
    order = _slice(np.argsort(-x if largest else x, axis, kind="stable"), [0], k, [axis])
    return [np.take_along_axis(x, order, axis), order]


def _suppress(boxes: Array, scores: Array, most: Array, overlap: Array, least: Any = None) -> Array:
    corners = np.hstack([boxes[0, :, :2], boxes[0, :, 2:] - boxes[0, :, :2]]).tolist()
    threshold, rows = 0 if least is None else max(least.item(), 0), []
    for number, chances in enumerate(scores[0].tolist()):
        kept = np.ravel(cv2.dnn.NMSBoxes(corners, chances, threshold, overlap.item()) if corners else [])
        rows += [(0, number, row) for row in kept[: most.item()].tolist()]
    return np.array(rows, np.int64).reshape(-1, 3)


def _reduction(function: Callable[..., Any]) -> Callable[..., Array]:
    return lambda x, axes=None, keepdims=1: function(x, _axes(axes), keepdims=bool(keepdims))


def _normalise(x: Array, *statistics: Array, epsilon: float = 1e-5, momentum: float = 0) -> Array:
    scale, bias, mean, variance = (values[:, None, None] for values in statistics)
    return np.asarray((x - mean) * (scale / np.sqrt(variance + epsilon)) + bias)


OPERATORS: dict[str, Callable[..., Any]] = {
    "Add": np.add,
    "ArgMax": lambda x, axis=0, keepdims=1: np.expand_dims(x.argmax(axis), axis if keepdims else ()),
    "BatchNormalization": _normalise,
    "Cast": lambda x, to: x.astype(np.float32 if DTYPES[to] is np.float16 else DTYPES[to]),
    "Clip": lambda x, min=None, max=None: x if min is None and max is None else np.clip(x, min, max),
    "Concat": lambda *parts, axis: np.concatenate(parts, axis),
    "Constant": lambda value: value,
    "ConstantOfShape": lambda shape, value=0.0: np.full(shape, value),
    "Cos": np.cos,
    "Div": _divide,
    "Equal": np.equal,
    "Erf": _erf,
    "Exp": np.exp,
    "Expand": lambda x, shape: np.broadcast_to(x, np.broadcast_shapes(x.shape, tuple(shape))),
    "Flatten": lambda x, axis=1: x.reshape(int(np.prod(x.shape[:axis])), int(np.prod(x.shape[axis:]))),
    "Gather": lambda x, indices, axis=0: np.take(x, indices, axis),
    "GatherElements": lambda x, indices, axis=0: np.take_along_axis(x, indices, axis),
    "GatherND": lambda x, indices: x[tuple(np.moveaxis(indices, -1, 0))],
    "GlobalAveragePool": lambda x: x.mean((2, 3), keepdims=True),
    "Greater": np.greater,
    "HardSigmoid": lambda x, alpha=0.2, beta=0.5: np.clip(alpha * x + beta, 0, 1),
    "Identity": lambda x: x,
    "LeakyRelu": lambda x, alpha=0.01: np.where(x < 0, alpha * x, x),
    "LessOrEqual": np.less_equal,
    "Log": np.log,
    "MatMul": np.matmul,
    "MaxPool": _max_pool,
    "Mod": lambda a, b, fmod=0: np.fmod(a, b) if fmod else np.mod(a, b),
    "Mul": np.multiply,
    "Neg": np.negative,
    "NonMaxSuppression": _suppress,
    "NonZero": lambda x: np.array(np.nonzero(x)),
    "Pad": _pad,
    "Pow": np.power,
    "Range": np.arange,
    "ReduceMax": _reduction(np.max),
    "ReduceMean": _reduction(np.mean),
    "ReduceSum": _reduction(np.sum),
    "Relu": lambda x: np.maximum(x, 0),
    "Reshape": _reshape,
    "Resize": _resize,
    "ScatterND": _scatter,
    "Shape": lambda x, start=0, end=None: np.array(x.shape[start:end], np.int64),
    "Sigmoid": _sigmoid,
    "Sin": np.sin,
    "Slice": _slice,
    "Softmax": _softmax,
    "Split": _split,
    "Sqrt": np.sqrt,
    "Squeeze": lambda x, axes=None: np.squeeze(x, _axes(axes)),
    "Sub": np.subtract,
    "TopK": _top,
    "Transpose": lambda x, perm=None: np.transpose(x, perm),
    "Trilu": lambda x, k=0, upper=1: (np.triu if upper else np.tril)(x, int(k)),
    "Unsqueeze": lambda x, axes: np.expand_dims(x, _axes(axes) or ()),
    "Where": np.where,
}
