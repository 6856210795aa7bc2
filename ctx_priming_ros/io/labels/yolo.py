"""YOLO: a text file for each photo, with boxes or polygons as shares of the image."""

import os
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import yaml

from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.io.dataset import Dataset, Labels, Shape, blaming, rectangle
from ctx_priming_ros.io.labels.folder import Folder, read_bytes, read_lines, split_named_in
from ctx_priming_ros.io.media import files_under

NAME_FILES = ("classes.txt", "obj.names", "classes.names", "labels.txt", "_darknet.labels")
FARTHEST = 3  # a coordinate beyond this is in pixels, not merely over the edge


def read_config(path: Path) -> dict[str, Any]:
    """A data.yaml, with every value as text, so that a class called `no` or `007` keeps its name."""
    try:
        config = yaml.load(read_bytes(path), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise DataError(f"{path}: {error}") from error
    return config if isinstance(config, dict) else {}


def class_names(folder: Folder, config_file: Path | None) -> dict[object, str]:
    if config_file:
        with blaming(config_file):
            names = read_config(config_file)["names"]
            pairs = list(names.items() if isinstance(names, dict) else enumerate(names))
            if isinstance(names, str) or not all(isinstance(name, str) for _, name in pairs):
                raise ValueError("`names` must be a list of names, or a map from id to name")
            return {int(index): name.strip() for index, name in pairs}
    if listing := folder.named(*NAME_FILES):
        lines = "\n".join(read_lines(listing)).strip().split("\n")
        if "" in lines:
            raise DataError(
                f"{listing}, line {lines.index('') + 1}: empty, so the later classes' ids are unclear"
            )
        return dict(enumerate(lines))
    return {}


def _locate(written: str, bases: list[Path]) -> Path | None:
    """A path from another machine, found by the longest ending of it that exists here."""
    parts = [part for part in PureWindowsPath(written).parts if part.strip("\\/")]
    endings = [Path(written), *(Path(*parts[start:]) for start in range(len(parts)))]
    found = (Path(os.path.normpath(base / ending)) for ending in endings for base in bases)
    return next((path for path in found if path.exists()), None)


def listed_splits(config_file: Path) -> dict[Path, str]:
    """The split of every file that data.yaml's `train`, `val` and `test` entries lead to."""
    splits: dict[Path, str] = {}
    with blaming(config_file):
        config = read_config(config_file)
        bases = [config_file.parent, config_file.parent / config.get("path", "").replace("\\", "/")]
        for split in ("train", "val", "test"):
            entries = config.get(split) or []
            for entry in [entries] if isinstance(entries, str) else entries:
                if path := _locate(entry, bases):
                    listed = (
                        files_under(path)
                        if path.is_dir()
                        else [_locate(line, bases) for line in read_lines(path)]
                    )
                    splits = dict.fromkeys(filter(None, listed), split) | splits
    return splits


def files_elsewhere(splits: dict[Path, str], root: Path) -> list[Path]:
    """Listed photos outside the folder, with the labels that YOLO would look for."""
    photos = [path for path in splits if not path.is_relative_to(root)]
    labels = [Path("/labels/".join(str(p).rsplit("/images/", 1))).with_suffix(".txt") for p in photos]
    return photos + [path for path in labels if path.exists()]


def _shape(line: str, names: dict[object, str], keypoints: bool) -> Shape:
    fields = line.split()
    # Commas are decimal marks where spaces already part the numbers, and separators otherwise.
    decimal = len(fields) >= 5 and not any(field.endswith(",") for field in fields)
    fields = line.replace(",", "." if decimal else " ").split()
    index, *numbers = map(float, fields[:5] if keypoints else fields)
    if len(numbers) < 4:
        raise ValueError(f"expected a class and at least 4 numbers, got {len(numbers)}")
    if not index.is_integer() or index < 0 or (names and index not in names):
        raise ValueError(f"class {index:g} is not among the ids {', '.join(map(str, names))}")
    points = np.reshape(numbers[: len(numbers) // 2 * 2], (-1, 2))  # an odd last number is a score
    if np.abs(points).max() > FARTHEST:
        raise ValueError("coordinates must be shares of the image, from 0 to 1, not pixels")
    outlines = (
        rectangle(*(points[0] - points[1] / 2), *(points[0] + points[1] / 2))
        if len(points) == 2
        else [points]
    )
    return Shape(names.get(int(index), str(int(index))), outlines)


def _read(path: Path, names: dict[object, str], keypoints: bool) -> Labels:
    shapes = []
    for number, line in enumerate(read_lines(path), 1):
        if content := line.partition("#")[0].strip():
            with blaming(f"{path}, line {number}"):
                shapes.append(_shape(content, names, keypoints))
    return Labels(shapes, relative=True, origin=str(path))


def label_files(folder: Folder) -> list[Path]:
    return [p for p in folder.with_suffix(".txt") if p.name.lower() not in NAME_FILES and folder.photo_for(p)]


def read(folder: Folder, config_file: Path | None, splits: dict[Path, str]) -> Dataset:
    names = class_names(folder, config_file)
    keypoints = bool(config_file and "kpt_shape" in read_config(config_file))
    used: set[str] = set()
    for path in label_files(folder):
        photo = folder.photo_for(path)
        assert photo
        if len({split_named_in(folder.parts(p)[:-1]) for p in (path, photo)} - {""}) == 2:
            continue  # its own photo is gone, and this one of another split only shares the name
        used |= {shape.label for shape in _read(path, names, keypoints).shapes}
        folder.label(photo, str(path), partial(_read, path, names, keypoints))
    examples = folder.examples(splits)
    return Dataset(
        folder.root.name, names or {int(i): i for i in sorted(used, key=int)}, examples, len(examples)
    )
