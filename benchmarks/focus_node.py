"""Clips through the real `focus` node with a model inside, beside the Python API on the same frames.

This process is the camera, and holds a clip's frames in memory. The objects are those of `video`.
"""

import argparse
import time
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from harness import Ros, header, image
from rclpy.serialization import deserialize_message

from benchmarks.common import table
from benchmarks.video import CLASSES, NAMES, steady_benchmark
from ctx_priming_ros import Detections, Focuser, load_model
from ctx_priming_ros.adapters import messages
from ctx_priming_ros.evaluation.video.benchmark import Benchmark
from ctx_priming_ros.evaluation.video.subject import Subject, canvas_for
from ctx_priming_ros.nodes.support.messages import message_class

CLIP_RATE = 10
TOPICS = ("detections", "tracks")


def through_node(
    frames: Sequence[np.ndarray], repeats: int, rate: float, arguments: dict[str, object]
) -> dict[str, dict[int, tuple[Detections, float]]]:
    """For each topic and each frame on it, the objects and the seconds since the frame was published."""
    pictures, sent = [image(frame) for frame in frames], []
    received = {topic: [] for topic in TOPICS}
    with Ros() as ros:
        ros.launch(without=(), **arguments)
        for topic, kept in received.items():  # decoded later, to leave the cores to the node
            ros.node.create_subscription(
                message_class(),
                topic,
                lambda data, kept=kept: kept.append((data, time.monotonic())),
                100,
                raw=True,
            )
        camera, blank = ros.publisher("image"), image(np.zeros((64, 64, 3), np.uint8))
        ros.until(lambda: all(received.values()), lambda: ros.send((camera, blank), stamp=0))
        ros.spin(0.5)
        start = time.monotonic()
        for number in range(len(frames) * repeats):
            ros.spin(max(start + number / rate - time.monotonic(), 1e-3))
            pictures[number // repeats].header = header(10**9 + number * 1e9 / rate, str(number))
            sent.append(time.monotonic())
            camera.publish(pictures[number // repeats])
        ros.spin(1)
    answers = {topic: {} for topic in TOPICS}
    for topic, kept in received.items():
        for data, arrived in kept:
            message = deserialize_message(data, message_class())
            if message.header.frame_id.isdecimal():
                number = int(message.header.frame_id)
                answers[topic][number] = messages.read(message), arrived - sent[number]
    return answers


def recall(reference: Benchmark, answers: dict[int, Detections], repeats: int, every_frame: bool) -> float:
    """With `every_frame`, one that has no answer counts as all missed."""
    first = reference.first_scored
    numbers = range(first * repeats, len(reference.times) * repeats)
    found = [
        reference.truths[number // repeats - first].found(answers.get(number, Detections.empty()))
        for number in numbers
        if every_frame or number in answers
    ]
    return float(np.concatenate(found).mean())


def measure(reference: Benchmark, share: float, repeats: int, rate: float) -> list[float]:
    """`share` of the frame is the canvas; 0 leaves it free, as the default is."""
    frames, model = [still.frame.bgr(reference.size) for still in reference.clip], reference.subject.detector
    canvas = canvas_for(reference.size, share) if share else None
    arguments = {"model": model.path, "names": NAMES, "classes": CLASSES}
    node = through_node(
        frames, repeats, rate, arguments | ({"canvas": "{}x{}".format(*canvas)} if canvas else {})
    )
    focuser, count = Focuser(canvas=canvas), len(frames) * repeats
    api = {n: focuser.detect(model, frames[n // repeats], n / rate) for n in range(count)}
    row = [recall(reference, api, repeats, every_frame=True)]
    for topic, answers in node.items():
        found = {number: each for number, (each, _) in answers.items()}
        latency = np.median([seconds for _, seconds in answers.values()])
        row += [
            recall(reference, found, repeats, topic == "tracks"),
            rate * len(found) / count,
            1e3 * latency,
        ]
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, help="a clip of 10 frames a second, or a folder of them")
    parser.add_argument("model", type=Path, help="a COCO detector with a free input, such as YOLOX-Nano")
    parser.add_argument("--out", type=Path, default=Path("out/benchmarks"))
    parser.add_argument("--share", type=float, default=0, help="of the frame, for a fixed canvas")
    parser.add_argument("--rate", type=float, default=CLIP_RATE, help="frames a second")
    parser.add_argument("--repeats", type=int, default=1, help="how often each frame is sent")
    chosen = parser.parse_args()
    chosen.out.mkdir(parents=True, exist_ok=True)
    cv2.setNumThreads(1)
    subject = Subject(load_model(chosen.model.resolve(), NAMES, CLASSES))
    rows = {
        path.stem: measure(
            steady_benchmark(path, subject, chosen.out), chosen.share, chosen.repeats, chosen.rate
        )
        for path in sorted(chosen.clips.glob("*.mp4")) or [chosen.clips]
    }
    rows["mean"] = np.mean(list(rows.values()), 0)
    table(
        [
            "Clip",
            "API recall",
            *(f"{topic}: {figure}" for topic in TOPICS for figure in ("recall", "Hz", "ms")),
        ],
        ([name, *row] for name, row in rows.items()),
    )


if __name__ == "__main__":
    main()
