"""Opens whatever the user points at: labelled folders, bags, videos and photos."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path

import cv2
import numpy as np

from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.io import bags, labels
from ctx_priming_ros.io.dataset import Dataset, Example, blaming
from ctx_priming_ros.io.labels import results
from ctx_priming_ros.io.media import files_under, folded, is_photo, media_under, read_photo, read_video

log = logging.getLogger(__name__)
FOLDER_RATE = 30.0  # photos carry no times


@dataclass(frozen=True)
class DataOptions:
    topic: str | None = None
    detections: str | None = None  # a COCO results file, or a bag's topic
    maps: Mapping[str, str] = field(default_factory=dict)  # a likelihood's name to a folder or topic
    min_score: float = 0.5
    max_frames: int = 2000


@dataclass(frozen=True, eq=False)
class Shot:
    frame: Frame
    time: float  # seconds since the input's first frame
    title: str  # its photo, video or bag, as a relative path without a suffix
    source: str  # the same, told from any other on this machine
    number: int | None = None  # its place in a video or bag
    in_bag: tuple[bags.Bag, int] | None = None  # with its stamp

    def numbered(self, title: str) -> str:
        return title if self.number is None else f"{title}_{self.number:06d}"

    @property
    def name(self) -> str:
        return self.numbered(self.title)


def _read_map(path: Path) -> np.ndarray:
    with blaming(path):
        if path.suffix.lower() == ".npy":
            return np.asarray(np.load(path))
        values = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH)
        if values is None:
            raise ValueError("cannot be read as a map")
        return np.asarray(values)


class MapFinder:
    """The user's own likelihoods: files named like the photos, or a bag's topics."""

    def __init__(self, places: Mapping[str, str]) -> None:
        self._places = places
        self._files: dict[str, dict[str, Path]] = {}
        self._recorded: dict[tuple[bags.Bag, str], dict[int, np.ndarray]] = {}

    def readers(self, stem: str) -> dict[str, Callable[[], np.ndarray]]:
        return {name: partial(_read_map, self._file(name, stem)) for name in self._places}

    def _file(self, name: str, stem: str) -> Path:
        if not self._places[name]:
            raise DataError(f"say where the maps are: --maps {name}=FOLDER")
        folder, parts = Path(self._places[name]), folded(stem).split("/")
        if name not in self._files:
            files = [path for path in files_under(folder) if is_photo(path) or path.suffix.lower() == ".npy"]
            self._files[name] = {folded(p.relative_to(folder).with_suffix("").as_posix()): p for p in files}
        for start in range(len(parts)):
            if path := self._files[name].get("/".join(parts[start:])):
                return path
        raise DataError(f"{folder} has no {name} map for {stem}")

    def of(self, shot: Shot) -> dict[str, np.ndarray] | None:
        """The frame's maps; None for a bag's frame that the user's node skipped."""
        if not shot.in_bag:
            return {name: read() for name, read in self.readers(shot.name).items()}
        (bag, stamp), maps = shot.in_bag, {}
        for name, topic in self._places.items():
            if (bag, name) not in self._recorded:
                self._recorded[bag, name] = bag.maps(name, topic)
            if stamp not in self._recorded[bag, name]:
                return None
            maps[name] = self._recorded[bag, name][stamp]
        return maps


def _open_one(path: Path, targets: Sequence[str], options: DataOptions, training: bool) -> Dataset:
    if bags.is_bag(path):
        return bags.read(
            path,
            targets[-1],
            options.topic,
            options.detections,
            options.maps,
            options.min_score,
            options.max_frames,
        )
    dataset = labels.read(path, targets[-1])
    if options.detections:
        split = "train" if training else "test"
        dataset = results.attach(dataset, Path(options.detections), targets, options.min_score, split)
    examples = [example for example in dataset.examples if example.labels]
    if not examples:
        raise DataError(
            f"{path}: found no YOLO, COCO, VOC, LabelMe or mask labels for its {dataset.count} photos. "
            "To learn from a detector instead, pass --detections"
        )
    if len(examples) < dataset.count:
        log.info(
            "%d photos have no labels and are left out; an empty label file marks a negative",
            dataset.count - len(examples),
        )
    splits = {example.split for example in examples}
    if training and splits & {"train", ""}:
        examples = [example for example in examples if example.split in ("train", "")]
    elif "test" in splits and len(splits) > 1:
        examples = [example for example in examples if example.split != ("test" if training else "val")]
    finder = MapFinder(options.maps)
    examples = [replace(e, maps=finder.readers(e.name.rpartition(".")[0])) for e in examples]
    return replace(dataset, examples=examples, count=len(examples), map_names=tuple(options.maps))


def open_data(paths: Sequence[Path], targets: Sequence[str], options: DataOptions, training: bool) -> Dataset:
    """The labelled examples of these folders, files and bags. Training never gets a test split."""
    sets = [_open_one(path, targets, options, training) for path in paths]
    if len(sets) == 1:
        return sets[0]

    def apart(number: int, dataset: Dataset) -> Iterator[Example]:
        return (replace(e, group=f"{number}/{e.group}") for e in dataset.examples)

    return Dataset(
        ", ".join(dataset.name for dataset in sets),
        {label: label for dataset in sets for label in dataset.classes.values()},
        chain.from_iterable(apart(*numbered) for numbered in enumerate(sets)),
        sum(dataset.count for dataset in sets),
        sets[0].map_names,
        any(dataset.taught for dataset in sets),
    )


def _shots(path: Path, title: str, topic: str | None) -> Iterator[Shot]:
    """The frames of one photo, video or bag."""
    source = str(path.resolve())
    if bags.is_bag(path):
        bag, first = bags.Bag(path), None
        for number, (stamp, frame) in enumerate(bag.frames(topic)):
            first = stamp if first is None else first
            yield Shot(frame, (stamp - first) / 1e9, title, f"{source} {topic}", number, (bag, stamp))
    elif is_photo(path):
        yield Shot(Frame.of(read_photo(path)[0]), 0.0, title, source)
    else:
        for number, (image, rate) in enumerate(read_video(path)):
            yield Shot(Frame.of(image), number / rate, title, source, number)


def _parts(path: Path) -> dict[Path, str]:
    """The photos, videos and bags that an input stands for, with their titles."""
    if not path.exists():
        raise DataError(f"{path} does not exist")
    if not path.is_dir() or bags.is_bag(path):
        return {path: Path(os.path.normpath(path.absolute())).stem}
    return {file: file.relative_to(path).with_suffix("").as_posix() for file in media_under(path)}


def frames(
    path: Path,
    topic: str | None = None,
    skip: Callable[[Path], bool] | None = None,
    rate: float = FOLDER_RATE,
) -> Iterator[Shot | DataError]:
    """Each frame of a photo, folder, video or bag. A bad file gives its error, and the rest go on.

    The files of a folder follow one another at `rate`, but for those that `skip` is true of.
    """
    try:
        parts = _parts(path)
    except DataError as error:
        yield error
        return
    start = 0.0
    for part, title in parts.items():
        if skip and part != path and skip(part):
            continue
        time = start
        try:
            for shot in _shots(part, title, topic):
                time = start + shot.time
                yield replace(shot, time=time)
        except DataError as error:
            yield error
        start = time + 1 / rate
