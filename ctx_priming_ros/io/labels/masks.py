"""PNG masks: two-tone, in a folder for each class or for the one target, or with named values."""

import re
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.core.frame import check_size
from ctx_priming_ros.core.grid import size_of
from ctx_priming_ros.io.dataset import EVERY_CLASS, Dataset, Labels, Shape, blaming
from ctx_priming_ros.io.labels import yolo
from ctx_priming_ros.io.labels.folder import MASK_FOLDER, Folder, read_lines, split_named_in

VOID = 255  # in a mask of class indices


def _values(path: Path, colours: bool) -> np.ndarray:
    """Each pixel's index or level, or its colour as 0xRRGGBB."""
    with blaming(path), Image.open(path) as image:
        check_size(*image.size)
        if not colours and image.mode in ("1", "L", "P", "I", "I;16"):
            return np.asarray(image, np.int32)
        red, green, blue, alpha = np.moveaxis(np.asarray(image.convert("RGBA"), np.int32), 2, 0)
    if not colours and alpha.min() == 0:  # painted on a transparent layer
        return np.asarray(alpha)
    if not colours and (red == green).all() and (red == blue).all():
        return np.asarray(red)
    return np.asarray(red << 16 | green << 8 | blue)


def _two_tone(path: Path, levels_seen: set[int]) -> np.ndarray:
    values = _values(path, colours=False)
    top = int(values.max())
    flat = values[1:-1, 1:-1]
    for neighbour in (values[:-2, 1:-1], values[2:, 1:-1], values[1:-1, :-2], values[1:-1, 2:]):
        flat = np.where(flat == neighbour, flat, 0)  # soft edges are not flat
    levels_seen |= set(np.unique(flat[flat > 0]).tolist())
    if len(levels_seen) > 1:
        raise DataError(
            f"{path}: the masks hold several classes; name them in classes.txt (one a line, from index 0) "
            "or in labelmap.txt (name:R,G,B)"
        )
    return np.asarray(values > top // 2)


def _two_tone_labels(files: dict[str, Path], levels: dict[str, set[int]]) -> Labels:
    masks = {label: _two_tone(path, levels[label]) for label, path in files.items()}
    shapes = [Shape(label, mask=mask.copy, many=True) for label, mask in masks.items()]
    return Labels(shapes, size_of(next(iter(masks.values()))), origin=str(next(iter(files.values()))))


def _named_labels(path: Path, names: dict[object, str], colours: bool) -> Labels:
    values = _values(path, colours)
    present = np.unique(values).tolist()
    if not colours and len(names) == 1:  # one name, so it is that of whatever is painted
        return _two_tone_labels({next(iter(names.values())): path}, defaultdict(set))
    if not colours and (unknown := [value for value in present if value not in names and value != VOID]):
        raise DataError(f"{path}: value {unknown[0]} has no name; line 1 of classes.txt names value 0")
    shapes = [
        Shape(
            names.get(value, EVERY_CLASS),
            mask=partial(np.equal, values, value),
            many=True,
        )
        for value in present
        if value in names or value  # unnamed black is background
    ]
    return Labels(shapes, size_of(values), origin=str(path))


def _colour_names(listing: Path) -> dict[object, str]:
    names: dict[object, str] = {}
    for number, line in enumerate(read_lines(listing), 1):
        if line and not line.startswith("#"):
            with blaming(f"{listing}, line {number}"):
                name, colour = line.split(":")[:2]
                names[int.from_bytes(bytes(map(int, colour.split(","))), "big")] = name.strip()
    return names


def read(folder: Folder, files: list[Path], config_file: Path | None, target: str) -> Dataset:
    colour_file = folder.named("labelmap.txt")
    names = _colour_names(colour_file) if colour_file else yolo.class_names(folder, config_file)
    by_photo: dict[Path | None, dict[str, Path]] = defaultdict(dict)
    for path in files:
        photo = folder.photo_for(path) or folder.photo_for(path, stem=re.sub(r"(?i)_mask$", "", path.stem))
        parent = path.parent.name
        names_class = photo and parent not in photo.parts and not MASK_FOLDER.fullmatch(parent.lower())
        by_photo[photo][parent if names_class and not split_named_in([parent]) else target] = path

    levels: dict[str, set[int]] = defaultdict(set)
    classes: dict[object, str] = {}
    for photo, masks in by_photo.items():
        first = next(iter(masks.values()))
        if names and list(masks) == [target]:
            folder.label(photo, str(first), partial(_named_labels, first, names, bool(colour_file)))
            classes |= names
        else:
            folder.label(photo, str(first), partial(_two_tone_labels, masks, levels))
            classes |= {label: label for label in masks if photo}
    examples = folder.examples()
    return Dataset(folder.root.name, classes, examples, len(examples))
