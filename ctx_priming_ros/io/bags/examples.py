"""A bag's frames, labelled by the detections that carry their stamps."""

import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ctx_priming_ros.adapters import messages
from ctx_priming_ros.adapters.messages.pixels import SizeWatch, to_image
from ctx_priming_ros.core.errors import DataError, FrameError
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.io import streams
from ctx_priming_ros.io.bags.bag import IMAGES, Bag, Message
from ctx_priming_ros.io.bags.camera import CameraDecoder
from ctx_priming_ros.io.census import Census
from ctx_priming_ros.io.dataset import DataOptions, Dataset, Example, Replay, upright
from ctx_priming_ros.io.labels.results import as_labels
from ctx_priming_ros.io.shapes import FARTHEST, Shape, rectangle

TOLERATED = 0.1  # a detector's boxes lie on its frame, so more than this share off it means another frame


class Survey:
    """The first pass over a bag: which frames there are, and what the detector said of them."""

    def __init__(self, bag: Bag, camera: str, detector: str) -> None:
        self._bag, self._camera, self._detector = bag, camera, detector
        self.sizes: dict[int, Size] = {}
        self._contents: dict[int, set[int]] = defaultdict(set)  # checksums of the frames with each stamp
        self._found: dict[str, dict[int, list[Detections]]] = defaultdict(dict)  # by frame_id and stamp
        self._frame_ids: set[str] = set()
        self._decoder, self._broken = CameraDecoder(camera), ""
        for message in bag.messages([camera, detector]):
            (self._on_frame if message.topic == camera else self._on_detections)(message)
        self._note(self._decoder.flush())
        if not self.sizes:
            cause = self._broken or f"it has no keyframe; {streams.KEYFRAME_CURE}"
            raise DataError(f"{bag.path}: no frame on {camera} can be read: {cause}")

    def _note(self, decoded: list[tuple[Frame, Any]]) -> None:
        self.sizes |= {streams.nanoseconds_of(fields): frame.size for frame, fields in decoded}

    def _on_frame(self, message: Message) -> None:
        try:
            self._note(self._decoder.decode(message.fields))
        except FrameError as error:
            self._broken = self._broken or str(error)
            self._bag.warn(f"some frames are broken, the first because {self._broken}")
        self._contents[message.stamp].add(zlib.crc32(message.fields.data))
        self._frame_ids.add(streams.header_of(message.fields)[1])

    def _on_detections(self, message: Message) -> None:
        by_stamp = self._found[message.fields.header.frame_id]
        by_stamp.setdefault(message.stamp, []).append(messages.read(message.fields))

    def _of_this_camera(self) -> list[dict[int, list[Detections]]]:
        """One topic may carry the detections of several cameras, which share their stamps."""
        named = sorted(filter(None, self._found))
        ours = [name for name in self._found if not name or name in self._frame_ids]
        others = [name for name in named if name not in ours]
        if len(others) == len(named) > 1:
            raise DataError(
                f"{self._bag.path}: {self._detector} speaks of the frames {', '.join(named)}, "
                f"and {self._camera} is none of them"
            )
        if len(others) == len(named) == 1:
            if any(self._frame_ids):
                self._bag.warn(f"{self._detector} is in the frame {named[0]}, and {self._camera} is not")
            return list(self._found.values())
        if others:
            self._bag.warn(f"the detections in other cameras' frames are left out: {', '.join(others)}")
        return [self._found[name] for name in ours]

    def answers(self) -> dict[int, list[Detections]]:
        """The detector's messages for each stamp that names one frame."""
        joined: dict[int, list[Detections]] = defaultdict(list)
        for by_stamp in self._of_this_camera():
            for stamp, parts in by_stamp.items():
                joined[stamp] += parts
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


def _shapes(found: Detections, nameless: str) -> list[Shape]:
    """Each object by its outline, its rotated box or its box, if that is finite."""
    shapes = []
    for row, (box, score, label) in enumerate(
        zip(found.boxes_xyxy, found.scores, found.classes, strict=True)
    ):
        finer = [column[row] for column in (found.outlines, found.corners) if column is not None]
        outline = next(
            (points for points in finer if points is not None and len(points) > 2), rectangle(*box)[0]
        )
        if np.abs(outline).max() < FARTHEST and np.isfinite(score):
            shapes.append(Shape(str(label) or nameless, [outline], score=float(score)))
    return shapes


def read(bag: Bag, target: str, options: DataOptions) -> Dataset:
    """Up to `max_frames` frames, evenly spread. Detections that name no class are of `target`."""
    detector = bag.topic(messages.TYPES, options.detections, "--detections")
    camera, name = bag.topic(IMAGES, options.topic, "--topic"), bag.path.resolve().name
    survey, origin = Survey(bag, camera, detector), f"{bag.path}, {detector}"
    answers = survey.answers()
    maps = {source: bag.maps(source, topic) for source, topic in options.maps.items()}
    stamps = [stamp for stamp in answers if all(stamp in recorded for recorded in maps.values())]
    if not stamps:
        raise DataError(f"{bag.path}: no frame has the stamp of a detections message and of every map")
    labels, census, watch = {}, Census(), SizeWatch()
    for index in np.linspace(0, len(stamps) - 1, min(options.max_frames, len(stamps)), dtype=int):
        found, size = Detections.joined(answers[stamps[index]]), survey.sizes[stamps[index]]
        if options.detector_size:
            found = to_image(found, size, options.detector_size, options.detector_fit)
        watch.note(found.boxes_xyxy, size)
        shapes = _shapes(found, target)
        if len(shapes) < len(found):
            bag.warn(f"some detections on {detector} are not finite numbers, and are left out")
        labels[stamps[index]] = replace(as_labels(shapes, options.min_score, origin), size=size)
        census.add("bag", f"{bag.path} ({camera}, {detector})", labels[stamps[index]])
    if not options.detector_size and (sign := watch.sign(declared=False)):
        raise DataError(
            f"{origin}: {sign}. If they are this camera's, state the pixels in which the detector answers "
            "with --detector-size and --detector-fit"
        )
    census.check(TOLERATED)

    def examples() -> Iterator[Example]:
        left = set(labels)
        for frame, stamp, _, _ in bag.frames(camera, only=left):
            left.remove(stamp)
            recorded = {source: by_stamp[stamp].copy for source, by_stamp in maps.items()}
            title = f"{name} at {stamp / 1e9:.3f} s"
            yield Example(title, name, upright(frame), partial(replace, labels[stamp]), maps=recorded)

    classes: dict[object, str] = {s.label: s.label for each in labels.values() for s in each.shapes}
    return Dataset(name, classes, Replay(examples), len(labels), tuple(maps), taught=True, census=census)
