"""The `export` command."""

import argparse
from pathlib import Path

from ctx_priming_ros.cli import shared
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.io.thinning import DEFAULT_CHANGE, Thinner


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_frames(parser)
    parser.add_argument(
        "--change",
        type=shared.share,
        default=DEFAULT_CHANGE,
        help="share of the view that must differ from the last frame written; "
        "0 keeps all (default: %(default)s)",
    )


def run(arguments: argparse.Namespace) -> None:
    thinner, seen, written = Thinner(arguments.change), 0, 0
    for stem, shot in shared.each_frame(arguments.inputs, arguments.topic, arguments.out):
        seen += 1
        if thinner.is_new(shot.frame):
            if (path := Path(f"{stem}.jpg")).exists():
                raise PrimingError(f"{path} exists, and labels may refer to it; export into another folder")
            shared.write_picture(path, shot.frame.bgr(shot.frame.size))
            written += 1
    print(f"Wrote {written} of {seen} frames into {arguments.out}")
