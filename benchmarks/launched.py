"""The nodes as a user starts them, and the memory that they take."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from harness import Ros, has_ros2_launch


def _family(pid: int) -> list[int]:
    children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
    return [pid, *(each for child in children.split() for each in _family(int(child)))]


def megabytes(pids: list[int]) -> np.ndarray:
    """Of these processes and their children: resident, and proportional (a page shared by n counts 1/n)."""
    total = np.zeros(2)
    for pid in (each for parent in pids for each in _family(parent)):
        with suppress(OSError):
            lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
            sizes = dict(line.split()[:2] for line in lines)
            total += [int(sizes[key]) / 1024 for key in ("Rss:", "Pss:")]
    return total


@contextmanager
def launched(ros: Ros, **arguments: object) -> Iterator[list[int]]:
    """Under `ros2 launch` where it is on the PATH, and else as the same processes. Gives their ids."""
    if has_ros2_launch():
        words = [f"{name}:={value}" for name, value in arguments.items()]
        running = [
            ros.run(["ros2", "launch", "--noninteractive", "ctx_priming_ros", "priming.launch.py", *words])
        ]
    else:
        running = list(ros.launch(without=(), **arguments).values())
    print(f"The nodes run {'under' if has_ros2_launch() else 'WITHOUT'} ros2 launch.", flush=True)
    try:
        yield [each.process.pid for each in running]
    finally:
        for each in running:
            each.stop()
