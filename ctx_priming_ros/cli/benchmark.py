"""The `benchmark` command."""

import argparse
import importlib
import math
import re
import shlex
import sys
import time
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import cv2
from tqdm import tqdm

from ctx_priming_ros.adapters.models import load_model
from ctx_priming_ros.adapters.models.classes import listed
from ctx_priming_ros.cli import shared
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.evaluation.page import share
from ctx_priming_ros.evaluation.video import reference, ways
from ctx_priming_ros.evaluation.video.benchmark import Benchmark
from ctx_priming_ros.evaluation.video.clip import RATE, Clip, Still
from ctx_priming_ros.evaluation.video.report import report
from ctx_priming_ros.evaluation.video.subject import Subject
from ctx_priming_ros.io import files
from ctx_priming_ros.settings import LIVE
from ctx_priming_ros.tiling.packing import CANVAS_SIDES

SECONDS = 120.0
LAUNCH = "ros2 launch ctx_priming_ros priming.launch.py"


def _size(text: str) -> Size:
    sides = [int(side) for side in text.lower().split("x")] if re.fullmatch(r"\d+([xX]\d+)?", text) else [0]
    if not all(CANVAS_SIDES[0] <= side <= CANVAS_SIDES[1] for side in sides):
        least, most = CANVAS_SIDES
        raise argparse.ArgumentTypeError(f"expected a size like 640x384, from {least} to {most}, got {text}")
    return sides[0], sides[-1]


def positive(text: str) -> float:
    if not 0 < (value := float(text)) < math.inf:
        raise argparse.ArgumentTypeError(f"expected a number above 0, got {text}")
    return value


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, default = parser.add_argument, " (default: %(default)s)"
    add("input", type=Path, metavar="INPUT", help="a video, a folder of frames or a bag")
    detector = parser.add_mutually_exclusive_group(required=True)
    detector.add_argument("--model", type=Path, metavar="FILE.onnx", help="an exported detector")
    detector.add_argument(
        "--detector", metavar="MODULE:NAME", help="any other: a callable that takes a BGR image, or its class"
    )
    add("--out", type=Path, default=Path("benchmark.html"), metavar="PAGE|DIR", help="the page" + default)
    add("--picture", type=Path, metavar="FILE.png", help="also save a frame beside its canvas")
    add("--seconds", type=positive, default=SECONDS, help="stop measuring after this long" + default)
    add("--frames", type=shared.count, help="or after this many frames")
    add(
        "--rate",
        type=positive,
        default=RATE,
        help="frames a second: a folder's, or the most to take" + default,
    )
    shared.add_topic(parser)
    add("--labels", type=Path, metavar="FILE", help="labels that are not beside or inside the input")
    add(
        "--canvas", type=_size, action="append", default=[], metavar="WxH", help="one to try; may be repeated"
    )
    add(
        "--fixed-input", type=_size, metavar="WxH", help="the size that the --detector resizes every image to"
    )
    add("--rules", default=LIVE, help="a rules file, or a shipped name" + default)
    add("--names", default="", help="the --model's class names: comma-separated, in a file, or OLD=NEW")
    add("--classes", default="", help="the classes to keep, comma-separated (default: all)")
    add("--min-score", type=shared.share, default=reference.SURE, help="what makes a box an object" + default)
    add("--threads", type=shared.count, default=1, help="for the --model and OpenCV" + default)


def _imported(text: str) -> Callable[..., Any]:
    place, _, name = text.rpartition(":")
    if not place or not name:
        raise PrimingError(f"--detector is MODULE:NAME or FILE.py:NAME, not {text!r}")
    folder, module = (Path(place).parent, Path(place).stem) if place.endswith(".py") else (Path(), place)
    sys.path.insert(0, str(folder.absolute()))
    try:
        found: Any = importlib.import_module(module)
        for part in name.split("."):
            found = getattr(found, part)
        found = found() if isinstance(found, type) else found
    except (ImportError, AttributeError, TypeError) as error:
        raise PrimingError(f"--detector {text}: {error}") from error
    if not callable(found):
        raise PrimingError(f"--detector {text} is a {type(found).__name__}, which cannot be called")
    return found


def _subject(arguments: argparse.Namespace) -> Subject:
    if arguments.model:
        detector: Any = load_model(arguments.model, arguments.names, arguments.classes, arguments.threads)
        subject = Subject(detector, detector.canvas or arguments.fixed_input)
    elif arguments.names:
        raise PrimingError("--names is for --model; a --detector names its own classes")
    else:
        detector = _imported(arguments.detector)
        fixed = arguments.fixed_input or getattr(detector, "canvas", None)
        subject = Subject(detector, fixed, listed(arguments.classes) or ["*"])
    if subject.canvas and set(arguments.canvas) - {subject.canvas}:
        raise PrimingError(
            "the detector's input is fixed at {}x{}, so leave out --canvas".format(*subject.canvas)
        )
    return subject


