"""A bag's frames, labelled by the detections that carry their stamps."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from ctx_priming_ros.adapters import messages
from ctx_priming_ros.core.errors import DataError, FrameError
from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.io.bags.bag import IMAGES, Bag, Message
from ctx_priming_ros.io.census import Census
from ctx_priming_ros.io.dataset import FARTHEST, Dataset, Example, Replay, Shape, rectangle, upright
from ctx_priming_ros.io.encodings import FrameDecoder
from ctx_priming_ros.io.labels.results import as_labels

TOLERATED = 0.1  # a detector's boxes lie on its frame, so more than this share off it means another frame


class Survey:
    """The first pass over a bag: which frames there are, and what the detector said of them."""

    def __init__(self, bag: Bag, camera: str, detector: str, nameless: str) -> None:
        self._bag, self._camera, self._detector, self._nameless = bag, camera, detector, nameless
        self.sizes: dict[int, Size] = {}
        self._contents: dict[int, set[int]] = defaultdict(set)  # checksums of the frames with each stamp
        self._shapes: dict[str, dict[int, list[Shape]]] = defaultdict(dict)  # by frame_id and stamp
        self._frame_ids: set[str] = set()
        self._decoder, self._broken = FrameDecoder(camera), ""
        for message in bag.messages([camera, detector]):
            (self._on_frame if message.topic == camera else self._on_detections)(message)
        if not self.sizes:
            raise DataError(f"{bag.path}: no frame on {camera} can be read: {self._broken}")

    def _on_frame(self, message: Message) -> None:
        try:
            self.sizes[message.stamp] = self._decoder.decode(message.fields).size
        except FrameError as error:
            self._broken = self._broken or str(error)
            self._bag.warn(f"some frames are broken, the first because {self._broken}")
        self._contents[message.stamp].add(zlib.crc32(message.fields.data))
        self._frame_ids.add(message.fields.header.frame_id)

    def _on_detections(self, message: Message) -> None:
        found = messages.read(message.fields)
        shapes = self._shapes[message.fields.header.frame_id].setdefault(message.stamp, [])
        for row, (box, score, label) in enumerate(
            zip(found.boxes_xyxy, found.scores, found.classes, strict=True)
        ):
            finer = [column[row] for column in (found.outlines, found.corners) if column is not None]
            outline = next((o for o in finer if o is not None and len(o) > 2), rectangle(*box)[0])
            if np.abs(outline).max() < FARTHEST and np.isfinite(score):
                shapes.append(Shape(str(label) or self._nameless, [outline], score=float(score)))
            else:
                self._bag.warn(
                    f"some detections on {self._detector} are not finite numbers, and are left out"
                )

    def _of_this_camera(self) -> list[dict[int, list[Shape]]]:
        """One topic may carry the detections of several cameras, which share their stamps."""
        named = sorted(filter(None, self._shapes))
        ours = [name for name in self._shapes if not name or name in self._frame_ids]
        others = [name for name in named if name not in ours]
        if len(others) == len(named) > 1:
            raise DataError(
                f"{self._bag.path}: {self._detector} speaks of the frames {', '.join(named)}, "
                f"and {self._camera} is none of them"
            )
        if len(others) == len(named) == 1:
            if any(self._frame_ids):
                self._bag.warn(f"{self._detector} is in the frame {named[0]}, and {self._camera} is not")
            return list(self._shapes.values())
        if others:
            self._bag.warn(f"the detections in other cameras' frames are left out: {', '.join(others)}")
        return [self._shapes[name] for name in ours]

    def labelled(self) -> dict[int, list[Shape]]:
        """The shapes of each stamp that names one frame. Several messages for a frame are joined."""
        joined: dict[int, list[Shape]] = defaultdict(list)
        for by_stamp in self._of_this_camera():
            for stamp, shapes in by_stamp.items():
                joined[stamp] += shapes
        shared = {stamp for stamp in joined if len(self._contents.get(stamp, ())) > 1}
        unmatched = joined.keys() - self.sizes.keys()
        found = {s: joined[s] for s in self.sizes if s in joined and s not in shared}
        problems = []
        if shared:
            problems.append(
                f"several frames on {self._camera} have the same stamp, so the detections of "
                f"{len(shared)} stamps cannot be matched"
            )
        if unmatched:
            problems.append(
                f"no frame has the stamp of {len(unmatched)} of {len(joined)} messages on {self._detector}"
            )
        if not found:
            raise DataError(
                f"{self._bag.path}: {'; '.join(problems)}. Detections must carry their frame's stamp"
            )
        for problem in problems:
            self._bag.warn(f"{problem}; they are left out")
        return found


def read(
    bag: Bag,
    target: str,
    topic: str | None,
    detections_topic: str | None,
    map_topics: Mapping[str, str],
    min_score: float,
    most: int,
) -> Dataset:
    """Up to `most` frames, evenly spread. Detections that name no class are of `target`."""
    detector = bag.topic(messages.TYPES, detections_topic, "--detections")
    camera, name = bag.topic(IMAGES, topic, "--topic"), bag.path.resolve().name
    survey = Survey(bag, camera, detector, target)
    detections = survey.labelled()
    maps = {source: bag.maps(source, map_topic) for source, map_topic in map_topics.items()}
    stamps = [stamp for stamp in detections if all(stamp in recorded for recorded in maps.values())]
    if not stamps:
        raise DataError(f"{bag.path}: no frame has the stamp of a detections message and of every map")
    wanted = {stamps[index] for index in np.linspace(0, len(stamps) - 1, min(most, len(stamps)), dtype=int)}
    labels = {
        stamp: partial(as_labels, detections[stamp], min_score, f"{bag.path}, {detector}") for stamp in wanted
    }
    census = Census()
    for stamp in wanted:
        census.add(
            "bag",
            f"{bag.path} ({camera}, {detector})",
            labels[stamp](),
            partial(survey.sizes.__getitem__, stamp),
        )
    census.check(TOLERATED)

    def examples() -> Iterator[Example]:
        left = set(wanted)
        for frame, stamp, _ in bag.frames(camera, only=left):
            left.remove(stamp)
            recorded = {source: by_stamp[stamp].copy for source, by_stamp in maps.items()}
            yield Example(
                f"{name} at {stamp / 1e9:.3f} s", name, upright(frame), labels[stamp], maps=recorded
            )

    classes: dict[object, str] = {s.label: s.label for shapes in detections.values() for s in shapes}
    return Dataset(name, classes, Replay(examples), len(wanted), tuple(maps), taught=True, census=census)
