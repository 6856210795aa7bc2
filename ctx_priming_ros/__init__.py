"""Tells a robot's detector where to look."""

from ctx_priming_ros import core  # noqa: F401 - first, as it checks that OpenCV loads
from ctx_priming_ros.adapters.models import load_model, open_detector
from ctx_priming_ros.adapters.reader import load_reader
from ctx_priming_ros.core.boxes import boxes_to_likelihood
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.focuser import Focuser
from ctx_priming_ros.inventory import Inventory
from ctx_priming_ros.primer import Primer
from ctx_priming_ros.prior.prior import Prior
from ctx_priming_ros.rig import Rig

__all__ = [
    "Detections",
    "Focuser",
    "Inventory",
    "Primer",
    "PrimingError",
    "Prior",
    "Rig",
    "boxes_to_likelihood",
    "load_model",
    "load_reader",
    "open_detector",
]
