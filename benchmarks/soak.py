"""Runs four cameras with an inventory for a long time, while the cameras, the detector and TF stop and start.

Each camera drives along a drawn wall of numbered signs in a colour of its own. One sends H.264, and one
changes its encoding and sends broken frames.
"""

import argparse
import csv
import os
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import wall
from harness import Ros, header, image
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from stage import VISION, Encoder, transforms, wall_calibration

from benchmarks.common import table
from benchmarks.launched import launched, megabytes
from ctx_priming_ros.adapters import messages
from ctx_priming_ros.nodes.support.messages import message_class

RATE, STEP = 10, 8  # frames a second, and pixels a frame
PARTS = (*wall.HUES, "detector", "tf")
TURN, OUTAGE = 20, 6  # seconds: in each turn, the next part is off for the last few
ENCODINGS = ("bgr8", "rgb8", "nv12", "bayer_rggb8")
BROKEN = Image(height=720, width=1280, step=3840, encoding="bgr8")
IN_VIEW = 2 * RATE  # frames for which a sign must have been shown to count as one to find
TF, PLACED = message_class("tf2_msgs/msg/TFMessage"), message_class("vision_msgs/msg/Detection3DArray")


def part_that_is_off(step: int) -> str:
    turn, second = divmod(step // RATE, TURN)
    return PARTS[turn % len(PARTS)] if second >= TURN - OUTAGE else ""


class Camera:
    def __init__(self, ros: Ros, colour: str) -> None:
        self._ros, self.colour, self._publisher = ros, colour, None
        self._info = ros.publisher(f"/{colour}/camera_info", CameraInfo)
        self.sent, self.tracked, self.strangers = 0, 0, 0
        self.shown: Counter[str] = Counter()
        ros.node.create_subscription(VISION, f"/{colour}/tracks", self._on_tracks, 100)

    def _on_tracks(self, message: Any) -> None:
        self.tracked += 1
        found = messages.read(message)
        if len(strangers := found[found.classes != self.colour]):
            self.strangers += len(strangers)
            print(f"{self.colour} at {message.header.stamp}: {strangers.classes} {strangers.boxes_xyxy}")

    def shoot(self, step: int, stamp: int, off: str) -> None:
        if off == self.colour:
            if self._publisher:
                self._ros.node.destroy_publisher(self._publisher)
            self._publisher = None
            return
        video = self.colour == "blue"
        if not self._publisher:
            self._publisher = self._ros.publisher(
                f"/{self.colour}/image", CompressedImage if video else Image
            )
            self._encoder = Encoder(wall.SIZE) if video else None
        left, stamped = step * STEP, header(stamp, self.colour)
        pixels = wall.picture(left, self.colour)
        if self._encoder:
            message = self._encoder.packet(pixels, stamped)
        elif self.colour == "green":
            message = BROKEN if step % 97 == 0 else image(pixels, ENCODINGS[step // 300 % len(ENCODINGS)])
        else:
            message = image(pixels)
        message.header = stamped
        self._info.publish(wall_calibration())
        self._publisher.publish(message)
        if off != "detector":
            self.sent += 1
            first, last = -(-left // wall.SPACING), (left + wall.SIZE[0] - wall.WIDTH) // wall.SPACING
            self.shown.update(f"{self.colour} {number}" for number in range(first, last + 1))


def soak(ros: Ros, minutes: float, folder: Path) -> None:
    os.environ[wall.OFF] = str(switch := folder / "off")
    cameras, tf, items, memory = (
        [Camera(ros, colour) for colour in wall.HUES],
        ros.publisher("/tf", TF, 100),
        {},
        [],
    )

    def on_item(message: Any) -> None:
        items.update(
            {each.id: each.results and each.results[0].hypothesis.class_id for each in message.detections}
        )

    ros.node.create_subscription(PLACED, "inventory", on_item, 1000)
    arguments = {
        "cameras": ",".join(f"/{colour}/image" for colour in wall.HUES),
        "model": f"{wall.__file__}:detect",
        "reader": f"{wall.__file__}:read",
        "rules": "live",
        "inventory": folder / "signs.html",
        "canvas": 512,
    }
    with launched(ros, **arguments) as pids:
        ros.until(lambda: ros.node.count_publishers("inventory"))
        start = time.monotonic()
        for step in range(round(minutes * 60 * RATE)):
            stamp, off = 10**12 + step * 10**9 // RATE, part_that_is_off(step)
            switch.touch() if off == "detector" else switch.unlink(missing_ok=True)
            for camera in cameras:
                camera.shoot(step, stamp, off)
                if off != "tf":
                    tf.publish(transforms(stamp, "odom", camera.colour, wall.metres(step * STEP), True))
            ros.spin(max(start + step / RATE - time.monotonic(), 0.02))
            if step % (2 * RATE) == 0:
                memory.append(megabytes(pids))
    with (folder / "signs.csv").open(encoding="utf-8-sig") as file:
        records = list(csv.DictReader(file))
    saved, placed = Counter(row["text"] for row in records), {row["text"] for row in records if row["x"]}

    rows = []
    for camera in cameras:
        signs = [text for text, frames in camera.shown.items() if frames >= IN_VIEW]
        missed, twice = [t for t in signs if not saved[t]], [t for t in signs if saved[t] > 1]
        counts = map(len, (signs, missed, twice, placed.intersection(signs)))
        rows.append([camera.colour, camera.tracked / camera.sent, camera.strangers, *counts])
        if missed or twice:
            print(f"Missed: {missed}. Twice: {twice}.")
    table(["Camera", "Frames with `tracks`", "Others' objects", "Signs", "Missed", "Twice", "Placed"], rows)
    quarters = ("{:.0f}, {:.0f}".format(*part.max(0)) for part in np.array_split(np.array(memory), 4))
    print(f"\nPeak MB in each quarter, resident and proportional: {'; '.join(quarters)}")
    print(
        f"Items that were published and not saved: {sum(not saved[text] for text in items.values() if text)}"
    )
    print(f"Crashes: {ros.logs().count('Traceback') + ros.logs().count('process has died')}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    given = parser.parse_args()
    with Ros() as running, tempfile.TemporaryDirectory() as place:
        soak(running, given.minutes, Path(place))
