"""Runs three graphs for a long time, with broken frames, bag loops, changes of format and restarts."""

import argparse
import itertools
import os
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import rclpy
from harness import BEST_EFFORT, Ros, header, image
from rclpy.executors import ExternalShutdownException, SingleThreadedExecutor
from sensor_msgs.msg import Image
from stage import VISION, Detector

from benchmarks.common import table
from ctx_priming_ros.bringup.dds import dds_environment
from ctx_priming_ros.io import media, rules_file

LOOP = 150  # seconds before the stamps jump back
FORMATS = [  # each lasts 20 s
    ((1280, 720), "bgr8"),
    ((1920, 1080), "rgb8"),
    ((1280, 720), "nv12"),
    ((1280, 720), "bayer_rggb8"),
    ((640, 480), "mono16"),
]
BROKEN = [
    Image(),
    Image(height=720, width=1280, step=3840, encoding="bgr8"),
    Image(height=1, width=1, encoding="?"),
]
WATCHED = {
    "/logo_prior": Image,
    "/overlay": Image,
    "/rescored": VISION,
    "/live/detections": VISION,
    "/live/tracks": VISION,
    "/live/overlay": Image,
    "/killed/logo_prior": Image,
}


def megabytes(pid: int) -> list[float]:
    """Resident, and proportional: a page that n processes share counts 1/n."""
    sizes = dict(line.split()[:2] for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines())
    return [int(sizes[key]) / 1024 for key in ("Rss:", "Pss:")]


def messages(video: Path, rate: int) -> Iterator[Image]:
    frames = (frame for _ in itertools.count() for frame, _ in media.read_video(video))
    for step, frame in enumerate(frames):
        size, encoding = FORMATS[step // (20 * rate) % len(FORMATS)]
        message = BROKEN[step % 3] if step % 17 == 0 else image(cv2.resize(frame, size), encoding)
        message.header = header(10**12 + step % (LOOP * rate) * 10**9 // rate, str(step))
        yield message


def watch(ros: Ros) -> dict[str, list[float]]:
    """When each topic's messages arrive. A camera that falls behind would starve a watcher on its thread."""
    node, executor = (
        rclpy.create_node("watcher", context=ros.context),
        SingleThreadedExecutor(context=ros.context),
    )
    arrivals = defaultdict(list)
    for topic, kind in WATCHED.items():
        node.create_subscription(
            kind, topic, lambda _, t=topic: arrivals[t].append(time.monotonic()), 10, raw=True
        )
    executor.add_node(node)

    def spin() -> None:
        with suppress(ExternalShutdownException):
            executor.spin()

    threading.Thread(target=spin).start()
    return arrivals


def soak(ros: Ros, video: Path, model: Path, minutes: float, rate: int, saved: Path) -> None:
    # Two graphs run throughout, so that their memory can be watched. The third is killed in turns.
    steady = ros.launch(without=(), detector="focus")
    steady["rescore"] = ros.start(
        "rescore", {"detections_raw": "detections", "detections": "rescored"}, rules="logo", classes="*"
    )
    live = ros.launch(without=(), namespace="live", image="/image", model=model, save=saved)
    steady |= {f"live/{name}": node for name, node in live.items()}
    victims = list(ros.launch(namespace="killed", image="/image", rules="logo_texture").values())
    detector, arrivals, memory = Detector(ros, seconds=0.2), watch(ros), defaultdict(list)
    camera, frames = ros.publisher("image", qos=2), messages(video, rate)
    ros.until(lambda: len(arrivals) == len(WATCHED), lambda: camera.publish(next(frames)), 1 / rate)

    start, kills = time.monotonic(), 0
    for step in range(round(minutes * 60 * rate)):
        camera.publish(next(frames))
        ros.spin(max(start + step / rate - time.monotonic(), 0.02))
        if step % (60 * rate) == 20 * rate:
            kills += 1
            victims[kills % 2] = ros.respawn(victims[kills % 2])
        if step % (120 * rate) == 45 * rate:
            ros.node.destroy_publisher(camera)
            camera = ros.publisher("image", qos=BEST_EFFORT if step // (120 * rate) % 2 == 0 else 2)
        if step % (5 * rate) == 0:
            detector.canvases.clear()
            for name, node in steady.items():
                assert node.process.poll() is None, f"{name} has ended:\n{node.log}"
                memory[name].append(megabytes(node.process.pid))

    end = time.monotonic()
    times = {topic: list(arrivals[topic]) for topic in WATCHED}
    statuses = [node.stop() for node in [*steady.values(), *victims]]
    print(f"{(end - start) / 60:.0f} minutes, {kills} kills; nodes that failed: {sum(map(bool, statuses))}")
    print(f"Rules saved at the end, for: {', '.join(rules_file.load(saved).targets)}")
    table(
        ["Topic", "Messages", "Longest gap (s)"],
        ([t, len(times[t]), f"{np.diff([*times[t], end]).max():.1f}"] for t in WATCHED),
    )
    table(
        ["Peak RSS, PSS (MB)", *(f"Quarter {n}" for n in (1, 2, 3, 4))],
        (
            [name, *("{:.0f}, {:.0f}".format(*part.max(0)) for part in np.array_split(sizes, 4))]
            for name, sizes in memory.items()
        ),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path, help="played in a loop")
    parser.add_argument("model", type=Path, help="an ONNX detector of what is in the video")
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--rate", type=int, default=5, help="frames a second")
    given = parser.parse_args()
    profile = dds_environment("source")  # this process is the camera
    os.environ.update(profile)
    with Ros() as running, tempfile.TemporaryDirectory() as folder:
        for name in profile:
            del os.environ[name]
        model = given.model.absolute()
        soak(running, given.video, model, given.minutes, given.rate, Path(folder, "live.yaml"))
