"""Ultralytics' `Results` and `YOLO`, known by their shape: the library is never imported."""

from functools import partial
from typing import Any

import numpy as np

from ctx_priming_ros.core import stencils
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.core.grid import Size, padded, size_of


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
    if getattr(function, "__name__", "") == "predict":
        return getattr(function, "__self__", function)
    return function


def is_model(detector: Any) -> bool:
    kinds = type(_model_behind(detector)).__mro__
    return any(kind.__name__ == "Model" and kind.__module__.startswith("ultralytics.") for kind in kinds)


def predict(detector: Any, image: np.ndarray) -> Any:
    """Left alone, a model would scale every image to 640 and print a line for it."""
    strides = getattr(_model_behind(detector).model, "stride", [32])  # an exported file has none
    image = padded(image, max(32, *map(int, strides)))
    options = {"imgsz": size_of(image)[::-1], "verbose": False}
    if isinstance(detector, partial):
        options |= detector.keywords
    return detector(image, **options)
