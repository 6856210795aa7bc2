"""The demo: runs the real nodes over DDS, on this machine only, and measures what they gain."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray

from ctx_priming_ros import load_model, load_reader
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.demo import animation, figures
from ctx_priming_ros.demo.street import LAP, RATE, Street
from ctx_priming_ros.io import bags, files, media
from ctx_priming_ros.io.encodings import FrameDecoder, read_map
from ctx_priming_ros.io.transforms import matrix_of
from ctx_priming_ros.nodes.support.local_graph import LocalGraph, local_graph
from ctx_priming_ros.nodes.support.messages import stamp_of

SETTLING = 2.0  # seconds of driving after the lap, in which its last signs are settled
SPACING, SHOWN_FOR = 4, 0.14  # the animation shows one frame in so many, for so many seconds
OVERLAYS, WATCH = 50, 5.0  # the most pictures and seconds for which an overlay is watched
MEASURED_FRAMES, MEASURING = 45, 60  # of the drawn street; the most seconds


class Viewer:
    """Follows the drive on the nodes' topics, and draws the animation's pictures."""

    def __init__(self, nodes: LocalGraph) -> None:
        self.poses: list[np.ndarray] = []
        self.items: dict[str, figures.Found] = {}
        self.pictures: list[np.ndarray] = []
        self._frames: dict[int, Image] = {}
        self._drawn_at = -SPACING
        nodes.node.create_subscription(TFMessage, "/tf", self._on_transform, 100)
        nodes.node.create_subscription(Image, "image", self._on_frame, 5)
        nodes.node.create_subscription(Image, "logo_prior", self._on_prior, 5)
        nodes.node.create_subscription(Detection3DArray, "inventory", self._on_items, 100)

    def _on_transform(self, message: Any) -> None:
        self.poses.append(matrix_of(message.transforms[0].transform))

    def _on_frame(self, message: Any) -> None:
        self._frames = dict([*self._frames.items(), (stamp_of(message.header), message)][-10:])

    def _on_prior(self, message: Any) -> None:
        image = self._frames.get(stamp_of(message.header))
        if image and self.poses and len(self.poses) >= self._drawn_at + SPACING:
            self._drawn_at, frame = len(self.poses), FrameDecoder().decode(image).bgr(animation.VIEW)
            self.pictures.append(
                animation.picture(frame, read_map(message), self.poses, [*self.items.values()])
            )

    def _on_items(self, message: Any) -> None:
        for item in message.detections:
            if not item.results:  # it has turned out to be another
                self.items.pop(item.id, None)
                continue
            text, at = item.results[0].hypothesis.class_id, item.results[0].pose.pose.position
            if item.id not in self.items:
                print(f"Read {text!r}", flush=True)
            self.items[item.id] = figures.Found(text, np.array([at.x, at.y, at.z]))


def _read_signs(model: str, reader: str, out: Path) -> None:
    arguments = {"demo": "true", "model": model, "reader": reader, "overlay": "false"}
    with local_graph(arguments | {"inventory": str(out / "signs.html")}) as nodes:
        saver = nodes.node.create_client(Trigger, "inventory/save")
        nodes.until(saver.service_is_ready, "the inventory")
        viewer = Viewer(nodes)  # the route is a loop, so a lap may start anywhere
        nodes.until(lambda: viewer.poses, "the drive")
        began, before = time.monotonic(), nodes.processor_seconds("focus")
        nodes.until(lambda: len(viewer.poses) > LAP * RATE, "the lap's end")
        lasted, spent = time.monotonic() - began, nodes.processor_seconds("focus") - before
        nodes.until(lambda: len(viewer.poses) > (LAP + SETTLING) * RATE, "the lap's end")
        saved = saver.call_async(Trigger.Request())
        nodes.until(saved.done, "the inventory's page")
    if not (viewer.items and viewer.pictures and saved.result().success):
        raise PrimingError("the nodes gave no inventory; their messages above say why")
    film = out / "signs.webp"
    files.revise(film, files.present(film), animation.webp(viewer.pictures, SHOWN_FOR))

    print("\nMeasuring the same lap with the baselines.\n", flush=True)
    cv2.setNumThreads(1)
    street = Street()
    whole, baselines = figures.baselines(street, load_model(model), load_reader(reader))
    ours = figures.Result("The focus node's inventory", [*viewer.items.values()], spent)
    print(figures.table(street, [ours, whole, figures.strongest(street, baselines)], whole))
    print(f"\nThe time for every whole frame is scaled up from one frame in {figures.BASELINES[1]}.")
    print(f"The last row is the strongest of {len(baselines)} baselines that skip or shrink frames.")
    if lasted > 1.05 * LAP:
        print("The machine did not keep up with the camera, so the node will have skipped frames.")
    print(f"The inventory is {saved.result().message}\nThe animation is {film.resolve()}")


def _show_overlay(arguments: dict[str, str], picture: Path) -> None:
    overlays: list[Image] = []
    with local_graph(arguments) as nodes:
        nodes.node.create_subscription(Image, "overlay", overlays.append, 2)
        nodes.until(lambda: overlays, "an overlay")
        end = time.monotonic() + WATCH
        nodes.until(lambda: len(overlays) >= OVERLAYS or time.monotonic() > end, "an overlay")
    frame = FrameDecoder().decode(overlays[-1])
    files.write_picture(picture, frame.bgr(frame.size))
    print(f"{len(overlays)} frames went through the nodes. The last overlay is {picture.resolve()}")


def _film_street(video: Path) -> Path:
    street = Street()
    writer = cv2.VideoWriter(str(video), cv2.VideoWriter_fourcc(*"MJPG"), RATE, street.size)
    for frame, _, _ in street.drive(laps=0.5):
        writer.write(frame)
    writer.release()
    return video


def _benchmark(source: Path, model: str, out: Path, *options: str) -> str:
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
    canvases = {row["name"]: row["canvas"] for row in figures["methods"]}
    return "x".join(map(str, canvases.get(figures["verdict"]["best_focused"]) or ()))


def _focus(source: str, model: str, out: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path, canvas = Path(source).expanduser(), ""
        if not source:
            path = _film_street(Path(folder, "street.avi"))
            canvas = _benchmark(path, model, out, f"--frames={MEASURED_FRAMES}")
        elif not (media.is_photo(path) or (source.isdecimal() and not path.exists())):  # nor a live camera
            canvas = _benchmark(path, model, out)
        if bags.is_bag(path):
            print("\nTo see it in the nodes, run the launch command above, and `ros2 bag play`.")
            return
        print("\nNow the same in the nodes.", flush=True)
        _show_overlay({"source": str(path), "model": model, "canvas": canvas}, out / "nodes.png")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", default="", help="a video, folder, photo or camera; drawn if empty")
    parser.add_argument("--model", default="", help="an ONNX detector; with none, the logo prior is shown")
    parser.add_argument("--reader", default="", help="a text recogniser, with which the drawn signs are read")
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    try:
        if arguments.model and arguments.reader and not arguments.source:
            _read_signs(arguments.model, arguments.reader, arguments.out)
        elif arguments.model:
            _focus(arguments.source, arguments.model, arguments.out)
        else:
            _show_overlay({"demo": "true", "source": arguments.source}, arguments.out / "logo_prior.png")
    except PrimingError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
