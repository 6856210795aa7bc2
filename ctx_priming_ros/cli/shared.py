"""Flags and output that several commands share."""

import argparse
import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ctx_priming_ros.adapters.messages.pixels import FITS
from ctx_priming_ros.core.errors import DataError, PrimingError
from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.core.names import name_for
from ctx_priming_ros.io import files, inputs, rules_file
from ctx_priming_ros.io.media import folded


def share(text: str) -> float:
    if not 0 <= (value := float(text)) <= 1:
        raise argparse.ArgumentTypeError(f"expected a share from 0 to 1, got {text}")
    return value


def count(text: str) -> int:
    if (value := int(text)) < 1:
        raise argparse.ArgumentTypeError(f"expected 1 or more, got {text}")
    return value


def _size(text: str) -> Size:
    width, _, height = text.lower().partition("x")
    return count(width), count(height or width)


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
    parser.add_argument(
        "--detector-size",
        type=_size,
        metavar="WxH",
        help="the pixels in which a bag's detector answers, if they are its network's and not the frame's",
    )
    parser.add_argument(
        "--detector-fit",
        choices=FITS,
        default=defaults.detector_fit,
        help="how the frame was fitted into those pixels (default: %(default)s)",
    )
    add_maps(parser)


def data_options(arguments: argparse.Namespace) -> inputs.DataOptions:
    return inputs.DataOptions(
        arguments.topic,
        arguments.detections,
        dict(arguments.maps),
        arguments.min_score,
        arguments.max_frames,
        arguments.detector_size,
        arguments.detector_fit,
    )


def each_frame(paths: Sequence[Path], topic: str | None, out: Path, role: str) -> Iterator[inputs.Shot]:
    """Each frame of the inputs. Bad files are reported, and fail the run at its end.

    `out` and `role` say what the command writes, which it must not read back in.
    """
    files.check_folder(out / "frame")

    def is_output(file: Path) -> bool:
        return out.resolve() in file.resolve().parents and files.role_of(file) == role

    read = failed = 0
    shots = (shot for path in paths for shot in inputs.frames(path, topic, skip=is_output))
    for shot in tqdm(shots, unit=" frames", disable=None):
        if isinstance(shot, DataError):
            failed += 1
            tqdm.write(f"error: {shot}", sys.stderr)
        else:
            read += 1
            yield shot
    if failed:
        raise PrimingError(f"{failed} inputs could not be read; {read} frames were")


class Stems:
    """Names the files of each frame, so that no input's results replace those of another."""

    def __init__(self, out: Path, role: str = files.RESULT) -> None:
        self._out, self._role = out, role
        self._names: dict[str, str] = {}  # by source
        self._taken: set[str] = set()

    def of(self, shot: inputs.Shot, endings: Sequence[str]) -> Path:
        """The stem under which the frame's files with these endings can be written."""
        name, repeat = shot.title, 1
        while shot.source not in self._names:
            stem = self._out / shot.numbered(name)
            paths = [Path(f"{stem}{ending}") for ending in endings]
            free = all(files.is_free(path, shot.source, self._role) for path in paths)
            if folded(name) in self._taken or not free:
                repeat += 1
                name = f"{shot.title}_{repeat}"
            else:
                self._names[shot.source] = name
                self._taken.add(folded(name))
        return self._out / shot.numbered(self._names[shot.source])


def report_page(out: Path) -> Path:
    """The page that `--out` names, checked with its JSON before the work begins."""
    page = out if out.suffix.lower() in (".html", ".htm") else out / "report.html"
    files.check(page)
    files.check(page.with_suffix(".json"))
    return page


def write_report(page: Path, html: str, figures: dict[str, Any]) -> None:
    files.write(page, html.encode(errors="replace"))
    files.write(page.with_suffix(".json"), json.dumps(figures, indent=1).encode())
    print(f"Wrote {page} and {page.with_suffix('.json')}")
