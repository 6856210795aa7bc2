"""Recall against time on video, for one camera and for a rig, by the code of the `benchmark` command."""

import argparse
import json
import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from benchmarks import video_baselines
from benchmarks.common import table
from benchmarks.video_stream import through_h264
from ctx_priming_ros.adapters.models import open_detector
from ctx_priming_ros.evaluation.video import methods
from ctx_priming_ros.evaluation.video.benchmark import Benchmark, score
from ctx_priming_ros.evaluation.video.clip import Clip, in_step
from ctx_priming_ros.evaluation.video.footage import Footage
from ctx_priming_ros.evaluation.video.methods import Focused, Method, OneInN
from ctx_priming_ros.evaluation.video.reference import SURE
from ctx_priming_ros.evaluation.video.report import recall_against_time
from ctx_priming_ros.evaluation.video.subject import Subject, canvas_for

NAMES = "bus=car,truck=car,tv=screen,laptop=screen"
CLASSES = "person,bicycle,car,motorcycle,traffic light,cup,chair,screen,mouse,keyboard"
SHARES = {"1/16": 1 / 16, "1/8": 1 / 8, "1/4": 1 / 4, "1/2": 1 / 2}
PERIODS = (2, 4, 8, 16)
RIG, RIG_CANVAS = ("city", "crossing", "drone", "junction"), (640, 640)
STREAMED, SEEDS = "city", 3
FIGURES = {"recall": "Recall", "precision": "Precision", "average_precision": "AP", "new_recall": "Of new"}
BY_CLIP = (
    "whole",
    "shrunk 1/8",
    "shrunk 1/4",
    "whole, 1 in 4",
    "whole, 1 in 8",
    "focused 1/8",
    "focused 1/4",
)

Key = tuple[str, str]  # a series of the figure, and a point's mark
Rows = dict[Key, dict]


def _name(key: Key) -> str:
    series, mark = key
    return series.replace(" N", f" {mark}") if " N" in series else f"{series} {mark}".strip()


def _methods(subject: Subject, size: tuple[int, int], sahi: bool) -> dict[Key, Method]:
    canvases, whole = (
        {mark: canvas_for(size, share) for mark, share in SHARES.items()},
        methods.whole(subject),
    )
    tried = {("whole", ""): whole} | {("shrunk", m): methods.shrunk(subject, c) for m, c in canvases.items()}
    tried |= {("sahi", ""): video_baselines.sahi(subject)} if sahi else {}
    tried |= {("whole, 1 in N", str(period)): OneInN(whole, period) for period in PERIODS}
    tried |= {("whole, 1 in N, late", str(period)): OneInN(whole, period, True) for period in PERIODS[1:3]}
    tried |= {("shrunk 1/2, 1 in N", str(n)): OneInN(tried["shrunk", "1/2"], n) for n in PERIODS[:2]}
    tried |= {("focused", m): Focused(subject, canvases[m], "live", SURE) for m in list(SHARES)[:3]}
    return tried | {("focused, no canvas", ""): Focused(subject, None, "live", SURE)}


def _subject(model: Path) -> Subject:
    cv2.setNumThreads(1)
    return Subject(open_detector(model, NAMES, CLASSES))


def measure(path: Path, model: Path, frames: int, sahi: bool) -> tuple[Rows, Footage]:
    print(f"Measuring {path.stem}", file=sys.stderr)
    subject, clips = _subject(model), {path.stem: Clip(path)}
    tried = _methods(subject, next(iter(clips[path.stem])).frame.size, sahi)
    benchmark = Benchmark(clips, subject, list(tried.values()))
    benchmark.play(islice(in_step(clips), frames))
    rows = {key: benchmark.row(method) for key, method in tried.items()}
    footage = benchmark.cameras[path.stem]
    del footage.subject  # it has served, and a model cannot be sent to another process
    return rows, footage


def means(clips: Sequence[Rows]) -> Rows:
    def mean(key: Key, figure: str) -> float:
        return float(np.mean([rows[key][figure] for rows in clips if rows[key][figure] is not None]))

    return {key: {figure: mean(key, figure) for figure in (*FIGURES, "ms", "speedup")} for key in clips[0]}


