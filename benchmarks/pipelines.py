"""DETR and OWL-ViT on a canvas beside shrinking, at once and behind their true delay, on one thread.

Needs `pip install torch transformers timm`, and fetches both models from huggingface.co.
"""

import argparse
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from transformers import pipeline

from benchmarks.common import table
from ctx_priming_ros import Detections, Focuser
from ctx_priming_ros.adapters.results import ask, canvas_of, hint_level
from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.core.matching import match
from ctx_priming_ros.evaluation.video.clip import Clip, Still
from ctx_priming_ros.evaluation.video.scores import average_precision

MIN_SCORES = {"DETR": 0.9, "OWL-ViT": 0.1}  # the usual thresholds
CASES = (
    ("DETR", "crossing", (640, 384)),
    ("DETR", "campus", (384, 288)),
    ("OWL-ViT", "crossing", (768, 768)),
)


def opened(name: str) -> Callable[..., Any]:
    if name == "DETR":
        return pipeline("object-detection", "facebook/detr-resnet-50", device="cpu")
    owl = pipeline("zero-shot-object-detection", "google/owlvit-base-patch32", device="cpu")
    return partial(owl, candidate_labels=["person"])


def play(
    name: str, detector: Callable[..., Any], stills: Iterable[Still], canvas: Size, shrunk: bool, late: bool
) -> tuple[list[Detections], list[Detections], float]:
    """Each frame's tracks, the newest answer by then as it came, and the seconds that a call takes.

    To shrink, a Focuser is given frames that fit its canvas, so both methods have the same tracker.
    """
    focuser = Focuser(canvas=canvas, min_score=MIN_SCORES[name])
    tracked, held, seconds, pending, newest = [], [], [], None, Detections.empty()
    for still in stills:
        scale = np.divide(canvas, still.frame.size) if shrunk else np.ones(2)
        scale = scale if canvas_of(detector) else scale.min()  # a processor stretches to its fixed input
        image = still.frame.bgr(tuple(np.rint(still.frame.size * np.full(2, scale)).astype(int).tolist()))
        if pending and pending[0] <= still.time:
            _, view, newest = pending
            focuser.resolve(view, newest)
            pending = None
        if pending:
            focuser.track(image, still.time)
        else:
            view, start = focuser.plan(image, still.time), time.process_time()
            found = Detections.of(ask(detector, view.image, hint_level(MIN_SCORES[name])))
            seconds.append(time.process_time() - start)
            found = found[found.classes == "person"]
            if late:
                pending = still.time + seconds[-1], view, found
            else:
                focuser.resolve(view, newest := found)
        tracked.append(focuser.tracks.moved(1 / scale, 0))
        held.append(newest.moved(1 / scale, 0))
    return tracked, held, float(np.median(seconds))


def judged(labels: Sequence[Detections], answers: Sequence[Detections], min_score: float) -> list[str]:
    """Recall and precision at `min_score`, and average precision."""
    pairs = zip(labels, answers, strict=True)
    hits = np.concatenate([match(a.boxes_xyxy, t.boxes_xyxy, 0.5, priority=a.scores) >= 0 for t, a in pairs])
    scores, objects = np.concatenate([answer.scores for answer in answers]), sum(map(len, labels))
    sure = hits[scores >= min_score]
    figures = sure.sum() / objects, sure.sum() / max(len(sure), 1), average_precision(scores, hits, objects)
    return [f"{figure:.2f}" for figure in figures]


def rows(clips: Path, prompt_frames: int, late_frames: int) -> Iterator[list[str]]:
    for name, clip_name, canvas in CASES:
        detector = opened(name)
        clip = Clip(clips / f"{clip_name}.mp4", label_file=clips / f"{clip_name}.mot.txt")
        for late, frames in ((False, prompt_frames), (True, late_frames)):
            labels = [still.labelled or Detections.empty() for still in islice(clip, frames)]
            for shrunk in (True, False):
                tracked, held, seconds = play(name, detector, islice(clip, frames), canvas, shrunk, late)
                methods = {"Shrunk": held, "Shrunk and tracked": tracked} if shrunk else {"Focused": tracked}
                for method, found in methods.items():
                    delay = f"{seconds:.1f} s" if late else "none"
                    yield [f"{name}, `{clip_name}`", delay, method, *judged(labels, found, MIN_SCORES[name])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, help="the folder with crossing.mp4, campus.mp4 and their labels")
    parser.add_argument("--frames", type=int, default=60, help="with no delay, where each takes a call")
    parser.add_argument("--late-frames", type=int, default=175, help="behind the true delay")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    head = ["Detector and clip", "Delay", "Method", "Recall", "Precision", "AP"]
    table(head, rows(arguments.clips, arguments.frames, arguments.late_frames))


if __name__ == "__main__":
    main()
