"""Recognises the label format of a folder or file, and reads it."""

import os
from pathlib import Path

from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.io.dataset import Dataset
from ctx_priming_ros.io.labels import coco, labelme, masks, voc, yolo
from ctx_priming_ros.io.labels.folder import MASK_FOLDER, Folder, read_json

YAML_SUFFIXES = (".yaml", ".yml")


def _root(data: Path) -> Path:
    """The folder that holds both the labels and the photos."""
    folder = data if data.is_dir() else data.parent
    if data.suffix.lower() in YAML_SUFFIXES:
        return folder
    inside, named_for_labels = Folder(folder), MASK_FOLDER.fullmatch(folder.name.lower())
    if not inside.photos:
        return folder.parent if named_for_labels or data.is_file() else folder
    only_masks = not inside.masks and inside.with_suffix(".png") == inside.files
    return folder.parent if named_for_labels and only_masks else folder


def _yolo_config(data: Path, root: Path) -> Path | None:
    if data.suffix.lower() in YAML_SUFFIXES:
        return data
    files = sorted(path for path in root.iterdir() if path.suffix.lower() in YAML_SUFFIXES)
    return next(
        (path for path in files if not path.name.startswith(".") and "names" in yolo.read_config(path)), None
    )


def read(data: Path, target: str) -> Dataset:
    """The photos under `data`. Masks that name no class are taken to show `target`.

    Where a folder holds several formats, the order is YOLO, COCO, LabelMe, VOC, masks; pass the
    label file or folder itself to choose another.
    """
    if not data.exists():
        raise DataError(f"{data} does not exist")
    data = Path(os.path.normpath(data.absolute()))
    root = _root(data)
    config = _yolo_config(data, root)
    splits = yolo.listed_splits(config) if config else {}
    folder = Folder(root, yolo.files_elsewhere(splits, root))
    if not folder.photos:
        raise DataError(f"there are no photos under {root}")

    def chosen(paths: list[Path]) -> list[Path]:
        return [path for path in paths if data in (root, config) or path.is_relative_to(data)]

    if chosen(yolo.label_files(folder)) or data.name.lower() in yolo.NAME_FILES:
        return yolo.read(folder, config, splits)
    documents = {path: read_json(path) for path in chosen(folder.with_suffix(".json"))}
    if found := {
        path: document
        for path, document in documents.items()
        if coco.is_coco(document) and "categories" in document
    }:
        return coco.read(folder, found)
    if found := {path: document for path, document in documents.items() if labelme.is_labelme(document)}:
        return labelme.read(folder, found)
    if files := chosen(folder.with_suffix(".xml")):
        return voc.read(folder, files)
    if files := chosen(folder.masks):
        return masks.read(folder, files, config, target)
    examples = folder.examples()
    return Dataset(root.name, {}, examples, len(examples))
