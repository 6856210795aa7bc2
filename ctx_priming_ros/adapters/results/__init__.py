"""What detectors return in Python, as the fields of a `Detections`, and how to call them."""

from collections.abc import Callable
from os import PathLike
from typing import Any

import numpy as np

from ctx_priming_ros.adapters.results import arrays, supervision, ultralytics
from ctx_priming_ros.core.errors import PrimingError

ADAPTERS = (ultralytics, supervision, arrays)


def fields_of(answer: Any) -> dict[str, Any]:
    for adapter in ADAPTERS:
        if adapter.recognises(answer):
            return adapter.fields(answer)
    raise PrimingError(
        f"the detector returned {type(answer).__name__}; expected (boxes_xyxy, scores, classes), "
        "Detections, Ultralytics' results or supervision's Detections"
    )


def ask(detector: Callable[..., Any], image: np.ndarray) -> Any:
    """The detector's answer for this image at its own size, for `Detections.of`."""
    if not callable(detector):
        hint = "; open a model's file with load_model" if isinstance(detector, str | PathLike) else ""
        raise PrimingError(f"expected a detector that can be called, got {type(detector).__name__}{hint}")
    if ultralytics.is_model(detector):
        return ultralytics.predict(detector, image)
    return detector(image)
