"""What the benchmarks share: arguments, photos, timing and tables."""

import argparse
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from ctx_priming_ros.io import labels
from ctx_priming_ros.learning.truth import in_pixels, truth_of

SIZES = {"VGA": (640, 480), "1080p": (1920, 1080), "4K": (3840, 2160)}
RULES = ("logo", "logo_texture", "logo_geometry")


def arguments(description: str | None, parts: Sequence[str] = ()) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds facades, streets and drive")
    parser.add_argument("--out", type=Path, default=Path("out/benchmarks"))
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parsed = parser.parse_args()
    parsed.out.mkdir(parents=True, exist_ok=True)
    cv2.setNumThreads(1)
    return parsed


def labelled(folder: Path, split: str, label: str = "logo") -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each photo's name, pixels and xyxy boxes."""
    for example in labels.read(folder, label).examples:
        if example.split == split and example.labels:
            frame, orientation = example.read()
            shapes = in_pixels(example.labels(), frame.size, orientation)
            yield example.name, frame.bgr(frame.size), truth_of(shapes, label, frame.size, (1, 1)).boxes


def street_photo(data: Path, size: tuple[int, int]) -> np.ndarray:
    photo = cv2.imread(str(min((data / "streets/images/test").glob("*.jpg"))))
    return cv2.resize(photo, size, interpolation=cv2.INTER_CUBIC)


def saliency(image: np.ndarray) -> np.ndarray:
    """OpenCV's spectral residual, from its contrib modules (in Debian's python3-opencv)."""
    return cv2.saliency.StaticSaliencySpectralResidual_create().computeSaliency(image)[1]


def milliseconds(*calls: Callable[[], object], repeats: int = 30) -> list[float]:
    """Each call's median time. They take turns, so a busy moment slows all alike."""
    times = [[] for _ in calls]
    for _ in range(repeats + 1):
        for call, taken in zip(calls, times, strict=True):
            start = time.perf_counter()
            call()
            taken.append((time.perf_counter() - start) * 1e3)
    return [statistics.median(taken[1:]) for taken in times]


def command(*words: object) -> tuple[float, float]:
    """The seconds and peak megabytes of one of the package's commands, on one thread."""
    start, line = time.perf_counter(), [sys.executable, "-m", "ctx_priming_ros", *map(str, words)]
    environment = {**os.environ, "OMP_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
    process = subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"failed: {' '.join(line)}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print("\n| " + " | ".join(head) + " |\n|" + " --- |" * len(head))
    for row in rows:
        print(
            "| "
            + " | ".join(f"{c:.3f}" if isinstance(c, float | np.floating) else str(c) for c in row)
            + " |",
            flush=True,
        )
