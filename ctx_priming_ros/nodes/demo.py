"""The demo: measures focusing for a detector, then runs the real nodes over DDS, on this machine only."""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import rclpy
from sensor_msgs.msg import Image

from ctx_priming_ros.bringup import graph
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.demo import aisle
from ctx_priming_ros.io import bags, files, media
from ctx_priming_ros.io.encodings import FrameDecoder

OVERLAYS = 50
WATCH, DEADLINE = 5.0, 60.0  # seconds
DRAWN_RATE, DRAWN_FRAMES, MEASURED_FRAMES = 10, 100, 45
MEASURING = 60  # seconds, at most


def _draw(video: Path) -> Path:
    writer = cv2.VideoWriter(str(video), cv2.VideoWriter_fourcc(*"MJPG"), DRAWN_RATE, aisle.SIZE)
    for frame in aisle.aisle(DRAWN_FRAMES):
        writer.write(frame)
    writer.release()
    return video


def _measure(source: Path, model: str, out: Path, *options: str) -> str:
    """Runs `benchmark`, and gives the launch argument for the best canvas."""
    command = [sys.executable, "-m", "ctx_priming_ros", "benchmark", f"--model={model}", *options]
    command += [
        f"--seconds={MEASURING}",
        f"--out={out / 'benchmark.html'}",
        f"--picture={out / 'canvas.png'}",
    ]
    if subprocess.run([*command, "--", str(source)], check=False).returncode:
        raise PrimingError("the benchmark failed")
    figures = json.loads((out / "benchmark.json").read_text())
    canvases = {row["name"]: row["canvas"] for row in figures["ways"]}
    return "x".join(map(str, canvases.get(figures["verdict"]["best_focused"]) or ()))


def _watch(processes: list[subprocess.Popen[bytes]]) -> list[Image]:
    overlays: list[Image] = []
    rclpy.init()
    node = rclpy.create_node("demo")
    node.create_subscription(Image, "overlay", overlays.append, 2)
    end = time.monotonic() + DEADLINE
    while len(overlays) < OVERLAYS and time.monotonic() < end and all(p.poll() is None for p in processes):
        rclpy.spin_once(node, timeout_sec=0.1)
        end = min(end, time.monotonic() + WATCH) if overlays else end
    node.destroy_node()
    rclpy.try_shutdown()
    return overlays


def _run_nodes(arguments: dict[str, str], picture: Path) -> None:
    os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_DOMAIN_ID=str(60 + os.getpid() % 40))
    processes = [
        subprocess.Popen(p.command(), env={**os.environ, **p.environment}) for p in graph.plan(arguments)
    ]
    try:
        overlays = _watch(processes)
    finally:
        for process in processes:
            process.send_signal(signal.SIGINT)
        for process in processes:
            process.wait()
    if not overlays:
        raise PrimingError("no overlay came; the nodes' messages above say why")
    frame = FrameDecoder().decode(overlays[-1])
    files.write_picture(picture, frame.bgr(frame.size))
    print(f"{len(overlays)} frames went through the nodes. The last overlay is {picture.resolve()}")


def _focus(source: str, model: str, out: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path, canvas = Path(source).expanduser(), ""
        if not source:
            path = _draw(Path(folder, "aisle.avi"))
            canvas = _measure(path, model, out, f"--frames={MEASURED_FRAMES}")
        elif not (media.is_photo(path) or (source.isdecimal() and not path.exists())):  # nor a live camera
            canvas = _measure(path, model, out)
        if bags.is_bag(path):
            print("\nTo see it in the nodes, run the launch command above, and `ros2 bag play`.")
            return
        print("\nNow the same in the nodes.", flush=True)
        _run_nodes({"source": str(path), "model": model, "canvas": canvas}, out / "nodes.png")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", default="", help="a video, folder, photo or camera; drawn if empty")
    parser.add_argument("--model", default="", help="an ONNX detector; with none, the logo prior is shown")
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    try:
        if arguments.model:
            _focus(arguments.source, arguments.model, arguments.out)
        else:
            _run_nodes({"demo": "true", "source": arguments.source}, arguments.out / "logo_prior.png")
    except PrimingError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
