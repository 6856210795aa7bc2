"""What to type, in ROS and in Python, to get the focusing that `benchmark` measured."""

import argparse
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.evaluation.video.reference import SURE
from ctx_priming_ros.io.bags.bag import without_transport
from ctx_priming_ros.settings import LIVE

LAUNCH = "ros2 launch ctx_priming_ros priming.launch.py"


def _model(arguments: argparse.Namespace) -> str:
    """With the whole path of a file, so that it opens from any folder."""
    if arguments.model and Path(arguments.model).expanduser().is_file():
        return str(Path(arguments.model).expanduser().absolute())
    place, _, name = (arguments.model or arguments.detector).rpartition(":")
    return f"{Path(place).expanduser().absolute() if place.endswith('.py') else place}:{name}"


def _launch(arguments: argparse.Namespace, canvas: Size | None, topics: Sequence[str]) -> str:
    if len(topics) > 1:
        named = [topic or f"/camera{number}/image_raw" for number, topic in enumerate(topics, 1)]
        values = {"cameras": ",".join(named)}
    else:
        image = without_transport(topics[0])
        values = {"image": image or "/camera/image_raw", "transport": topics[0][len(image) + 1 :]}
    values |= {
        "model": _model(arguments),
        "names": arguments.names,
        "classes": arguments.classes,
        "rules": arguments.rules * (arguments.rules != LIVE),
        "canvas": "{}x{}".format(*canvas) if canvas else "",
        "min_score": f"{arguments.min_score}" * (arguments.min_score != SURE),
        "threads": f"{arguments.threads}" * (arguments.threads > 1),
    }
    return " ".join([LAUNCH, *(f"{key}:={shlex.quote(value)}" for key, value in values.items() if value)])


def _python(arguments: argparse.Namespace, canvas: Size | None, is_rig: bool) -> str:
    kind, frames = ("Rig", "frames") if is_rig else ("Focuser", "frame")
    chosen = {"names": arguments.names, "classes": arguments.classes}
    options = "".join(f", {key}={value!r}" for key, value in chosen.items() if value)
    options += f", threads={arguments.threads}" * (arguments.threads > 1)
    level = f", min_score={arguments.min_score}" * (arguments.min_score != SURE)
    return (
        f"from ctx_priming_ros import {kind}, open_detector\n"
        f"detector = open_detector({_model(arguments)!r}{options}{level})\n"
        f"{kind.lower()} = {kind}({arguments.rules!r}, canvas={canvas}{level})\n"
        f"found = {kind.lower()}.detect(detector, {frames}, stamp)"
    )


def commands(arguments: argparse.Namespace, figures: dict[str, Any], topics: Sequence[str]) -> dict[str, str]:
    """Those of the best focused row, by caption. `topics` has each camera's, or "" if it is no bag's."""
    verdict = figures["verdict"]
    if not (row := next((row for row in figures["methods"] if row["name"] == verdict["best_focused"]), None)):
        return {}
    caption = "To run it" if verdict["use"] == row["name"] else "To focus all the same"
    return {
        caption: _launch(arguments, row["canvas"], topics),
        "In Python": _python(arguments, row["canvas"], len(topics) > 1),
    }
