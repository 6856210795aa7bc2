"""The frames to measure on, at a steady rate and with any labels that they have."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.io import bags, inputs, labels, media
from ctx_priming_ros.io.dataset import Example
from ctx_priming_ros.io.labels import tracking
from ctx_priming_ros.io.shapes import Labels
from ctx_priming_ros.learning.truth import in_pixels

RATE = 10.0
log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Still:
    frame: Frame
    time: float
    name: str
    labelled: Detections | None = None  # with data["ignore"]


def _boxes(stated: Labels, frame: Frame, orientation: int = 1) -> Detections:
    shapes = [shape for shape in in_pixels(stated, frame.size, orientation) if shape.outlines]
    points = [np.concatenate(shape.outlines) for shape in shapes]
    boxes = [[*outline.min(0), *outline.max(0)] for outline in points]
    ignore = np.array([shape.ignore for shape in shapes], bool)
    found = Detections(
        boxes, np.ones(len(shapes)), [shape.label for shape in shapes], data={"ignore": ignore}
    )
    return found.cut_to((0, 0, *frame.size))


class Clip:
    """A video, a folder of frames or a bag. It can be played more than once."""

    def __init__(
        self, path: Path, topic: str | None = None, rate: float = RATE, label_file: Path | None = None
    ) -> None:
        self.path, self.topic, self.rate = path, topic, rate
        self.camera = ""  # the topic of a bag that has been played
        self.aliases: dict[str, str] = {}  # what a detector may call the labels' classes
        self.labels_from = label_file or tracking.found_for(path)
        self._sequence: tracking.SequenceLabels | None = None
        self._examples: list[Example] = []
        if self.labels_from and self.labels_from.suffix.lower() in tracking.SUFFIXES:
            self._sequence = tracking.SequenceLabels(self.labels_from)
            self.aliases = self._sequence.aliases
        elif label_file:
            if not path.is_dir() or not self._read_folder(label_file):
                raise DataError(f"{label_file} holds no labels for the frames of {path}")
        elif path.is_dir() and not bags.is_bag(path) and any(map(media.is_photo, media.files_under(path))):
            try:
                self._read_folder(path)
            except DataError as error:
                log.warning("Going on without labels: %s", error)

    def _read_folder(self, place: Path) -> bool:
        dataset = labels.read(place, "object")
        if any(example.labels for example in dataset.examples):
            self._examples = sorted(dataset.examples, key=lambda example: media.natural_order(example.name))
            self.aliases = {str(number): label for number, label in dataset.classes.items()}
            self.labels_from = place
        return bool(self._examples)

    def _labelled_photos(self) -> Iterator[Still]:
        for number, example in enumerate(self._examples):
            frame, orientation = example.read()
            stated = example.labels() if example.labels else None
            # A mask does not tell objects apart.
            boxed = stated and all(shape.outlines or shape.ignore for shape in stated.shapes)
            labelled = _boxes(stated, frame, orientation) if stated and boxed else None
            yield Still(frame, number / self.rate, example.name, labelled)

    def _frame_numbers(self) -> dict[str, int]:
        """Those in the names of a folder's photos, by their shots' source."""
        if not self._sequence or not self.path.is_dir():
            return {}
        photos = [f for f in media.files_under(self.path) if media.is_photo(f) and not media.is_result(f)]
        return {str(photo.resolve()): n for photo, n in self._sequence.numbers_of(photos).items()}

    def _shots(self) -> Iterator[Still]:
        period, due, last, failure = 1 / self.rate, 0.0, None, None
        numbers, sequence = self._frame_numbers(), self._sequence
        for place, shot in enumerate(inputs.frames(self.path, self.topic, media.is_result, self.rate)):
            if isinstance(shot, DataError):
                failure = shot
                continue
            if last is None or shot.time < last or shot.time > due + period:
                due = shot.time
            if shot.time > due - period / 4:
                due, last = due + period, shot.time
                stated = sequence.of(numbers.get(shot.source, sequence.first + place)) if sequence else None
                self.camera = shot.in_bag.topic if shot.in_bag else ""
                yield Still(shot.frame, shot.time, shot.name, _boxes(stated, shot.frame) if stated else None)
        if last is None:
            raise failure or DataError(f"{self.path} holds no frames")
        if failure:
            log.warning("Not all of the input was read: %s", failure)

    def __iter__(self) -> Iterator[Still]:
        return self._labelled_photos() if self._examples else self._shots()


def in_step(clips: Mapping[str, Clip]) -> Iterator[dict[str, Still]]:
    """The cameras' frames that fall into one period, each camera from its own start, until one ends."""
    players = {name: iter(clip) for name, clip in clips.items()}
    period, waiting = 1 / max(clip.rate for clip in clips.values()), dict[str, Still]()
    while True:
        for name, player in players.items():
            if not (still := waiting.get(name) or next(player, None)):
                return
            waiting[name] = still
        due = min(still.time for still in waiting.values()) + 0.75 * period
        yield {name: waiting.pop(name) for name in players if waiting[name].time < due}
