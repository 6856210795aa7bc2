"""The labelled examples of folders, label files and bags."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.core.names import is_among
from ctx_priming_ros.io import bags, labels
from ctx_priming_ros.io.bags.examples import read as read_bag
from ctx_priming_ros.io.census import Census, Count
from ctx_priming_ros.io.dataset import DataOptions, Dataset, Example, Replay
from ctx_priming_ros.io.inputs.maps import MapFinder
from ctx_priming_ros.io.labels import results
from ctx_priming_ros.io.media import (
    files_under,
    is_photo,
    is_result,
)

log = logging.getLogger(__name__)
TOLERATED = 0.5  # the share of a label file's objects that may be lost, with a warning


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
    if options.detector_size:
        raise DataError(f"--detector-size is for a bag's detections, and {path} is no bag")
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
        assert example.labels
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
    return [read_bag(bags.Bag(bag, files), targets[-1], options) for bag, files in found.items()]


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
    if training or len(targets) == 1:
        _check_targets(whole, sets, targets)
    return whole
