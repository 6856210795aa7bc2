"""The launch file's arguments."""

import re
from collections.abc import Mapping
from dataclasses import fields

from ctx_priming_ros.bringup.options import FocusOptions
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.io import rules_file

DETECTORS = ("none", "focus", "rescore")
_NAME = r"[A-Za-z_]\w*"
_PATH = rf"{_NAME}(/{_NAME})*"
_PASSED_ON = (
    *("names", "classes", "recall", "budget", "carry", "save", "threads", "canvas_width", "canvas_height"),
    *("encoding", "messages", "detector_width", "detector_height", "detector_fit"),
)
_DESCRIPTIONS = {option.name: option.metadata["description"] for option in fields(FocusOptions)}
# name: default, description. An empty default leaves the choice to params_file, and then to the node.
ARGUMENTS = {
    "image": ("image", "The camera's topic."),
    "transport": ("", "raw (the default) or compressed."),
    "model": ("", "An ONNX detector to run inside `focus`. The rules are then live, unless given."),
    "rules": ("", f"live, a shipped rule set ({rules_file.DEFAULT} by default) or a file's path."),
    "target": ("", "The target for the overlay and the detector, if the rules have several."),
    "external": ("", "Likelihoods that other nodes publish, comma-separated."),
    "detector": ("", "How a detector is fed: none, focus or rescore. A model or live rules imply focus."),
    "canvas": ("", "The detector's input size, as 640x384 or 640."),
    "source": ("", "A photo, folder, video or camera index to play."),
    "demo": ("false", "Play a drawn street."),
    "rviz": ("false", "Start rviz."),
    "namespace": ("", "The namespace of the nodes and their topics."),
    "use_sim_time": ("", "Take the time from /clock: true, or false (the default)."),
    "params_file": ("", "A parameter file for the nodes."),
    "respawn": ("true", "Start a node again when it dies."),
    **{name: ("", _DESCRIPTIONS[name]) for name in _PASSED_ON},
}


def switch(name: str, value: object) -> bool:
    """True or false, as typed on a command line or in a file that ROS reads."""
    if (text := str(value).lower()) not in ("true", "1", "y", "false", "0", "n"):
        raise PrimingError(f"{name} must be true or false, not {value!r}")
    return text in ("true", "1", "y")


def read(given: Mapping[str, str]) -> dict[str, str]:
    """Every argument, with `canvas` split into the two parameters that it sets."""
    arguments = {name: given.get(name) or default for name, (default, _) in ARGUMENTS.items()}
    if arguments["detector"] not in ("", *DETECTORS):
        raise PrimingError(f"detector must be one of {', '.join(DETECTORS)}, not {arguments['detector']!r}")
    for name, pattern in [("image", rf"(~?/)?{_PATH}"), ("namespace", rf"/?({_PATH}/?)?")]:
        if not re.fullmatch(pattern, arguments[name], re.ASCII):
            raise PrimingError(f"{name} must be a ROS name such as /front/left, not {arguments[name]!r}")
    if canvas := arguments.pop("canvas"):
        if not (sides := re.fullmatch(r"(\d+)(?:[x,](\d+))?", canvas.lower().replace(" ", ""))):
            raise PrimingError(f"canvas must be a width and a height such as 640x384, not {canvas!r}")
        if arguments["canvas_width"] or arguments["canvas_height"]:
            raise PrimingError("give canvas, or canvas_width and canvas_height, but not both")
        arguments["canvas_width"], arguments["canvas_height"] = sides[1], sides[2] or sides[1]
    return arguments


def full_namespace(pushed: str, namespace: str) -> str:
    """A parent's `namespace` argument reaches us too, so what it has pushed already is not added again."""
    if namespace.startswith("/"):
        return "/" + namespace.strip("/")
    outer, inner = pushed.strip("/"), namespace.strip("/")
    if f"/{inner}/" in f"/{outer}/":
        inner = ""
    return "/" + f"{outer}/{inner}".strip("/")
