"""Opens detectors. A further ONNX family is one file with a `recognised`, listed in `model.FAMILIES`."""

from ctx_priming_ros.adapters.models.model import load_model
from ctx_priming_ros.adapters.models.opening import is_callable_name, open_detector

__all__ = ["is_callable_name", "load_model", "open_detector"]
