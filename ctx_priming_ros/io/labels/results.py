"""A detector's results: as labels where there are none, or beside the labels to fit the fusion."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath

from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.io.dataset import Dataset, Example, blaming
from ctx_priming_ros.io.labels.coco import box_outlines
from ctx_priming_ros.io.labels.text import read_json
from ctx_priming_ros.io.media import folded
from ctx_priming_ros.io.shapes import Labels, Shape

log = logging.getLogger(__name__)


def as_labels(detections: Sequence[Shape], min_score: float, origin: str) -> Labels:
    """Sure detections are positives. Doubtful ones are neither positive nor negative."""
    return Labels([replace(shape, ignore=shape.score < min_score) for shape in detections], origin=origin)


def _plain(identifier: object) -> object:
    """A table library writes the id 7 as 7.0."""
    return int(identifier) if isinstance(identifier, float) and identifier.is_integer() else identifier


def _key(identifier: object) -> str:
    text = folded(PureWindowsPath(str(_plain(identifier))).as_posix())
    return text.lstrip("0") if text.isdecimal() else text


def _index(examples: list[Example]) -> dict[str, list[Example]]:
    """Photos by every id that results may use: COCO's id, else the path, name or stem."""
    by_name, by_id = defaultdict(list), defaultdict(list)
    for example in examples:
        path = PurePosixPath(example.name)
        for key in {_key(form) for form in (path, path.name, path.stem)}:
            by_name[key].append(example)
        if example.coco_id is not None:
            by_id[_key(example.coco_id)].append(example)
    return {**by_name, **by_id}


def _check_ids(ids: set[str], dataset: Dataset, path: Path) -> None:
    """Refuse ids that could mean two classes."""
    known, advice = {str(key) for key in dataset.classes}, "give each result a `category_name`"
    if twice := ids & {str(key[1]) for key in dataset.classes if isinstance(key, tuple)}:
        raise DataError(f"{path}: the labels use the id {min(twice)} for several classes; {advice}")
    from_one = {str(index + 1) for index in range(len(known))}
    if "0" in known and ids - known and ids <= from_one:  # as Ultralytics writes them
        raise DataError(f"{path}: its classes seem to count from 1, and the labels' from 0; {advice}")
    if known and ids - known:
        log.warning("%s: the labels name no class %s", path, ", ".join(sorted(ids - known)[:10]))


def attach(dataset: Dataset, path: Path, targets: Sequence[str], min_score: float, split: str) -> Dataset:
    """Add a COCO results file. Where splits share an id, it means the photo of `split`."""
    entries, examples = read_json(path), list(dataset.examples)
    if not isinstance(entries, list) or not entries:
        raise DataError(f"{path}: expected COCO results, a list of image_id, category_id, bbox and score")
    index, found = _index(examples), defaultdict(list)
    with blaming(path):
        ids = {str(_plain(entry.get("category_id"))) for entry in entries}
    names = {str(key): name for key, name in dataset.classes.items()}
    if len(ids) == len(targets) == 1 and all(example.coco_id is None for example in examples):
        names = dict.fromkeys(ids, targets[0])  # a one-class detector numbers its class as it likes
    elif not all("category_name" in entry for entry in entries):
        _check_ids(ids, dataset, path)
    for number, entry in enumerate(entries, 1):
        with blaming(f"{path}, result {number}"):
            identifier = entry.get("file_name") or entry["image_id"]
            photos = index.get(_key(identifier)) or index.get(_key(PureWindowsPath(str(identifier)).name), [])
            photos = [photo for photo in photos if len(photos) == 1 or photo.split == split]
            if len(photos) != 1:
                raise ValueError(f"{identifier!r} is not the id, path or name of exactly one photo")
            label = entry.get("category_name") or names.get(key := str(_plain(entry["category_id"])), key)
            found[photos[0].name].append(Shape(str(label), box_outlines(entry), score=float(entry["score"])))

    if any(example.labels for example in examples):
        return replace(dataset, examples=[replace(e, detections=found[e.name]) for e in examples])
    if silent := [example.name for example in examples if example.name not in found]:
        log.info(
            "%s lists nothing for %d photos, such as %s; they are negatives", path, len(silent), silent[0]
        )
    classes: dict[object, str] = {shape.label: shape.label for shapes in found.values() for shape in shapes}
    examples = [
        replace(e, labels=partial(as_labels, found[e.name], min_score, str(path)), form="COCO results")
        for e in examples
    ]
    return replace(dataset, classes=classes, examples=examples, taught=True)
