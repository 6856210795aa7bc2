"""transformers' detection pipelines and answers, known by their shape: the library is never imported."""

import copy
from functools import partial
from typing import Any

import cv2
import numpy as np

from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.core.grid import Size, padded

STRIDE = 32
GREY = 114  # what a canvas is padded with
CORNERS = ("xmin", "ymin", "xmax", "ymax")


def recognises(answer: Any) -> bool:
    return isinstance(answer, list) and all(isinstance(row, dict) and "box" in row for row in answer)


def fields(answer: Any) -> dict[str, Any]:
    try:
        return {
            "boxes_xyxy": [[row["box"][corner] for corner in CORNERS] for row in answer],
            "scores": [row["score"] for row in answer],
            "classes": np.array([row["label"] for row in answer], str),
        }
    except (LookupError, TypeError) as error:
        raise PrimingError(f"expected a score, a label and a box with {', '.join(CORNERS)}") from error


def _parts(detector: Any) -> tuple[Any, dict[str, Any]]:
    """The pipeline itself, and the options of a `functools.partial` round it."""
    return (detector.func, detector.keywords) if isinstance(detector, partial) else (detector, {})


def _kinds(detector: Any) -> set[str]:
    kinds = type(_parts(detector)[0]).__mro__
    return {kind.__name__ for kind in kinds if kind.__module__.startswith("transformers.")}


def is_pipeline(detector: Any) -> bool:
    return "Pipeline" in _kinds(detector)


def lacks_words(detector: Any) -> bool:
    return "ZeroShotObjectDetectionPipeline" in _kinds(detector) and not (
        {"candidate_labels", "text_queries"} & _parts(detector)[1].keys()
    )


def fixed_input(detector: Any) -> Size | None:
    """The size to which its processor brings every image, as OWL-ViT's does. DETR's has none."""
    size = getattr(getattr(_parts(detector)[0], "image_processor", None), "size", None) or {}
    return (size["width"], size["height"]) if size.get("width") and size.get("height") else None


def _on_black(image: np.ndarray) -> np.ndarray:
    """DETR takes flat grey at the bottom or right for its own padding, and shifts its boxes by up to 8%."""
    corner = (image.shape[1] - 1, image.shape[0] - 1)
    return cv2.floodFill(image.copy(), None, corner, (0, 0, 0))[1] if (image[-1, -1] == GREY).all() else image


def predict(detector: Any, image: np.ndarray, least_score: float | None) -> Any:
    """Left alone, a pipeline would refuse an array, and enlarge a canvas to 800 pixels or more."""
    from PIL import Image

    pipeline, options = _parts(detector)
    if not _kinds(detector) & {"ObjectDetectionPipeline", "ZeroShotObjectDetectionPipeline"}:
        raise PrimingError(f"expected an object-detection pipeline, got {type(pipeline).__name__}")
    if lacks_words(detector):
        raise PrimingError('say what to find: functools.partial(pipeline, candidate_labels=["door"])')
    if least_score is not None and "threshold" not in pipeline._postprocess_params:
        options = {"threshold": least_score} | options
    if not fixed_input(detector):
        pipeline, image = copy.copy(pipeline), _on_black(padded(image, STRIDE))  # the user's stays as it was
        pipeline.image_processor = copy.copy(pipeline.image_processor)
        pipeline.image_processor.do_resize = False
    return pipeline(Image.fromarray(cv2.cvtColor(image, cv2.COLOR_BGR2RGB)), **options)
