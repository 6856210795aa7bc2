"""Opens whatever the user points at: labelled folders, bags, videos and photos."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.core.names import is_among
from ctx_priming_ros.io import bags, labels
from ctx_priming_ros.io.bags.bag import IMAGES
from ctx_priming_ros.io.bags.examples import read as read_bag
from ctx_priming_ros.io.census import Census, Count
from ctx_priming_ros.io.dataset import Dataset, Example, Replay, blaming
from ctx_priming_ros.io.labels import results
from ctx_priming_ros.io.media import (
    files_under,
    folded,
    is_photo,
    is_result,
    media_under,
    read_photo,
    read_video,
)

log = logging.getLogger(__name__)
FOLDER_RATE = 30.0  # photos carry no times
TOLERATED = 0.5  # the share of a label file's objects that may be lost, with a warning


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


def _in_use(examples: list[Example], training: bool) -> list[Example]:
    """Training gets the training split, and never a test split unless there is nothing else."""
    splits = {example.split for example in examples}
    unused: set[str] = set()
    if training and splits & {"train", ""}:
        unused = {"val", "test"}
    elif "test" in splits and len(splits) > 1:
        unused = {"test" if training else "val"}
    for split in sorted(unused & splits):
        names = [example.name for example in examples if example.split == split]
        log.info("%d photos of the %s split are left out, such as %s", len(names), split, names[0])
    return [example for example in examples if example.split not in unused]


def _open_photos(path: Path, targets: Sequence[str], options: DataOptions, training: bool) -> Dataset:
    dataset = labels.read(path, targets[-1], training, look_around=not options.detections)
    if options.detections:
        split = "train" if training else "test"
        dataset = results.attach(dataset, Path(options.detections), targets, options.min_score, split)
    if not (examples := [example for example in dataset.examples if example.labels]):
        raise DataError(
            f"{path}: found no {labels.FORMATS} labels for its {dataset.count} photos. "
            "To learn from a detector instead, pass --detections"
        )
    if bare := [example.name for example in dataset.examples if not example.labels]:
        log.info(
            "%d photos have no labels and are left out, such as %s; an empty label file marks a negative",
            *(len(bare), bare[0]),
        )
    finder, census = MapFinder(options.maps), Census()
    examples = [
        replace(e, maps=finder.readers(e.name.rpartition(".")[0])) for e in _in_use(examples, training)
    ]
    for example in examples:
        assert example.labels and example.size
        census.add(example.form, example.folder, example.labels(), example.size)
    census.check(TOLERATED)
    return replace(
        dataset, examples=examples, count=len(examples), map_names=tuple(options.maps), census=census
    )


def _open(path: Path, targets: Sequence[str], options: DataOptions, training: bool) -> list[Dataset]:
    """A folder that holds bags stands for them, unless it also holds labelled photos."""
    if not path.exists():
        raise DataError(f"{path} does not exist")
    found = bags.find(path)
    if not found or (path not in found and _holds_labelled_photos(path, options)):
        if found:
            log.info("The bags beside the photos, such as %s, are not read; pass one to read it", min(found))
        return [_open_photos(path, targets, options, training)]
    choices = options.topic, options.detections, options.maps, options.min_score, options.max_frames
    return [read_bag(bags.Bag(bag, files), targets[-1], *choices) for bag, files in found.items()]


def _holds_labelled_photos(folder: Path, options: DataOptions) -> bool:
    files = files_under(folder)
    stems = {file.stem for file in files if is_photo(file) and not is_result(file)}
    described = any(
        file.suffix in (".json", ".xml") or (file.suffix == ".txt" and file.stem in stems) for file in files
    )
    return bool(stems) and (described or (options.detections or "").endswith(".json"))


def _joined(sets: list[Dataset]) -> Dataset:
    def examples() -> Iterator[Example]:
        for number, dataset in enumerate(sets):
            yield from (replace(e, group=f"{number}/{e.group}") for e in dataset.examples)

    census = Census()
    for dataset in sets:
        census.include(dataset.census or Census())
    return Dataset(
        ", ".join(dataset.name for dataset in sets),
        {label: label for dataset in sets for label in dataset.classes.values()},
        Replay(examples),
        sum(dataset.count for dataset in sets),
        sets[0].map_names,
        any(dataset.taught for dataset in sets),
        census,
    )


def _check_targets(whole: Dataset, sets: list[Dataset], targets: Sequence[str]) -> None:
    for target in targets:
        count = whole.census.of(target) if whole.census else Count()
        if count.ignored and not count.objects:
            marks = (
                "scores below --min-score" if whole.taught else "is marked `iscrowd`, `difficult` or `ignore`"
            )
            raise DataError(f"{whole.name}: each of its {count.ignored} labels of {target!r} {marks}")
        lacking = [dataset.name for dataset in sets if not is_among(target, dataset.classes.values())]
        if 0 < len(lacking) < len(sets):
            log.warning("No class is called %r in %s, so all there is negative", target, ", ".join(lacking))


def open_data(paths: Sequence[Path], targets: Sequence[str], options: DataOptions, training: bool) -> Dataset:
    """The labelled examples of these folders, files and bags. Training never gets a test split."""
    sets = [dataset for path in paths for dataset in _open(path, targets, options, training)]
    whole = sets[0] if len(sets) == 1 else _joined(sets)
    if training:
        _check_targets(whole, sets, targets)
    return whole


def _shots(path: Path, files: Sequence[Path], title: str, topic: str | None) -> Iterator[Shot]:
    """The frames of one photo, video or bag. Only a bag has `files`."""
    source = str(path.resolve())
    if files:
        bag = bags.Bag(path, files)
        topic = bag.topic(IMAGES, topic, "--topic")
        for number, (frame, stamp, seconds) in enumerate(bag.frames(topic)):
            yield Shot(frame, seconds, title, f"{source} {topic}", number, (bag, stamp))
    elif is_photo(path):
        yield Shot(Frame.of(read_photo(path)[0]), 0.0, title, source)
    else:
        for number, (image, rate) in enumerate(read_video(path)):
            yield Shot(Frame.of(image), number / rate, title, source, number)


def _parts(path: Path) -> dict[Path, list[Path]]:
    """The photos, videos and bags that an input stands for, the last with their storage files."""
    if not path.exists():
        raise DataError(f"{path} does not exist")
    found = bags.find(path)
    if path in found or not path.is_dir():
        return found or {path: []}
    try:
        return {file: [] for file in media_under(path)} | found
    except DataError:
        if found:
            return found
        raise


def _title(part: Path, path: Path) -> str:
    relative = part.relative_to(path) if part != path else Path(Path(os.path.normpath(path.absolute())).name)
    return (
        relative.as_posix()
        if part.is_dir()
        else relative.as_posix().removesuffix(".zstd").rpartition(".")[0] or relative.name
    )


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
    for part, files in parts.items():
        if skip and part != path and skip(part):
            continue
        time = start
        try:
            for shot in _shots(part, files, _title(part, path), topic):
                time = start + shot.time
                yield replace(shot, time=time)
        except DataError as error:
            yield error
        start = time + 1 / rate
