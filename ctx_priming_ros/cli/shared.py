"""Flags and output that several commands share."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from ctx_priming_ros.core.errors import DataError, PrimingError
from ctx_priming_ros.core.names import name_for
from ctx_priming_ros.io import inputs, rules_file


def share(text: str) -> float:
    if not 0 <= (value := float(text)) <= 1:
        raise argparse.ArgumentTypeError(f"expected a share from 0 to 1, got {text}")
    return value


def count(text: str) -> int:
    if (value := int(text)) < 1:
        raise argparse.ArgumentTypeError(f"expected 1 or more, got {text}")
    return value


def _map_source(text: str) -> tuple[str, str]:
    name, _, place = text.partition("=")
    return name_for(name), place


def add_rules(parser: argparse.ArgumentParser) -> None:
    shipped = ", ".join(rules_file.shipped_names())
    parser.add_argument(
        "--rules", default=rules_file.DEFAULT, help=f"a rules file, or {shipped} (default: %(default)s)"
    )


def add_topic(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--topic", help="a bag's camera topic, if it has several")


def add_maps(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--maps",
        type=_map_source,
        action="append",
        default=[],
        metavar="NAME=PLACE",
        help="your own likelihood maps: a folder of PNG or .npy files named like the photos, "
        "or a bag's topic",
    )


def add_frames(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", type=Path, nargs="+", metavar="INPUT", help="a photo, folder, video or bag")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    add_topic(parser)


def add_data(parser: argparse.ArgumentParser) -> None:
    defaults = inputs.DataOptions()
    parser.add_argument(
        "data", type=Path, nargs="+", metavar="DATA", help="a labelled folder, a label file or a bag"
    )
    add_topic(parser)
    parser.add_argument(
        "--detections",
        metavar="FILE|TOPIC",
        help="a detector's results (COCO results JSON, or a bag's topic): the labels where there are none, "
        "and otherwise what the rescoring weight is fitted to",
    )
    parser.add_argument(
        "--min-score",
        type=share,
        default=defaults.min_score,
        help="detections below this are ignored as labels (default: %(default)s)",
    )
    parser.add_argument(
        "--max-frames",
        type=count,
        default=defaults.max_frames,
        help="frames to take from each bag, evenly spread (default: %(default)s)",
    )
    add_maps(parser)


def data_options(arguments: argparse.Namespace) -> inputs.DataOptions:
    return inputs.DataOptions(
        arguments.topic, arguments.detections, dict(arguments.maps), arguments.min_score, arguments.max_frames
    )


def each_frame(paths: Sequence[Path], topic: str | None, out: Path) -> Iterator[tuple[Path, inputs.Shot]]:
    """Each frame with an unused stem under `out`. Bad files are reported, and fail the run at its end."""
    used: set[str] = set()
    failed = 0
    for shot in tqdm(
        (s for path in paths for s in inputs.frames(path, topic, skip=out)), unit=" frames", disable=None
    ):
        if isinstance(shot, DataError):
            failed += 1
            tqdm.write(f"error: {shot}", sys.stderr)
            continue
        name, repeat = shot.name, 1
        while name.casefold() in used:
            repeat += 1
            name = f"{shot.name}_{repeat}"
        used.add(name.casefold())
        yield out / name, shot
    if failed:
        raise PrimingError(f"{failed} inputs could not be read; {len(used)} frames were")


def write_picture(path: Path, image: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())
