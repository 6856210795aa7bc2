"""Runs the default graph over DDS, on this machine only, and saves one of its overlays."""

import argparse
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import cv2
import rclpy
from sensor_msgs.msg import Image

from ctx_priming_ros.bringup import graph
from ctx_priming_ros.io.encodings import FrameDecoder

FRAMES = 30
WATCH, DEADLINE = 4.0, 60.0  # seconds


def _watch(processes: list[subprocess.Popen[bytes]]) -> list[Image]:
    overlays: list[Image] = []
    rclpy.init()
    node = rclpy.create_node("demo")
    node.create_subscription(Image, "overlay", overlays.append, 2)
    end = time.monotonic() + DEADLINE
    while len(overlays) < FRAMES and time.monotonic() < end and all(p.poll() is None for p in processes):
        rclpy.spin_once(node, timeout_sec=0.1)
        end = min(end, time.monotonic() + WATCH) if overlays else end
    node.destroy_node()
    rclpy.try_shutdown()
    return overlays


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", default="", help="a photo, folder or video; a drawn street if empty")
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_DOMAIN_ID=str(60 + os.getpid() % 40))
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"

    plan = graph.plan({"demo": "true", "source": arguments.source})
    processes = [
        subprocess.Popen(p.command(), env={**os.environ, **graph.dds_environment(p.executable)}) for p in plan
    ]
    try:
        overlays = _watch(processes)
    finally:
        for process in processes:
            process.send_signal(signal.SIGINT)
        for process in processes:
            process.wait()
    if not overlays:
        print("No overlay came; the nodes' messages above say why.", file=sys.stderr)
        return 1
    frame, path = FrameDecoder().decode(overlays[-1]), arguments.out / "overlay.png"
    arguments.out.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(".png", frame.bgr(frame.size))[1].tobytes())
    print(f"{len(overlays)} frames went through the nodes. The last overlay is {path.resolve()}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
