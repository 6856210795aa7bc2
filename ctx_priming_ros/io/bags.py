"""Streams camera frames, detections and likelihood maps out of a rosbag2 bag."""

import logging
import re
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ctx_priming_ros.adapters.messages.vision_msgs import best_guess, upright_boxes
from ctx_priming_ros.core.errors import DataError, FrameError, PrimingError
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.core.grid import fit, resample, size_of, to_bytes
from ctx_priming_ros.io.dataset import Dataset, Example, Shape, rectangle, upright
from ctx_priming_ros.io.encodings import FrameDecoder, read_map
from ctx_priming_ros.io.labels.results import as_labels

log = logging.getLogger(__name__)
IMAGES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
DETECTIONS = ("vision_msgs/msg/Detection2DArray",)
NOT_INPUT = re.compile(r"(^|/)(likelihood/|focus/|overlay$|regions$)|_prior$|[dD]epth")
MAP_SIDE = 160  # recorded maps are held in memory at this size at most
# Humble's bags store no message definitions. These are vision_msgs' wire types since 4.0.
VISION_MSGS = {
    "Detection2DArray": "std_msgs/Header header\nDetection2D[] detections",
    "Detection2D": "std_msgs/Header header\nObjectHypothesisWithPose[] results\n"
    "BoundingBox2D bbox\nstring id",
    "ObjectHypothesisWithPose": "ObjectHypothesis hypothesis\ngeometry_msgs/PoseWithCovariance pose",
    "ObjectHypothesis": "string class_id\nfloat64 score",
    "BoundingBox2D": "Pose2D center\nfloat64 size_x\nfloat64 size_y",
    "Pose2D": "Point2D position\nfloat64 theta",
    "Point2D": "float64 x\nfloat64 y",
}


def is_bag(path: Path) -> bool:
    if path.is_dir():
        return (path / "metadata.yaml").is_file() and any(is_bag(file) for file in path.iterdir())
    return bool({".mcap", ".db3"} & set(path.suffixes[-2:]))


def typestore() -> Any:
    try:
        from rosbags import typesys
    except ImportError as error:
        raise DataError("reading bags needs `pip install rosbags`") from error
    store = typesys.get_typestore(typesys.Stores.ROS2_JAZZY)
    for name, text in VISION_MSGS.items():
        store.register(typesys.get_types_from_msg(text, f"vision_msgs/msg/{name}"))
    return store


def _stamp(message: Any) -> int:
    return int(message.header.stamp.sec) * 10**9 + int(message.header.stamp.nanosec)


class Bag:
    def __init__(self, path: Path) -> None:
        self.path, self._types = path, typestore()
        with self._open() as reader:
            self._topics = {c.topic: c.msgtype for c in reader.connections if c.msgcount}

    @contextmanager
    def _open(self) -> Iterator[Any]:
        from rosbags.rosbag2 import Reader

        try:
            with Reader(self.path) as reader:
                yield reader
        except PrimingError:
            raise
        except Exception as error:  # the storage libraries share no error class
            raise DataError(f"{self.path}: cannot be read as a bag: {error}") from error

    def topic(self, types: Sequence[str], wanted: str | None, flag: str) -> str:
        """The topic that ends in `wanted`, or else the bag's only input of these types."""
        topics = [topic for topic, kind in self._topics.items() if kind in types]
        if wanted:
            found = [t for t in topics if t == wanted] or [
                t for t in topics if t.endswith("/" + wanted.strip("/"))
            ]
        else:
            found = [
                t
                for t in topics
                if not NOT_INPUT.search(t) and t.removesuffix("/compressed") not in {*topics} - {t}
            ]
        if len(found) != 1:
            kind = types[0].rpartition("/")[2]
            advice = f"choose with {flag} among {', '.join(topics)}" if topics else "it has none"
            raise DataError(
                f"{self.path}: needs one {kind} topic{f' called {wanted}' if wanted else ''}; {advice}"
            )
        return found[0]

    def messages(self, topic: str) -> Iterator[Any]:
        with self._open() as reader:
            for connection, _, data in reader.messages([c for c in reader.connections if c.topic == topic]):
                yield self._types.deserialize_cdr(data, connection.msgtype)

    def frames(self, topic: str | None, only: Container[int] | None = None) -> Iterator[tuple[int, Frame]]:
        """Each camera frame with its stamp in nanoseconds. Broken frames are skipped, with one warning."""
        decoder, broken, count = FrameDecoder(), [], 0
        for message in self.messages(self.topic(IMAGES, topic, "--topic")):
            if only is not None and _stamp(message) not in only:
                continue
            count += 1
            try:
                frame = decoder.decode(message)
                frame.bgr((2, 2))  # damage in compressed data shows only now
            except FrameError as error:
                broken.append(str(error))
                continue
            yield _stamp(message), frame
        if broken and len(broken) == count:
            raise DataError(f"{self.path}: no frame can be read: {broken[0]}")
        if broken:
            log.warning(
                "%s: skipped %d broken frames, the first because %s", self.path, len(broken), broken[0]
            )

    def maps(self, name: str, topic: str) -> dict[int, np.ndarray]:
        """A recorded likelihood's uint8 maps by stamp."""
        maps = {}
        for message in self.messages(
            self.topic(IMAGES[:1], topic or f"likelihood/{name}", "--maps NAME=TOPIC")
        ):
            values = read_map(message)
            maps[_stamp(message)] = to_bytes(
                resample(values, fit(size_of(values), min(MAP_SIDE, max(values.shape))))
            )
        return maps

    def detections(self, topic: str | None, nameless: str) -> dict[int, list[Shape]]:
        found, count = {}, 0
        topic = self.topic(DETECTIONS, topic, "--detections")
        for count, message in enumerate(self.messages(topic), 1):  # noqa: B007
            boxes, guesses = upright_boxes(message.detections), map(best_guess, message.detections)
            found[_stamp(message)] = [
                Shape(label or nameless, rectangle(*box), score=score)
                for box, (label, score) in zip(boxes, guesses, strict=True)
                if np.isfinite([*box, score]).all()
            ]
        if count > 1 and len(found) == 1:
            raise DataError(
                f"{self.path}: every message on {topic} has the same stamp, so no frame can be matched"
            )
        return found


def read(
    path: Path,
    target: str,
    topic: str | None,
    detections_topic: str | None,
    map_topics: Mapping[str, str],
    min_score: float,
    most: int,
) -> Dataset:
    """Up to `most` frames, evenly spread, labelled by the detections that carry their stamp."""
    bag = Bag(path)
    detections = bag.detections(detections_topic, target)
    maps = {name: bag.maps(name, map_topic) for name, map_topic in map_topics.items()}
    stamps = [stamp for stamp in detections if all(stamp in recorded for recorded in maps.values())]
    wanted = set(stamps[:: -(-len(stamps) // most) or 1])

    def examples() -> Iterator[Example]:
        left = set(wanted)
        for stamp, frame in bag.frames(topic, only=left):
            left.remove(stamp)
            yield Example(
                f"{path.name} at {stamp / 1e9:.3f} s",
                path.name,
                upright(frame),
                partial(as_labels, detections[stamp], min_score),
                maps={name: recorded[stamp].copy for name, recorded in maps.items()},
            )
        if left == wanted:
            raise DataError(f"{path}: no frame has the stamp of a detections message and of every map")

    classes: dict[object, str] = {s.label: s.label for shapes in detections.values() for s in shapes}
    return Dataset(path.name, classes, examples(), len(wanted), tuple(maps), taught=True)
