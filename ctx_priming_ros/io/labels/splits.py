"""Lists that say which photos are for training, validation and testing."""

import logging
import os
import re
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.io.dataset import blaming
from ctx_priming_ros.io.labels.folder import SPLIT, Folder, split_named_in
from ctx_priming_ros.io.labels.text import read_lines, read_yaml
from ctx_priming_ros.io.media import files_under, is_photo

log = logging.getLogger(__name__)


def _endings(written: str, bases: list[Path]) -> Iterator[Path]:
    """The path, and then those endings of it that may be the same place on this machine."""
    reference = PureWindowsPath(written)
    parts = [part for part in reference.parts if part.strip("\\/")]
    yield Path(written)
    for start in range(len(parts)):
        gone, rest = parts[:start], parts[start:]
        last = gone[-1] if gone else ""
        if re.fullmatch(SPLIT, last.lower()) and not split_named_in(rest) and last != bases[0].name:
            return  # what is left would stand for every split
        moved = reference.anchor or {*gone} <= {"..", "data"} or last == bases[0].name
        if moved or len(rest) > 1 or split_named_in(rest):
            yield Path(*rest)


def _locate(written: str, bases: list[Path]) -> Path | None:
    found = (Path(os.path.normpath(base / ending)) for ending in _endings(written, bases) for base in bases)
    return next((path for path in found if os.path.exists(path)), None)  # noqa: PTH110 - never raises


def _listed(written: str, bases: list[Path]) -> tuple[list[Path], list[str]]:
    """The photos that a folder, a photo or a list of photos stands for, and the paths that are missing."""
    if not (path := _locate(written, bases)):
        return [], [written]
    if path.is_dir():
        return [file for file in files_under(path) if is_photo(file)], []
    if is_photo(path):
        return [path], []
    found = {line: _locate(line, [*bases, path.parent]) for line in read_lines(path) if line}
    return [p for p in found.values() if p], [line for line, p in found.items() if not p]


def in_config(config_file: Path, training: bool) -> dict[Path, str]:
    """The split of every photo that a data.yaml leads to. Training stops if its own are missing."""
    splits: dict[Path, str] = {}
    with blaming(config_file):
        config = read_yaml(config_file)
        bases = [config_file.parent, config_file.parent / config.get("path", "").replace("\\", "/")]
        keys = [(match[1], key) for key in config if (match := re.fullmatch(SPLIT, key.lower()))]
        for split, key in sorted(keys, key=lambda pair: ("train", "val", "test").index(pair[0])):
            entries = config[key] if config[key] not in ("", "null", "~") else []
            for entry in [entries] if isinstance(entries, str) else entries:
                photos, missing = _listed(entry, bases)
                splits |= {photo: split for photo in photos if photo not in splits}
                problem = f"{missing[0]} does not exist" if missing else f"{entry} holds no photos"
                if not photos and training and split == "train":
                    raise DataError(f"{config_file}: under `{key}`, {problem}")
                if missing or not photos:
                    more = f", nor do {len(missing) - 1} more" if len(missing) > 1 else ""
                    log.warning("%s: under `%s`, %s%s", config_file, key, problem, more)
    return splits


def in_image_sets(folder: Folder) -> dict[Path, str]:
    """The splits in VOC's ImageSets, which CVAT also writes beside masks."""
    splits: dict[Path, str] = {}
    for listing in folder.with_suffix(".txt"):
        match = re.fullmatch(SPLIT, listing.stem.lower())
        if match and listing.parent.name in ("Main", "Segmentation"):
            beside = listing.parent.parent.parent / "Annotations" / "list"
            for line in filter(None, read_lines(listing)):
                photo = folder.photo_for(beside, line)
                if photo and splits.get(photo) != "train":
                    splits[photo] = match[1]
    return splits
