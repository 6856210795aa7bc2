"""An rviz configuration that shows the images and markers of one graph."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import yaml

from ctx_priming_ros.core.errors import PrimingError


def check_installed(environment: Mapping[str, str]) -> None:
    prefixes = environment.get("AMENT_PREFIX_PATH", "").split(":")
    if not any(Path(prefix, "lib/rviz2/rviz2").exists() for prefix in prefixes):
        raise PrimingError("rviz:=true needs rviz2: apt install ros-$ROS_DISTRO-rviz2")


def _display(topic: str) -> dict[str, object]:
    """rviz takes the transport from the topic's name. Unless told not to, it stretches a float map."""
    return {
        "Class": "rviz_default_plugins/Image",
        "Name": topic,
        "Enabled": True,
        "Value": True,
        "Normalize Range": False,
        "Min Value": 0,
        "Max Value": 1,
        "Topic": {
            "Value": topic,
            "Depth": 1,
            "History Policy": "Keep Last",
            "Reliability Policy": "Reliable",
            "Durability Policy": "Volatile",
        },
    }


def _markers(topic: str) -> dict[str, object]:
    kind = "rviz_default_plugins/MarkerArray"
    return {"Class": kind, "Name": topic, "Enabled": True, "Value": True, "Topic": {"Value": topic}}


def configuration(topics: list[str], markers: Sequence[str] = (), fixed_frame: str = "camera") -> str:
    """Image displays need no TF. Relative topics follow rviz's namespace."""
    manager = {
        "Class": "",
        "Name": "root",
        "Enabled": True,
        "Value": True,
        "Global Options": {"Fixed Frame": fixed_frame, "Frame Rate": 30},
        "Displays": [*map(_display, topics), *map(_markers, markers)],
    }
    return yaml.safe_dump(
        {
            "Panels": [{"Class": "rviz_common/Displays", "Name": "Displays"}],
            "Visualization Manager": manager,
            "Window Geometry": {"Width": 1400, "Height": 1000},
        },
        sort_keys=False,
    )
