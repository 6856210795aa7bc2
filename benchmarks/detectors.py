"""Recall against time for PP-OCR's text detector: with the prior, and with what one would try instead.

Needs `pip install rapidocr onnxruntime sahi`.
"""

import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure

from benchmarks.common import arguments, labelled, saliency, table
from benchmarks.judging import average_precision, judge
from benchmarks.sliced import Found, Sliced
from ctx_priming_ros import Detections, Primer
from ctx_priming_ros.core.grid import resample, size_of
from ctx_priming_ros.io import rules_file
from ctx_priming_ros.learning.calibration import WHOLE, kept
from ctx_priming_ros.prior.regions import Calibration
from ctx_priming_ros.tiling.answers import to_camera
from ctx_priming_ros.tiling.packing import pack
from examples.ppocr import TextDetector

ANYWHERE = Calibration((1.0,), (0.0,), 1.0, 1.0, 0)  # the budget alone decides
FULL, OURS = ("Full frame", ""), "Prior"
detector = TextDetector()


def shrunk(factor: float, image: np.ndarray) -> Found:
    boxes, scores = detector(cv2.resize(image, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA))
    return boxes / factor, scores


def band(rows: np.ndarray, share: float, image: np.ndarray) -> Found:
    """The band of this height that held the most signs in training."""
    height = len(image)
    tall = round(share * height)
    top = int(np.convolve(cv2.resize(rows, (1, height)).ravel(), np.ones(tall), "valid").argmax())
    boxes, scores = detector(image[top : top + tall])
    return boxes + np.array([0, top] * 2), scores


def salient(budget: float, image: np.ndarray) -> Found:
    """OpenCV's saliency, through this package's regions and packing."""
    regions = ANYWHERE.regions(resample(saliency(image), (64, 64)), size_of(image), 1, budget)
    if not len(regions):
        return np.zeros((0, 4)), np.zeros(0)
    layout = pack(regions, size_of(image), fade=max(image.shape) / 64)
    found = to_camera(layout, Detections.of(detector(layout.render(image))), size_of(image))[0]
    return found.boxes_xyxy, found.scores


def primed(primer: Primer, recall: float, image: np.ndarray) -> Found:
    return primer.prime(image).detect(detector, image, recall)


def methods() -> dict[tuple[str, str], Callable[[np.ndarray], Found]]:
    primer, plain = Primer.load(), Primer.load(backend="opencv")
    rows = rules_file.load("logo_texture").targets["logo"].position.mean(1, keepdims=True)
    return {
        FULL: detector,
        **{(OURS, f"recall {r}"): partial(primed, primer, r) for r in (0.8, 0.9, 0.95, 0.98)},
        (f"{OURS}, OpenCV", "recall 0.95"): partial(primed, plain, 0.95),
        **{("Shrunk", f"to {f}"): partial(shrunk, f) for f in (0.25, 0.35, 0.5)},
        **{("Fixed band", f"{s} high"): partial(band, rows, s) for s in (0.1, 0.25)},
        **{("Saliency", f"budget {b}"): partial(salient, b) for b in (0.1, 0.25)},
        ("SAHI", "512 px"): Sliced(detector, 512),
    }


def compare(folder: Path, axes: object) -> None:
    primer, ways = Primer.load(), methods()
    seconds, verdicts, signs, photos = defaultdict(float), defaultdict(list), 0, 0
    held = np.zeros(2, int)
    for _, image, truth in labelled(folder, "test"):
        signs, photos = signs + len(truth), photos + 1
        for key, method in ways.items():
            start = time.process_time()
            boxes, scores = method(image)
            seconds[key] += time.process_time() - start
            verdicts[key] += judge(truth, boxes, scores)
            if key == FULL:
                start, prior = time.process_time(), primer.prime(image)
                seconds["prime"] += time.process_time() - start
                words = boxes[kept(boxes, truth)]
                regions = prior.regions()
                held += [kept(words, regions, WHOLE).sum(), kept(words, regions).sum()]
                verdicts["rescored"] += judge(truth, boxes, prior.rescore(boxes, scores))
    points = {
        key: (seconds[key] / photos * 1e3, sum(hit for _, hit in verdicts[key]) / signs) for key in ways
    }
    table(
        [folder.name, "ms a photo", "Speed-up", "Recall", "False alarms"],
        (
            [
                " ".join(key),
                f"{ms:.0f}",
                f"{points[FULL][0] / ms:.1f}",
                recall,
                sum(not hit for _, hit in verdicts[key]),
            ]
            for key, (ms, recall) in points.items()
        ),
    )
    print(f"The prior costs {seconds['prime'] / seconds[FULL]:.3f} of the full frame")
    print(f"Of {held[1]} words on signs that the regions keep, {held[0]} are whole")
    before, after = (average_precision(verdicts[key], signs) for key in (FULL, "rescored"))
    print(f"AP {before:.3f}, rescored {after:.3f}")
    for family in dict.fromkeys(family for family, _ in ways):
        line = [point for key, point in points.items() if key[0] == family]
        axes.plot(*zip(*line, strict=True), "o-", label=family, linewidth=3 if family == OURS else 1.2)
    axes.set(
        title=folder.name, xscale="log", xlabel="Milliseconds a photo, everything included", ylim=(0, 1.02)
    )
    axes.set_xticks([10, 20, 50, 100, 200], ["10", "20", "50", "100", "200"])
    axes.tick_params(which="minor", labelbottom=False)
    axes.grid(alpha=0.25)


if __name__ == "__main__":
    chosen, figure = arguments(__doc__, ["facades", "streets"]), Figure((10, 4), layout="constrained")
    for name, plot in zip(chosen.only, figure.subplots(1, 2, sharey=True), strict=False):
        compare(chosen.data / name, plot)
    figure.axes[0].set_ylabel("Share of the signs found")
    figure.axes[0].legend(loc="lower right")
    figure.savefig(chosen.out / "recall_time.png", dpi=100)
