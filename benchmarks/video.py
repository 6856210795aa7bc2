"""Recall against time on video, and average precision against public labels. Needs `pip install sahi`.

It runs the code of the `benchmark` command. Answers that do not depend on focusing are kept under --out;
a later run only times those ways again, on a sample of the frames.
"""

import argparse
import hashlib
import json
import pickle
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from benchmarks import video_baselines
from benchmarks.common import table
from ctx_priming_ros import load_model
from ctx_priming_ros.evaluation.video import ways
from ctx_priming_ros.evaluation.video.benchmark import Benchmark
from ctx_priming_ros.evaluation.video.clip import Clip
from ctx_priming_ros.evaluation.video.report import recall_against_time
from ctx_priming_ros.evaluation.video.subject import Subject, canvas_for
from ctx_priming_ros.evaluation.video.ways import Way

NAMES, CLASSES = "bus=car,truck=car", "person,bicycle,car,motorcycle,traffic light"
SHARES = {"1/16": 1 / 16, "1/8": 1 / 8, "1/4": 1 / 4, "1/2": 1 / 2}
PERIODS = (2, 4, 8, 16)
TIMED = 20  # one frame in so many times the ways whose answers are kept
FIGURES = ("recall", "new_recall", "precision", "ms", "speedup")


def _steady_ways(subject: Subject, size: tuple[int, int]) -> dict[tuple[str, str], Way]:
    """By series and mark: those that treat each frame alone."""
    return {
        ("whole", ""): ways.whole(subject),
        **{("shrunk", mark): ways.shrunk(subject, canvas_for(size, s)) for mark, s in SHARES.items()},
        ("sahi", ""): video_baselines.sahi(subject),
    }


def _kept(clip: Clip, subject: Subject, steady: list[Way], out: Path) -> Benchmark:
    """A benchmark of the steady ways that has been played, with no times."""
    digest = hashlib.sha256(subject.detector.path.read_bytes() + clip.path.read_bytes()).hexdigest()
    store = out / f"{clip.path.stem}_{digest[:12]}.pickle"
    if not store.exists():
        played = Benchmark(clip, subject, steady)
        played.play(clip)
        fields = {name: getattr(played, name) for name in ("size", "times", "everything", "labelled")}
        store.write_bytes(pickle.dumps((fields, [way.answers for way in steady])))
    fields, answers = pickle.loads(store.read_bytes())
    kept = [replace(way, answers=found, seconds=[]) for way, found in zip(steady, answers, strict=True)]
    return Benchmark(clip, subject, kept, **fields)


def steady_benchmark(path: Path, subject: Subject, out: Path) -> Benchmark:
    clip = Clip(path)
    return _kept(clip, subject, list(_steady_ways(subject, next(iter(clip)).frame.size).values()), out)


def measure(path: Path, subject: Subject, out: Path) -> dict[tuple[str, str], dict]:
    benchmark = steady_benchmark(path, subject, out)
    clip, size = benchmark.clip, benchmark.size
    timed = _steady_ways(subject, size)
    steady = dict(zip(timed, benchmark.ways, strict=True))
    whole = steady["whole", ""]
    others = {
        ("focused", mark): ways.focused(subject, canvas_for(size, share), "live")
        for mark, share in SHARES.items()
        if share in ways.SHARES
    }
    others["focused, no canvas", ""] = ways.focused(subject, None, "live")
    nth = [video_baselines.EveryNth(whole, period, late) for late in (False, True) for period in PERIODS]
    others |= {(way.kind, str(way.period)): way for way in nth}
    for index, still in enumerate(clip):
        image = still.frame.bgr(size)
        for way in [*others.values(), *(timed.values() if index % TIMED == 0 else ())]:
            way.step(image, still.time)
    for key, way in steady.items():
        way.seconds = [float(np.median(timed[key].seconds))] * len(way.answers)
    for way in nth:
        way.seconds = [flow + whole.seconds[0] / way.period for flow in way.seconds]
    return {key: benchmark.row(way) for key, way in (steady | others).items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, help="a folder of .mp4 files, each with any labels beside it")
    parser.add_argument("model", type=Path, help="a COCO detector with a free input, such as YOLOX-Nano")
    parser.add_argument("--out", type=Path, default=Path("out/benchmarks"))
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    cv2.setNumThreads(1)
    subject = Subject(load_model(arguments.model, NAMES, CLASSES))
    clips = {
        path.stem: measure(path, subject, arguments.out) for path in sorted(arguments.clips.glob("*.mp4"))
    }
    keys, series = list(next(iter(clips.values()))), {}
    means = {key: {f: np.mean([rows[key][f] for rows in clips.values()]) for f in FIGURES} for key in keys}
    table(
        ["Way", "Recall", "Worst clip", "Of new objects", "Precision", "ms", "Speed-up"],
        (
            [
                " ".join(key).strip(),
                row["recall"],
                min(rows[key]["recall"] for rows in clips.values()),
                row["new_recall"],
                row["precision"],
                f"{row['ms']:.1f}",
                f"{row['speedup']:.1f}",
            ]
            for key, row in means.items()
        ),
    )
    table(
        ["Way", *clips],
        ([" ".join(key).strip(), *(rows[key]["recall"] for rows in clips.values())] for key in keys),
    )
    labelled = {name: rows for name, rows in clips.items() if rows[keys[0]]["labels"]}
    by_class = {key: {} for key in keys}
    for name, rows in labelled.items():
        for key in keys:
            by_class[key] |= {
                f"{name}, {c}": ap for c, ap in rows[key]["labels"]["average_precision_by_class"].items()
            }
    table(
        ["Average precision", *by_class[keys[0]]],
        ([" ".join(k).strip(), *by_class[k].values()] for k in keys),
    )

    for (caption, mark), row in means.items():
        # A late point lies straight below the one at once, which is marked.
        series.setdefault(caption, []).append({**row, "mark": "" if caption.endswith("late") else mark})
    recall_against_time(series).savefig(arguments.out / "video_recall_time.png", dpi=110, bbox_inches="tight")
    (arguments.out / "video.json").write_text(
        json.dumps({n: list(r.values()) for n, r in clips.items()}, indent=1)
    )


if __name__ == "__main__":
    main()
