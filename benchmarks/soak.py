"""Runs every node for a long time, with broken frames, bag loops, changes of format and restarts."""

import argparse
import itertools
import os
import signal
import sys
import time
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from harness import BEST_EFFORT, Ros, image
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray

from benchmarks.common import table
from ctx_priming_ros.bringup.dds import DDS_VARIABLES, dds_environment
from ctx_priming_ros.io.street import street

RATE, LOOP = 10, 150  # frames a second; frames before the stamps jump back


def megabytes(pid: int) -> list[float]:
    """Resident, and proportional: a page that n processes share counts 1/n."""
    sizes = dict(line.split()[:2] for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines())
    return [int(sizes[key]) / 1024 for key in ("Rss:", "Pss:")]


def soak(ros: Ros, minutes: float) -> None:
    frames = [frame for frame, _ in itertools.islice(street(speed=200), 6)]
    messages = [image(cv2.resize(frame, (1920, 1080)), "rgb8") for frame in frames[:2]]
    messages += [
        image(frame, encoding)
        for frame, encoding in zip(frames[2:], ("bgr8", "nv12", "bayer_rggb8", "mono16"), strict=True)
    ]
    broken = [
        Image(),
        Image(height=720, width=1280, step=3840, encoding="bgr8"),
        Image(height=1, width=1, encoding="?"),
    ]
    # The left graph runs throughout, so that its memory can be watched. The right one is killed in turns.
    steady = ros.launch(without=(), detector="focus", namespace="left", image="/image")
    steady["rescore"] = ros.start(
        "rescore", {"__ns": "/left", "detections_raw": "detections", "detections": "rescored"}, rules="logo"
    )
    victims = list(ros.launch(namespace="right", image="/image").values())
    detector = [
        sys.executable,
        str(Path(__file__).parents[1] / "test/nodes/slow_detector.py"),
        "--ros-args",
        "-r",
        "__ns:=/left",
    ]
    ros.run(detector, PYTHONPATH=os.pathsep.join(sys.path))
    arrivals, memory = defaultdict(list), defaultdict(list)
    for topic, kind in [
        ("/left/logo_prior", Image),
        ("/left/overlay", Image),
        ("/left/rescored", Detection2DArray),
        ("/right/logo_prior", Image),
    ]:
        ros.node.create_subscription(kind, topic, lambda _, t=topic: arrivals[t].append(time.monotonic()), 10)
    camera = ros.publisher("image", qos=2)
    ros.until(lambda: len(arrivals) == 4, lambda: ros.send((camera, messages[2])))

    start, kills = time.monotonic(), 0
    for step in range(round(minutes * 60 * RATE)):
        message = broken[step % 3] if step % 17 == 0 else messages[step // 40 % len(messages)]
        ros.send((camera, message), stamp=10**12 + step % LOOP * 10**9 // RATE)
        ros.spin(max(start + step / RATE - time.monotonic(), 0.01))
        if step % (60 * RATE) == 20 * RATE:
            kills += 1
            victims[kills % 2].stop(signal.SIGKILL)
            victims[kills % 2] = ros.run(victims[kills % 2].command)
        if step % (120 * RATE) == 45 * RATE:
            ros.node.destroy_publisher(camera)
            camera = ros.publisher("image", qos=BEST_EFFORT if step // (120 * RATE) % 2 == 0 else 2)
        if step % (5 * RATE) == 0:
            for name, node in steady.items():
                memory[name].append(megabytes(node.process.pid))

    end = time.monotonic()
    print(
        f"{(end - start) / 60:.0f} minutes, {kills} kills; "
        f"crashes: {sum(n.process.poll() is not None for n in [*steady.values(), *victims])}"
    )
    table(
        ["Topic", "Messages", "Longest gap (s)"],
        ([t, len(times), f"{np.diff([*times, end]).max():.1f}"] for t, times in arrivals.items()),
    )
    table(
        ["Node", *(f"Peak RSS, PSS (MB): quarter {n}" for n in (1, 2, 3, 4))],
        (
            [name, *("{:.0f}, {:.0f}".format(*part.max(0)) for part in np.array_split(sizes, 4))]
            for name, sizes in memory.items()
        ),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    os.environ.update(dds_environment("source"))  # this process is the camera
    with Ros() as running:
        for name in DDS_VARIABLES:
            os.environ.pop(name, None)
        soak(running, parser.parse_args().minutes)
