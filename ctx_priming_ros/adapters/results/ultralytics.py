"""Ultralytics' `Results` and `YOLO`, known by their shape: the library is never imported."""

import math
from functools import partial
from os import PathLike
from typing import Any

import numpy as np

from ctx_priming_ros.core import stencils
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.core.grid import Size, padded, size_of

MOST_BOXES = 300  # what a head that needs no NMS picks from its cells
MOST_EXPORTED = 1000  # the same in the newest exports, which do not state it


def padded_size(size: Size, stride: int, least_cells: int) -> Size:
    """In whole strides, and so large that grids of strides 8, 16 and 32 have enough cells to pick from."""
    width, height = (math.ceil(side / stride) * stride for side in size)
    least_height = least_cells / (1 / 8**2 + 1 / 16**2 + 1 / 32**2) / width
    return width, max(height, math.ceil(least_height / stride) * stride)


def _is_result(answer: Any) -> bool:
    return all(hasattr(answer, name) for name in ("orig_shape", "boxes", "names"))


def recognises(answer: Any) -> bool:
    return _is_result(answer[0] if isinstance(answer, list | tuple) and answer else answer)


def _array(values: Any) -> np.ndarray:
    return np.asarray(values.cpu() if hasattr(values, "cpu") else values)


def _stencils(masks: np.ndarray, boxes_xyxy: np.ndarray, size: Size) -> list[np.ndarray | None]:
    """The masks span the network's input, in whose middle the image lies."""
    spanned = np.array(masks.shape[:0:-1], float)
    spanned /= (spanned / size).min()
    extent = np.r_[size - spanned, size + spanned] / 2
    return [stencils.cropped(mask > 0.5, extent, box) for mask, box in zip(masks, boxes_xyxy, strict=True)]


def fields(answer: Any) -> dict[str, Any]:
    """The classes are names; their numbers go into `data["class_id"]`."""
    result, *others = answer if isinstance(answer, list | tuple) else [answer]
    if others:
        raise PrimingError(f"expected Ultralytics' results for one image, got {len(answer)}")
    rotated = getattr(result, "obb", None)
    boxes = result.boxes if rotated is None else rotated
    if boxes is None:
        raise PrimingError("these Ultralytics results hold no boxes; a classifier is not a detector")
    numbers, xyxy = _array(boxes.cls).astype(int), _array(boxes.xyxy)
    size = (int(result.orig_shape[1]), int(result.orig_shape[0]))
    found: dict[str, Any] = {
        "boxes_xyxy": xyxy,
        "scores": _array(boxes.conf),
        "classes": np.array([result.names[number] for number in numbers.tolist()], str),
        "ids": None if boxes.id is None else _array(boxes.id).astype(int),
        "corners": None if rotated is None else _array(rotated.xyxyxyxy),
        "data": {"class_id": numbers},
        "size": size,
    }
    if result.masks is not None:
        found["stencils"] = _stencils(_array(result.masks.data), xyxy, size)
    if result.keypoints is not None and len(xyxy):
        found["keypoints"] = points = _array(result.keypoints.data).astype(float)
        points[(points[..., :2] == 0).all(-1), :2] = np.nan  # how some releases mark a hidden point
    return found


def _model_behind(detector: Any) -> Any:
    """The object itself, from `model`, `model.predict` or `functools.partial` of either."""
    function = detector.func if isinstance(detector, partial) else detector
    if getattr(function, "__name__", "") in ("predict", "track"):
        return getattr(function, "__self__", function)
    return function


def is_model(detector: Any) -> bool:
    kinds = type(_model_behind(detector)).__mro__
    return any(kind.__name__ == "Model" and kind.__module__.startswith("ultralytics.") for kind in kinds)


def fixed_input(detector: Any) -> Size | None:
    """The input size of an exported file, such as a TensorRT engine, unless it is dynamic."""
    model = _model_behind(detector)
    if not isinstance(model.model, str | PathLike):
        return None
    if model.predictor is None:  # it opens the file at its first call
        detector(np.zeros((32, 32, 3), np.uint8), verbose=False)
    backend = model.predictor.model
    size = None if getattr(backend, "dynamic", False) else getattr(backend, "imgsz", None)
    return (int(size[1]), int(size[0])) if size else None


def predict(detector: Any, image: np.ndarray, least_score: float | None) -> Any:
    """Left alone, a model would scale every image to 640 and print a line for it."""
    if getattr(getattr(detector, "func", detector), "__name__", "") == "track":
        raise PrimingError(
            "`track` would follow the canvas's tiles and not the objects; pass the model itself"
        )
    if not (size := fixed_input(detector)):
        network = _model_behind(detector).model
        if isinstance(network, str | PathLike):  # an exported file
            stride, cells = 32, MOST_EXPORTED
        else:
            stride, cells = max(32, *map(int, getattr(network, "stride", [32]))), MOST_BOXES
        image = padded(image, padded_size(size_of(image), stride, cells))
        size = size_of(image)
    options = {"imgsz": size[::-1], "verbose": False} | ({} if least_score is None else {"conf": least_score})
    if isinstance(detector, partial):
        options |= detector.keywords
    return detector(image, **options)
