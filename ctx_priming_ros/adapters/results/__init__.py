"""What detectors return in Python, as the fields of a `Detections`, and how to call them."""

from collections.abc import Callable
from os import PathLike
from typing import Any

import numpy as np

from ctx_priming_ros.adapters.results import arrays, supervision, transformers, ultralytics
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.core.grid import Size

ADAPTERS = (ultralytics, supervision, transformers, arrays)


def fields_of(answer: Any) -> dict[str, Any]:
    for adapter in ADAPTERS:
        if adapter.recognises(answer):
            return adapter.fields(answer)
    raise PrimingError(
        f"the detector returned {type(answer).__name__}; expected (boxes_xyxy, scores, classes), "
        "Detections, or the results of Ultralytics, supervision or transformers"
    )


def hint_level(min_score: float) -> float:
    """The score down to which a tracker with this `min_score` can use boxes as hints."""
    return min(0.1, min_score / 5)


def canvas_of(detector: Any) -> Size | None:
    """The width and height of a detector's fixed input, if it has one."""
    if ultralytics.is_model(detector):
        return ultralytics.fixed_input(detector)
    if transformers.is_pipeline(detector):
        return transformers.fixed_input(detector)
    return getattr(detector, "canvas", None)


def ask(detector: Callable[..., Any], image: np.ndarray, least_score: float | None = None) -> Any:
    """The detector's answer for this image at its own size, for `Detections.of`.

    `least_score` replaces a known detector's default threshold, but never one that the user has set.
    """
    if not callable(detector):
        hint = "; open a model's file with load_model" if isinstance(detector, str | PathLike) else ""
        raise PrimingError(f"expected a detector that can be called, got {type(detector).__name__}{hint}")
    if ultralytics.is_model(detector):
        return ultralytics.predict(detector, image, least_score)
    if transformers.is_pipeline(detector):
        return transformers.predict(detector, image, least_score)
    if least_score is not None and (method := getattr(type(detector), "detect_with_hints", None)):
        return method(detector, image, least_score)
    return detector(image)
