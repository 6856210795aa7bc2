"""The `benchmark` command."""

import argparse
import math
import re
import sys
import time
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import cv2
from tqdm import tqdm

from ctx_priming_ros.adapters.models import is_callable_name, open_detector
from ctx_priming_ros.cli import shared
from ctx_priming_ros.cli.benchmark_commands import commands
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.evaluation.page import figure, share
from ctx_priming_ros.evaluation.video import methods, reference
from ctx_priming_ros.evaluation.video.benchmark import Benchmark
from ctx_priming_ros.evaluation.video.clip import RATE, Clip, Still, in_step
from ctx_priming_ros.evaluation.video.report import report
from ctx_priming_ros.evaluation.video.subject import Subject
from ctx_priming_ros.io import bags, files
from ctx_priming_ros.io.bags.bag import IMAGES
from ctx_priming_ros.rig import MOST_CAMERAS
from ctx_priming_ros.settings import LIVE
from ctx_priming_ros.tiling.packing import CANVAS_SIDES

SECONDS = 120.0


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
    add(
        "inputs",
        type=Path,
        nargs="+",
        metavar="INPUT",
        help="a video, folder of frames or bag; several are a rig",
    )
    detector = parser.add_mutually_exclusive_group(required=True)
    detector.add_argument(
        "--model", metavar="FILE", help="an ONNX detector, or an Ultralytics .pt or .engine"
    )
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
    add("--topic", action="append", default=[], help="a bag's camera topic; several, or a list, are a rig")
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


def _subject(arguments: argparse.Namespace) -> Subject:
    if arguments.detector and not is_callable_name(arguments.detector):
        raise PrimingError(f"--detector is MODULE:NAME or FILE.py:NAME, not {arguments.detector!r}")
    options = arguments.names, arguments.classes, arguments.threads, arguments.min_score
    detector = open_detector(arguments.model or arguments.detector, *options)
    sizes = (detector.canvas, arguments.fixed_input)
    subject = Subject(detector, (sizes[0] or sizes[1]) if arguments.model else (sizes[1] or sizes[0]))
    if subject.canvas and set(arguments.canvas) - {subject.canvas}:
        raise PrimingError(
            "the detector's input is fixed at {}x{}, so leave out --canvas".format(*subject.canvas)
        )
    return subject


def _clips(arguments: argparse.Namespace) -> dict[str, Clip]:
    """The cameras by name: each input is one, but a bag has one for each --topic."""
    wanted = [topic.strip() for listed in arguments.topic for topic in listed.split(",") if topic.strip()]
    cameras: list[tuple[Path, str | None]] = []
    for path in arguments.inputs:
        if len(wanted) > 1 and path.exists() and bags.is_bag(path):
            bag = bags.Bag(path)
            cameras += [(path, bag.topic(IMAGES, topic, "--topic")) for topic in wanted]
        else:
            cameras.append((path, wanted[0] if len(wanted) == 1 else None))
    if len(wanted) > 1 and not any(topic for _, topic in cameras):
        raise PrimingError("several topics need a bag, and no input is one")
    if len(cameras) > MOST_CAMERAS:
        raise PrimingError(f"{len(cameras)} cameras are past the limit of {MOST_CAMERAS}")
    if arguments.labels and len(cameras) > 1:
        raise PrimingError("--labels is for one camera; put each video's labels beside it")
    clips, seen = {}, set()
    for path, topic in cameras:
        name = f"{path}:{topic}" if topic and len(arguments.inputs) > 1 else topic or str(path)
        if (path.resolve(), topic) in seen:
            raise PrimingError(f"{name} is given twice")
        seen.add((path.resolve(), topic))
        clips[name] = Clip(path, topic, arguments.rate, arguments.labels)
    return clips


def _with_progress(stills: Iterator[dict[str, Still]], seconds: float) -> Iterator[dict[str, Still]]:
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


def _print(figures: dict[str, Any]) -> None:
    print(
        f"{figures['detector']}\n"
        f"{figures['objects']['all']} objects in {figures['scored_frames']} scored frames\n"
    )
    heads = ["recall", "of new", "precision", "AP", "ms", "speed-up"]
    heads += ["labels", "their AP"] if figures["labels_from"] else []
    width = max(len(row["name"]) for row in figures["methods"])
    print(" " * (width + 2) + "".join(f"{head:>10}" for head in heads))
    for row in figures["methods"]:
        cells = [share(row[key]) for key in ("recall", "new_recall", "precision")]
        cells += [figure(row["average_precision"]), f"{row['ms']:.1f}", f"{row['speedup']:.1f}"]
        if row["labels"]:
            cells += [share(row["labels"]["recall"]), figure(row["labels"]["average_precision"])]
        mark = "*" if row["name"] == figures["verdict"]["use"] else " "
        print(f"{mark} {row['name']:{width}}" + "".join(f"{cell:>10}" for cell in cells))
    print("", figures["verdict"]["text"], *figures["verdict"]["cautions"], "", sep="\n")
    for caption, command in figures["commands"].items():
        print(f"{caption}:", *command.splitlines(), sep="\n  ")


def run(arguments: argparse.Namespace) -> None:
    page = shared.report_page(arguments.out)
    if arguments.picture:
        if arguments.picture.suffix.lower() not in (".png", ".jpg", ".jpeg"):
            raise PrimingError(f"--picture {arguments.picture} must end in .png or .jpg")
        files.check(arguments.picture)
    cv2.setNumThreads(arguments.threads)
    subject, clips = _subject(arguments), _clips(arguments)
    steps = islice(in_step(clips), arguments.frames)
    first = next(steps)
    sizes = [still.frame.size for still in first.values()]
    tried = methods.usual(subject, sizes, arguments.rules, arguments.min_score, arguments.canvas)
    benchmark = Benchmark(clips, subject, tried, arguments.min_score)
    benchmark.play(_with_progress(chain([first], steps), arguments.seconds), arguments.seconds)

    figures = {"detector": repr(subject.detector), **benchmark.figures()}
    figures["commands"] = commands(arguments, figures, [clip.camera for clip in clips.values()])
    _print(figures)
    result = report(benchmark, figures)
    shared.write_report(page, result.html, result.figures)
    if arguments.picture:
        files.write_picture(arguments.picture, result.picture)
        print(f"Wrote {arguments.picture}, a frame beside its canvas")
