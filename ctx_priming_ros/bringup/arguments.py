"""The launch file's arguments."""

import difflib
import re
from collections.abc import Mapping
from dataclasses import fields

from ctx_priming_ros.bringup.cameras import PATH
from ctx_priming_ros.bringup.options import NODE_OPTIONS, FocusOptions
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.io import rules_file

DETECTORS = ("none", "focus", "rescore")
PARAMETERS = {option.name for kind in NODE_OPTIONS.values() for option in fields(kind)}  # each is an argument
_LISTED = ("cameras", "classes", "min_score", "detector_rate", "reader", "save")  # those that `-s` shows
_DESCRIPTIONS = {option.name: option.metadata["description"] for option in fields(FocusOptions)}
# name: default, description. An empty default leaves the choice to params_file, and then to the node.
ARGUMENTS = {
    "image": ("image", "The camera's topic."),
    "model": ("", "A detector to run inside `focus`: a file or `module:function`."),
    "rules": ("", f"live, a shipped rule set such as {rules_file.DEFAULT}, or a file's path."),
    "detector": ("", "How a detector is fed: none, focus or rescore."),
    "canvas": ("", "The detector's input size, as 640x384 or 640."),
    "source": ("", "A photo, folder, video or camera index to play."),
    "demo": ("false", "Play a drawn street."),
    "overlay": ("true", "Start the overlay node."),
    "rviz": ("false", "Start rviz."),
    "namespace": ("", "The namespace of the nodes and their topics."),
    "use_sim_time": ("", "Take the time from /clock: true, or false (the default)."),
    "params_file": ("", "A parameter file for the nodes."),
    "respawn": ("true", "Start a node again when it dies."),
    **{name: ("", _DESCRIPTIONS[name]) for name in _LISTED},
}


def switch(name: str, value: object) -> bool:
    """True or false, as typed on a command line or in a file that ROS reads."""
    if (text := str(value).lower()) not in ("true", "1", "y", "false", "0", "n"):
        raise PrimingError(f"{name} must be true or false, not {value!r}")
    return text in ("true", "1", "y")


def read(given: Mapping[str, str]) -> dict[str, str]:
    """Every argument, with `canvas` split into the two parameters that it sets."""
    arguments = {name: given.get(name) or "" for name in PARAMETERS}
    arguments |= {name: given.get(name) or default for name, (default, _) in ARGUMENTS.items()}
    if arguments["detector"] not in ("", *DETECTORS):
        raise PrimingError(f"detector must be one of {', '.join(DETECTORS)}, not {arguments['detector']!r}")
    for name, pattern in [("image", rf"(~?/)?{PATH}"), ("namespace", rf"/?({PATH}/?)?")]:
        if not re.fullmatch(pattern, arguments[name], re.ASCII):
            raise PrimingError(f"{name} must be a ROS name such as /front/left, not {arguments[name]!r}")
    if canvas := arguments.pop("canvas"):
        if not (sides := re.fullmatch(r"(\d+)(?:[x,](\d+))?", canvas.lower().replace(" ", ""))):
            raise PrimingError(f"canvas must be a width and a height such as 640x384, not {canvas!r}")
        if arguments["canvas_width"] or arguments["canvas_height"]:
            raise PrimingError("give canvas, or canvas_width and canvas_height, but not both")
        arguments["canvas_width"], arguments["canvas_height"] = sides[1], sides[2] or sides[1]
    return arguments


def near_misses(given: Mapping[str, object]) -> dict[str, str]:
    """The names that are none of ours but look like one, each with that one."""
    known = sorted({*ARGUMENTS, *PARAMETERS})
    others = given.keys() - {*known, "ros_namespace"}  # launch_ros sets that one
    return {
        name: near[0] for name in sorted(others) if (near := difflib.get_close_matches(name, known, 1, 0.75))
    }


def full_namespace(pushed: str, namespace: str) -> str:
    """A parent's `namespace` argument reaches us too, so what it has pushed already is not added again."""
    if namespace.startswith("/"):
        return "/" + namespace.strip("/")
    outer, inner = pushed.strip("/"), namespace.strip("/")
    if f"/{inner}/" in f"/{outer}/":
        inner = ""
    return "/" + f"{outer}/{inner}".strip("/")
