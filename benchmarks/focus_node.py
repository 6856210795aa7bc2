"""Clips as cameras, through the real `focus` node with a model inside, beside the Python API.

Recall is the share of the people and cars that the model finds on whole frames. A frame with no `tracks`
counts as all missed. This process plays the cameras, and holds their frames in memory.
"""

import argparse
import itertools
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from harness import Ros, header, image
from rclpy.serialization import deserialize_message, serialize_message
from stage import VISION, Encoder

from benchmarks.common import table
from benchmarks.launched import launched, megabytes
from ctx_priming_ros import Detections, Rig
from ctx_priming_ros.adapters import messages
from ctx_priming_ros.adapters.models import open_detector
from ctx_priming_ros.core.matching import match
from ctx_priming_ros.io.video import read_video
from ctx_priming_ros.settings import Settings

NAMES, CLASSES = "bus=car,truck=car", "person,car"
WARM_UP = 10  # frames that are not scored

Clips = Mapping[str, list[np.ndarray]]
Tracks = dict[str, dict[int, Detections]]  # for each camera, by the frame's number


def read_clip(path: Path, size: tuple[int, int], count: int) -> list[np.ndarray]:
    return [frame.bgr(size) for frame, _ in itertools.islice(read_video(path), count)]


def through_api(
    clips: Clips, model: Callable[..., Any], rate: float, canvas: tuple[int, int] | None, seed: int = 0
) -> Tracks:
    rig, tracks = Rig(canvas=canvas, seed=seed), {name: {} for name in clips}
    for number, frames in enumerate(zip(*clips.values(), strict=False)):
        rig.detect(model, dict(zip(clips, frames, strict=True)), number / rate)
        for name in clips:
            if (confirmed := rig.cameras[name].confirmed) is not None:
                tracks[name][number] = confirmed
    return tracks


def _on_the_wire(frames: list[np.ndarray], rate: float, h264: bool) -> tuple[type, list[bytes]]:
    """Serialised beforehand, to leave the cores to the nodes."""
    encoder, wire = Encoder(frames[0].shape[1::-1]) if h264 else None, []
    for number, frame in enumerate(frames):
        stamped = header(10**9 + number * 1e9 / rate, str(number))
        message = encoder.packet(frame, stamped) if encoder else image(frame)
        message.header = stamped
        wire.append(serialize_message(message))
    return type(message), wire


def through_nodes(
    clips: Clips, rate: float, h264: bool, arguments: dict[str, object]
) -> tuple[Tracks, dict[str, float], np.ndarray]:
    """The tracks, their median seconds after the frame's publishing, and the most memory."""
    wires = {name: _on_the_wire(frames, rate, h264) for name, frames in clips.items()}
    received, sent = {name: [] for name in clips}, {name: [] for name in clips}
    with (
        Ros() as ros,
        launched(ros, cameras=",".join(f"/{name}/image" for name in clips), **arguments) as pids,
    ):
        cameras = {name: ros.publisher(f"/{name}/image", kind, 2) for name, (kind, _) in wires.items()}
        for name, kept in received.items():
            ros.node.create_subscription(
                VISION,
                f"/{name}/tracks",
                lambda data, kept=kept: kept.append((data, time.monotonic())),
                100,
                raw=True,
            )
        ros.until(lambda: all(camera.get_subscription_count() for camera in cameras.values()))
        ros.spin(3)
        start = time.monotonic()
        for number in range(min(map(len, clips.values()))):
            ros.spin(max(start + number / rate - time.monotonic(), 1e-3))
            for name, camera in cameras.items():
                sent[name].append(time.monotonic())
                camera.publish(wires[name][1][number])
        ros.spin(1)
        memory = megabytes(pids)
    tracks, latencies = {name: {} for name in clips}, {}
    for name, kept in received.items():
        numbered = [(deserialize_message(data, VISION), arrived) for data, arrived in kept]
        tracks[name] = {int(message.header.frame_id): messages.read(message) for message, _ in numbered}
        latencies[name] = np.median([at - sent[name][int(m.header.frame_id)] for m, at in numbered])
    return tracks, latencies, memory


def recall(wholes: list[Detections], tracks: Mapping[int, Detections]) -> float:
    hits = []
    for number, whole in list(enumerate(wholes))[WARM_UP:]:
        found = tracks.get(number, Detections.empty())
        hits.append(match(whole.boxes_xyxy, found.boxes_xyxy, 0.5, (whole.classes, found.classes)) >= 0)
    return float(np.concatenate(hits).mean())


def size_in(text: str) -> tuple[int, int]:
    width, height = map(int, text.split("x"))
    return width, height


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a COCO detector with a free input, such as YOLOX-Nano")
    parser.add_argument("clips", type=Path, nargs="+", help="one for each camera")
    parser.add_argument("--size", type=size_in, default="1280x720", help="of each camera")
    parser.add_argument("--rate", type=float, default=10, help="frames a second")
    parser.add_argument("--frames", type=int, default=100, help="of each clip, at most")
    parser.add_argument("--repeats", type=int, default=1, help="how often each frame is sent")
    parser.add_argument("--canvas", type=size_in, help="a fixed one, as 640x640")
    parser.add_argument("--h264", action="store_true", help="send video in place of raw frames")
    parser.add_argument("--overlay", default="true", choices=["true", "false"])
    parser.add_argument("--seed", type=int, default=0)
    chosen = parser.parse_args()
    cv2.setNumThreads(1)
    model = open_detector(str(chosen.model), NAMES, CLASSES)
    clips = {
        f"{path.stem}_{n}": read_clip(path, chosen.size, chosen.frames) for n, path in enumerate(chosen.clips)
    }
    count = min(map(len, clips.values()))
    wholes = {
        name: [(found := model(frame))[found.scores >= Settings.min_score] for frame in frames[:count]]
        for name, frames in clips.items()
    }
    clips, wholes = (
        {
            name: [each for each in listed[:count] for _ in range(chosen.repeats)]
            for name, listed in part.items()
        }
        for part in (clips, wholes)
    )
    arguments = {
        "model": chosen.model.resolve(),
        "names": NAMES,
        "classes": CLASSES,
        "overlay": chosen.overlay,
        "seed": chosen.seed,
    }
    if chosen.canvas:
        arguments["canvas"] = "{}x{}".format(*chosen.canvas)
    api = through_api(clips, model, chosen.rate, chosen.canvas, chosen.seed)
    tracks, latencies, memory = through_nodes(clips, chosen.rate, chosen.h264, arguments)
    rows = {
        name: [
            len(tracks[name]) / len(clips[name]),
            recall(wholes[name], api[name]),
            recall(wholes[name], tracks[name]),
            1e3 * latencies[name],
        ]
        for name in clips
    }
    rows["mean"] = np.mean(list(rows.values()), 0)
    head = ["Camera", "Frames with `tracks`", "Recall: API", "`tracks`", "Latency (ms)"]
    table(head, ([name, *row] for name, row in rows.items()))
    print("\nAll processes at the end: {:.0f} MB resident, {:.0f} MB proportional.".format(*memory))


if __name__ == "__main__":
    main()
