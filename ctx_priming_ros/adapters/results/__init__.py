"""What detectors return in Python, as the fields of a `Detections`."""

from typing import Any

from ctx_priming_ros.adapters.results import arrays
from ctx_priming_ros.core.errors import PrimingError

ADAPTERS = (arrays,)


def fields_of(answer: Any) -> dict[str, Any]:
    for adapter in ADAPTERS:
        if adapter.recognises(answer):
            return adapter.fields(answer)
    raise PrimingError(
        f"the detector returned {type(answer).__name__}; expected (boxes_xyxy, scores, classes) or Detections"
    )
