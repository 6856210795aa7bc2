"""The tuple (boxes_xyxy, scores, classes, ...), of which the first two are needed."""

from typing import Any

import numpy as np


def recognises(answer: Any) -> bool:
    return isinstance(answer, tuple | list) and len(answer) >= 2


def _are_classes(column: Any) -> bool:
    return not isinstance(column, list | tuple | np.ndarray) or not any(map(np.ndim, column))


def fields(answer: Any) -> dict[str, Any]:
    """Further arrays go into `data`, under their place in the tuple: "3", "4" and so on."""
    boxes, scores, *rest = answer
    data = {str(place): column for place, column in enumerate(rest, 2)}
    classes = data.pop("2") if rest and _are_classes(rest[0]) else None
    return {"boxes_xyxy": boxes, "scores": scores, "classes": classes, "data": data}