def print_clips(groups: dict[str, dict[str, Rows]]) -> None:
    for group, clips in groups.items():
        table(
            [f"Method, on `{group}`", *FIGURES.values(), "ms", "Speed-up"],
            (
                [_name(key), *(row[f] for f in FIGURES), f"{row['ms']:.1f}", f"{row['speedup']:.1f}"]
                for key, row in means(list(clips.values())).items()
            ),
        )
    named = {c: {_name(k): row for k, row in rows.items()} for g in groups.values() for c, rows in g.items()}
    table(
        ["Recall", *named], ([name, *(rows[name]["recall"] for rows in named.values())] for name in BY_CLIP)
    )
    labelled = {
        f"{clip}, {label}": [rows[name]["labels"]["average_precision_by_class"][label] for name in BY_CLIP]
        for clip, rows in named.items()
        for label in (rows["whole"]["labels"] or {}).get("average_precision_by_class", ())
    }
    table(["AP on public labels", *labelled], zip(BY_CLIP, *labelled.values(), strict=True))


def _figures(method: Method, cameras: dict[str, Footage]) -> list[float]:
    """Means over the cameras."""
    rows = [score(method, {name: camera}, SURE) for name, camera in cameras.items()]
    return [np.mean([row[figure] for row in rows if row[figure] is not None]) for figure in FIGURES]


def print_rig(cameras: dict[str, Footage], subject: Subject) -> None:
    """The cameras' objects are those that were found for each alone."""
    shrunk, count = methods.shrunk(subject, RIG_CANVAS), len(cameras)
    tried = {
        ("Each camera shrunk", count): shrunk,
        ("The cameras shrunk in turn, with tracking", 1): OneInN(shrunk, count),
        ("One `Rig`", 1): Focused(subject, RIG_CANVAS, "live", SURE),
    }
    for stills in zip(*(islice(c.clip, len(c.times)) for c in cameras.values()), strict=True):
        images = {
            name: still.frame.bgr(still.frame.size) for name, still in zip(cameras, stills, strict=True)
        }
        for method in tried.values():
            method.step(images, {name: still.time for name, still in zip(cameras, stills, strict=True)})
    table(
        [f"{count} cameras, a 640x640 input", "Calls", *FIGURES.values(), "ms"],
        ([*key, *_figures(m, cameras), f"{1e3 * np.mean(m.seconds):.1f}"] for key, m in tried.items()),
    )


def print_stream(name: str, camera: Footage, subject: Subject) -> None:
    """Means over some seeds, since any change of the pixels leads to other looks."""
    rows, stills = [], list(islice(camera.clip, len(camera.times)))
    for form, played in (("Raw frames", stills), ("H.264 messages", through_h264(stills))):
        runs = [Focused(subject, canvas_for(camera.size, 1 / 8), "live", SURE, seed) for seed in range(SEEDS)]
        for still in played:
            for method in runs:
                method.step({name: still.frame.bgr(camera.size)}, {name: still.time})
        rows.append([form, *np.mean([_figures(method, {name: camera}) for method in runs], 0)])
    table([f"Focused 1/8, on `{name}`", *FIGURES.values()], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "clips", type=Path, nargs="+", help="folders of .mp4 files, with any labels beside them"
    )
    parser.add_argument("model", type=Path, help="a COCO detector with a free input, such as YOLOX-Nano")
    parser.add_argument("--frames", type=int, default=150, help="of each clip (default: %(default)s)")
    parser.add_argument("--jobs", type=int, default=2, help="clips at once, on a core each (default: 2)")
    parser.add_argument("--sahi", action="store_true", help="also run the `sahi` package")
    parser.add_argument("--out", type=Path, default=Path("out/benchmarks"))
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    paths = [path for folder in arguments.clips for path in sorted(folder.glob("*.mp4"))]
    one = partial(measure, model=arguments.model, frames=arguments.frames, sahi=arguments.sahi)
    groups, cameras = {}, {}
    with ProcessPoolExecutor(arguments.jobs) as pool:
        for path, (rows, footage) in zip(paths, pool.map(one, paths), strict=True):
            groups.setdefault(path.parent.name, {})[path.stem], cameras[path.stem] = rows, footage
    subject = _subject(arguments.model)
    print_clips(groups)
    if cameras.keys() >= set(RIG) and len({len(cameras[name].times) for name in RIG}) == 1:
        print_rig({name: cameras[name] for name in RIG}, subject)
    if STREAMED in cameras:
        print_stream(STREAMED, cameras[STREAMED], subject)

    clips, series = {clip: rows for group in groups.values() for clip, rows in group.items()}, {}
    for (caption, mark), row in means(list(clips.values())).items():
        series.setdefault(caption, []).append({**row, "mark": mark})
    recall_against_time(series).savefig(arguments.out / "video_recall_time.png", dpi=110, bbox_inches="tight")
    (arguments.out / "video.json").write_text(
        json.dumps({c: [*r.values()] for c, r in clips.items()}, indent=1)
    )


if __name__ == "__main__":
    main()
