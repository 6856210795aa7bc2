"""The `inventory` command."""

import argparse
import math
import time
from pathlib import Path

from ctx_priming_ros import Inventory
from ctx_priming_ros.adapters.models import open_detector
from ctx_priming_ros.adapters.reader import load_reader
from ctx_priming_ros.cli import shared
from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.core.runtime import BACKENDS
from ctx_priming_ros.io import files, rules_file
from ctx_priming_ros.io.inputs import GeometryFinder
from ctx_priming_ros.reading.record import Record
from ctx_priming_ros.settings import LIVE

SAVE_PERIOD = 3.0  # seconds


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, metavar="INPUT", help="a video, a bag, or a folder of them or of photos")
    add("--model", required=True, help="the detector: a model's file, or MODULE:NAME")
    add("--reader", help="a PP-OCR recogniser's ONNX file, or MODULE:NAME; without one, items are pictures")
    add("--characters", type=Path, metavar="FILE", help="the recogniser's dictionary, if it holds none")
    add("--out", type=Path, default="signs.html", metavar="PAGE", help="numbered if in use (%(default)s)")
    add(
        "--rules",
        help=f"a rules file or name, or {LIVE} (default: {rules_file.DEFAULT} for text, else {LIVE})",
    )
    add("--names", help="the model's class names: a file, or a list with commas")
    add("--classes", help="keep only these classes, with commas")
    add("--min-score", type=shared.share, default=0.5, help="of a box and a reading (default: %(default)s)")
    add("--fixed-frame", help="the TF frame of a bag's positions (default: map, odom or world)")
    add("--backend", choices=BACKENDS, default=BACKENDS[0], help="what runs the networks")
    add("--threads", type=shared.count, default=1, help="for onnxruntime (default: %(default)s)")
    shared.add_topic(parser)


def run(arguments: argparse.Namespace) -> None:
    inventory, finder = _inventory(arguments), GeometryFinder(arguments.fixed_frame)
    record, saved, frames = None, -math.inf, 0
    try:
        folder = Record.page_for(arguments.out).parent
        for shot in shared.each_frame([arguments.input], arguments.topic, folder, files.RESULT):
            pose = finder.pose(shot)
            if calibration := finder.calibration(shot):
                inventory.calibrate(*calibration)
            inventory.add(shot.frame, shot.time, pose, source=shot.name)
            record, frames = record or Record(arguments.out), frames + 1
            if time.monotonic() - saved >= SAVE_PERIOD:
                record.write(inventory)
                saved = time.monotonic()
    finally:  # an error or Ctrl-C keeps what has been read
        if record:
            count = len(inventory.finish())
            record.write(inventory)
            print(f"{count} items in {frames} frames; the detector saw {inventory.shown:.1%} of the pixels.")
            print(f"Wrote {record.path} and {record.csv_path}")
    if not record:
        raise DataError(f"{arguments.input} holds no frames")


def _inventory(arguments: argparse.Namespace) -> Inventory:
    runtime = {"backend": arguments.backend, "threads": arguments.threads}
    detector = open_detector(
        arguments.model, arguments.names, arguments.classes, min_score=arguments.min_score, **runtime
    )
    reader = load_reader(arguments.reader, arguments.characters, **runtime) if arguments.reader else None
    text = reader or getattr(detector, "family", "") == "PP-OCR"
    rules = arguments.rules or (rules_file.DEFAULT if text else LIVE)
    return Inventory(
        detector,
        reader,
        rules,
        min_score=arguments.min_score,
        backend=arguments.backend,
    )
