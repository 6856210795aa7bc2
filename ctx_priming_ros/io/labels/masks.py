"""PNG masks: two-tone, in a folder for each class or for the one target, or with named values."""

import io
import re
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.core.frame import check_size
from ctx_priming_ros.core.grid import size_of
from ctx_priming_ros.io.dataset import blaming
from ctx_priming_ros.io.labels.findings import ORPHANS, Entry, Findings
from ctx_priming_ros.io.labels.folder import LABEL_FOLDER, Folder, split_named_in
from ctx_priming_ros.io.labels.names import NameFinder, Names
from ctx_priming_ros.io.labels.text import read_bytes
from ctx_priming_ros.io.shapes import EVERY_CLASS, Labels, Shape

VOID = 255  # in a mask of class indices


def _values(path: Path, colours: bool) -> np.ndarray:
    """Each pixel's index or level, or its colour as 0xRRGGBB."""
    # From memory, where a damaged chunk's length cannot make PIL allocate gigabytes.
    with blaming(path), Image.open(io.BytesIO(read_bytes(path))) as image:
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


def _named_labels(path: Path, names: Names) -> Labels:
    if not names.of_colours and len(names.by_id) == 1:  # one name, so it is that of whatever is painted
        return _two_tone_labels({next(iter(names.by_id.values())): path}, defaultdict(set))
    values = _values(path, names.of_colours)
    present = np.unique(values).tolist()
    unnamed = [value for value in present if value and value not in names.by_id]  # black is background
    if not names.of_colours and (unknown := [v for v in present if v not in names.by_id and v != VOID]):
        raise DataError(f"{path}: value {unknown[0]} has no name in {names.file}, whose first is value 0")
    shapes = [
        Shape(names.by_id[value], mask=partial(np.equal, values, value), many=True)
        for value in present
        if value in names.by_id
    ]
    if unnamed:
        shapes.append(Shape(EVERY_CLASS, mask=partial(np.isin, values, unnamed), ignore=True, many=True))
    return Labels(shapes, size_of(values), origin=str(path))


def _of_classes(folder: Folder, files: list[Path], found: Findings) -> list[Path]:
    """Without the masks in which VOC and CVAT give each object, and not each class, a colour."""
    of_objects = {
        p for p in files if any(part.lower().startswith("segmentationobject") for part in folder.parts(p))
    }
    if len(of_objects) == len(files):
        raise DataError(
            f"{files[0]}: its colours number the objects, and name no class; pass SegmentationClass"
        )
    for path in sorted(of_objects):
        found.remark("masks number the objects, and are left out for the class masks", path)
    return [path for path in files if path not in of_objects]


def _class_of(path: Path, photo: Path) -> str:
    """For masks/valve/1.png, valve; "" if the folder names no class."""
    parent = path.parent.name
    plain = parent in photo.parts or LABEL_FOLDER.fullmatch(parent.lower()) or split_named_in([parent])
    return "" if plain else parent


def read(folder: Folder, files: list[Path], finder: NameFinder, nameless: str) -> Findings:
    """Masks that name no class show `nameless`, or are left out if that is empty."""
    found = Findings("mask")
    by_photo: dict[Path, dict[str, Path]] = defaultdict(dict)
    for path in _of_classes(folder, files, found):
        photo = folder.photo_for(path) or folder.photo_for(path, stem=re.sub(r"(?i)_mask$", "", path.stem))
        if not photo:
            found.remark(ORPHANS, path)
        elif (other := by_photo[photo].setdefault(_class_of(path, photo), path)) != path:
            raise DataError(f"{photo} has two masks, {other} and {path}; pass the folder of one")
    levels: dict[str, set[int]] = defaultdict(set)
    for photo, masks in by_photo.items():
        first = next(iter(masks.values()))
        if list(masks) == [""] and (names := finder.of(first, photo)).by_id:
            found.label(photo, Entry(str(first), partial(_named_labels, first, names)))
            found.name(names.by_id, names.file)
        elif masks := {label or nameless: path for label, path in masks.items() if label or nameless}:
            found.label(photo, Entry(str(first), partial(_two_tone_labels, masks, levels)))
            found.name({label: label for label in masks})
    return found
