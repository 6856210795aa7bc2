"""Opens whatever the user points at: labelled folders, bags, videos and photos."""

from ctx_priming_ros.io.dataset import DataOptions
from ctx_priming_ros.io.inputs.geometry import GeometryFinder
from ctx_priming_ros.io.inputs.labelled import open_data
from ctx_priming_ros.io.inputs.maps import MapFinder
from ctx_priming_ros.io.inputs.shots import FOLDER_RATE, Shot, frames

__all__ = ["FOLDER_RATE", "DataOptions", "GeometryFinder", "MapFinder", "Shot", "frames", "open_data"]
