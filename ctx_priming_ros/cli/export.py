"""The `export` command."""

import argparse
from pathlib import Path

from ctx_priming_ros.cli import shared
from ctx_priming_ros.io import files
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
    thinner, stems = Thinner(arguments.change), shared.Stems(arguments.out, files.FRAME)
    seen = written = 0
    for shot in shared.each_frame(arguments.inputs, arguments.topic, arguments.out, files.FRAME):
        seen += 1
        if thinner.is_new(shot.frame):
            path = Path(f"{stems.of(shot, ['.jpg'])}.jpg")
            files.write_picture(path, shot.frame.bgr(shot.frame.size), shot.source, files.FRAME)
            written += 1
    print(f"Wrote {written} of {seen} frames into {arguments.out}")