def _with_progress(stills: Iterator[Still], seconds: float) -> Iterator[Still]:
    """A bar on a terminal, and elsewhere a line now and then."""
    start, next_line = time.monotonic(), 0.0
    limit = tqdm.format_interval(seconds)
    form = f"{{desc}}, {{elapsed}} of at most {limit} |{{bar:20}}|"
    with tqdm(desc="0 frames", total=seconds, leave=False, bar_format=form, disable=None) as bar:
        for count, still in enumerate(stills, 1):
            yield still
            taken = min(time.monotonic() - start, seconds)
            if not bar.disable:
                bar.set_description_str(f"{count} frames", refresh=False)
                bar.update(taken - bar.n)
            elif taken >= next_line:
                print(f"Frame {count}, {tqdm.format_interval(taken)} of at most {limit}", file=sys.stderr)
                next_line = taken + 10


def _commands(arguments: argparse.Namespace, figures: dict[str, Any], camera: str) -> dict[str, str]:
    """What to type for the best focused way, by its caption."""
    verdict = figures["verdict"]
    row = next((row for row in figures["ways"] if row["name"] == verdict["best_focused"]), None)
    if row is None:
        return {}
    values = {"image": camera.removesuffix("/compressed") or "/camera/image_raw"}
    if camera.endswith("/compressed"):
        values["transport"] = "compressed"
    if arguments.model:
        values |= {"model": str(arguments.model.expanduser().absolute()), "names": arguments.names}
    else:
        values["detector"] = "focus"
    if arguments.detector or arguments.rules != LIVE:
        values["rules"] = arguments.rules
    if row["canvas"] and not (arguments.model and figures["fixed_input"] and not arguments.fixed_input):
        values["canvas"] = "{}x{}".format(*row["canvas"])
    values |= {
        "classes": arguments.classes,
        "threads": str(arguments.threads) if arguments.threads > 1 else "",
    }
    words = [f"{key}:={shlex.quote(value)}" for key, value in values.items() if value]
    caption = "To run it" if verdict["use"] == row["name"] else "To focus all the same"
    return {
        caption: " ".join([LAUNCH, *words]),
        "In Python": f"Focuser({arguments.rules!r}, canvas={row['canvas']}).detect(detector, frame, stamp)",
    }


def _print(figures: dict[str, Any]) -> None:
    print(
        f"{figures['detector']}\n"
        f"{figures['objects']['all']} objects in {figures['scored_frames']} scored frames\n"
    )
    heads = ["recall", "of new", "precision", "ms", "speed-up"]
    heads += ["labels", "their AP"] if figures["labels_from"] else []
    print(" " * 22 + "".join(f"{head:>10}" for head in heads))
    for row in figures["ways"]:
        cells = [share(row[key]) for key in ("recall", "new_recall", "precision")]
        cells += [f"{row['ms']:.1f}", f"{row['speedup']:.1f}"]
        if row["labels"]:
            cells += [share(row["labels"]["recall"]), f"{row['labels']['average_precision']:.3f}"]
        mark = "*" if row["name"] == figures["verdict"]["use"] else " "
        print(f"{mark} {row['name']:20}" + "".join(f"{cell:>10}" for cell in cells))
    print("", figures["verdict"]["text"], *figures["verdict"]["cautions"], "", sep="\n")
    for caption, command in figures["commands"].items():
        print(f"{caption}:\n  {command}")


def run(arguments: argparse.Namespace) -> None:
    page = shared.report_page(arguments.out)
    if arguments.picture:
        if arguments.picture.suffix.lower() not in (".png", ".jpg", ".jpeg"):
            raise PrimingError(f"--picture {arguments.picture} must end in .png or .jpg")
        files.check(arguments.picture)
    cv2.setNumThreads(arguments.threads)
    subject = _subject(arguments)
    clip = Clip(arguments.input, arguments.topic, arguments.rate, arguments.labels)
    stills = islice(clip, arguments.frames)
    first = next(stills)
    tried = ways.usual(subject, first.frame.size, arguments.rules, arguments.canvas)
    benchmark = Benchmark(clip, subject, tried, arguments.min_score)
    benchmark.play(_with_progress(chain([first], stills), arguments.seconds), arguments.seconds)

    figures = {"detector": arguments.detector or repr(subject.detector), **benchmark.figures()}
    figures["commands"] = _commands(arguments, figures, clip.camera)
    _print(figures)
    result = report(benchmark, figures)
    shared.write_report(page, result.html, result.figures)
    if arguments.picture:
        files.write_picture(arguments.picture, result.picture)
        print(f"Wrote {arguments.picture}, a frame beside its canvas")
