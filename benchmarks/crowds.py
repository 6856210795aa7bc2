"""The Focuser's own time against the number of objects and cameras, and its memory. On drawn video."""

import argparse
import resource
import time

import cv2
import numpy as np
from world import Blobs, World, scattered

from benchmarks.common import table
from ctx_priming_ros import Focuser, Rig

SIZE, CANVAS = (1920, 1080), (1280, 736)


def scaling() -> None:
    rows = []
    for count in (5, 20, 50, 125, 250, 500):
        world, focuser = (
            World(scattered(count, sides=(24, 36), size=SIZE, cell=60), SIZE),
            Focuser(canvas=CANVAS),
        )
        seconds = []
        for index in range(50):
            frame, start = world.film(0)[0], time.thread_time()
            view = focuser.plan(frame, index / 10)
            planning = time.thread_time() - start
            answer, start = Blobs()(view.image), time.thread_time()
            found = focuser.resolve(view, answer)
            seconds.append(planning + time.thread_time() - start)
        rows.append([count, len(found), f"{np.mean(seconds[20:]) * 1e3:.1f}"])
    table(["Objects", "In the output", "ms a frame"], rows)


def cameras() -> None:
    rows = []
    for count in (1, 2, 4, 8, 16):
        size, rig, seconds = (1280, 720), Rig(canvas=640), []
        worlds = {
            str(n): World(scattered(20, n, size=(2500, 720)), size, pan=60, seed=n) for n in range(count)
        }
        for index in range(50):
            frames = {name: world.film(index / 10)[0] for name, world in worlds.items()}
            start = time.thread_time()
            view = rig.plan(frames, index / 10)
            planning = time.thread_time() - start
            answer, start = Blobs()(view.image), time.thread_time()
            rig.resolve(view, answer)
            seconds.append(planning + time.thread_time() - start)
        rows.append([count, f"{np.mean(seconds[20:]) * 1e3 / count:.1f}"])
    table(["Cameras", "ms for each"], rows)


def memory(minutes: int) -> None:
    """At 10 Hz, with a cut to another scene each half minute."""
    focuser, rows = Focuser(canvas=(320, 192)), []
    for half_minute in range(2 * minutes):
        world = World(scattered(60, half_minute, size=(3000, 540)), pan=60, seed=half_minute)
        for index in range(300):
            focuser.detect(Blobs(), world.film(index / 10)[0], 30 * half_minute + index / 10)
        if (half_minute + 1) % max(minutes // 2, 1) == 0:
            rows.append(
                [f"{(half_minute + 1) / 2:g}", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024]
            )
    table(["Minutes of video", "Peak MB"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=20)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    memory(arguments.minutes)
    scaling()
    cameras()
