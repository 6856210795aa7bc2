"""Chooses the command, and turns the user's mistakes into one line and an exit code."""

import argparse
import errno
import logging
import sys
import tempfile
from collections.abc import Sequence

import cv2

from ctx_priming_ros.core import libraries
from ctx_priming_ros.core.errors import PrimingError

COMMANDS = {
    "benchmark": "Measure what focusing does for your detector on your video or bag, and write a report.",
    "inventory": "Read each sign in a video, folder or bag once, and write a page and a CSV file.",
    "prime": "Write priors, overlays and regions for photos, folders, videos or bags.",
    "train": "Learn rules for one or more targets from labels, or from a detector's results.",
    "evaluate": "Measure rules on labelled data, and write a report.",
    "export": "Write the frames of a bag or video that are worth labelling.",
}
NO_MEMORY = ("Insufficient memory", "bad_alloc")  # in OpenCV's errors


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    parser = argparse.ArgumentParser("ctx_priming_ros", description="Tells a detector where to look.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if arguments[:1] == [name]:  # so that `prime` does not wait for scikit-learn to load
            module = libraries.load(f"ctx_priming_ros.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    parsed = parser.parse_args(arguments)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("ctx_priming_ros").setLevel(logging.INFO)
    try:
        parsed.run(parsed)
    except (PrimingError, OSError) as error:
        unnamed = isinstance(error, OSError) and error.errno == errno.ENOSPC and not error.filename
        where = f", for temporary files in {tempfile.gettempdir()}; TMPDIR moves them" if unnamed else ""
        print(f"error: {error}{where}", file=sys.stderr)
        return 1
    except (MemoryError, cv2.error) as error:
        if isinstance(error, cv2.error) and not any(sign in str(error) for sign in NO_MEMORY):
            raise
        print("error: out of memory; free some, raise the limit, or use smaller frames", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130
    return 0


def benchmark() -> int:
    return main(["benchmark", *sys.argv[1:]])


def inventory() -> int:
    return main(["inventory", *sys.argv[1:]])


def prime() -> int:
    return main(["prime", *sys.argv[1:]])


def train() -> int:
    return main(["train", *sys.argv[1:]])


def evaluate() -> int:
    return main(["evaluate", *sys.argv[1:]])


def export() -> int:
    return main(["export", *sys.argv[1:]])
