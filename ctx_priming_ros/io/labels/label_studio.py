"""Label Studio's JSON and JSON-MIN: a list of tasks, with coordinates in per cent."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

import numpy as np

from ctx_priming_ros.core.frame import check_size
from ctx_priming_ros.io.dataset import blaming
from ctx_priming_ros.io.labels.findings import NO_AREA, Findings
from ctx_priming_ros.io.labels.folder import Folder, split_named_in
from ctx_priming_ros.io.labels.shapes import ellipse, rotated
from ctx_priming_ros.io.media import is_photo
from ctx_priming_ros.io.shapes import Shape, rectangle

Region = dict[str, Any]  # a result's value, with the image's size


def _is_export(document: Any) -> bool:
    if not isinstance(document, list) or not document or not isinstance(document[0], dict):
        return False
    return "annotation_id" in document[0] or {"data", "annotations"} <= document[0].keys()


def _brush(packed: list[int], size: tuple[int, int], place: str) -> np.ndarray:
    """The alpha of RGBA pixels, packed as bits: a header, and then runs that repeat or list their values."""
    with blaming(place):
        width, height = check_size(*size)
        bits, at = "".join(f"{byte:08b}" for byte in bytes(list(packed))), 0

        def take(count: int) -> int:
            nonlocal at
            if (at := at + count) > len(bits):
                raise ValueError("its brush mask is cut short")
            return int(bits[at - count : at], 2)

        if take(32) != 4 * width * height:
            raise ValueError(f"its brush mask is not {width}x{height}")
        value_bits, length_bits = take(5) + 1, [take(4) + 1 for _ in range(4)]
        values, done = np.zeros(4 * width * height, bool), 0
        while done < len(values):
            repeats, length = take(1), take(length_bits[take(2)]) + 1
            run = [take(value_bits) > 0 for _ in range(1 if repeats else length)]
            values[done : done + length] = run
            done += length
        return values[3::4].reshape(height, width)


def _outlines(region: Region, size: tuple[int, int]) -> list[np.ndarray]:
    scale, degrees = np.divide(size, 100), float(region.get("rotation") or 0)
    if "points" in region:
        return [np.array(region["points"], float).reshape(-1, 2) * scale]
    place = np.array([region["x"], region["y"]], float) * scale
    if "radiusX" in region:
        return rotated(
            ellipse(*place, *np.array([region["radiusX"], region["radiusY"]], float) * scale), degrees
        )
    far = place + np.array([region["width"], region["height"]], float) * scale
    return rotated(rectangle(*place, *far), degrees, place)  # a rectangle turns about its first corner


def _shapes(region: Region, size: tuple[int, int], place: str) -> Iterator[Shape]:
    labels = [label for key, value in region.items() if key.endswith("labels") for label in value]
    for label in map(str.strip, labels or [region.get("from_name", "")]):
        if "rle" in region:
            yield Shape(label, mask=partial(_brush, region["rle"], size, place))
        else:
            yield Shape(label, _outlines(region, size))


def _regions_of(task: dict[str, Any]) -> list[list[Region]]:
    """The regions of each annotation of a task, with the one that counts last."""
    if "annotation_id" in task:  # JSON-MIN has a record for each annotation
        lists = [value for value in task.values() if isinstance(value, list)]
        regions = [
            item for items in lists for item in items if isinstance(item, dict) and "original_width" in item
        ]
        named = [region for region in regions if any(key.endswith("labels") for key in region)]
        return [named or regions] if task["annotation_id"] else []
    annotations = [a for a in task["annotations"] if not a.get("was_cancelled")]
    annotations.sort(key=lambda a: (bool(a.get("ground_truth")), a.get("updated_at") or ""))
    versions = []
    for annotation in annotations:
        by_id: dict[object, Region] = {}  # a region's shape and its label may be results of their own
        for number, result in enumerate(annotation["result"]):
            if result.get("item_index"):
                raise ValueError("holds several images, which is not read")
            if "original_width" in result:
                by_id.setdefault(result.get("id", number), {}).update(result, **result["value"])
        versions.append(list(by_id.values()))
    return versions


def _written_path(task: dict[str, Any]) -> str:
    """Of a task's image, which is an upload, a URL, or /data/local-files/?d=PATH."""
    for value in task.get("data", task).values():
        if isinstance(value, str):
            url = urlsplit(value)
            for path in (*parse_qs(url.query).get("d", []), unquote(url.path), value):
                if is_photo(Path(path)):
                    return path
    raise ValueError("names no image")


def _photo(folder: Folder, path: Path, written: str) -> Path | None:
    """An upload's name gains eight digits in front, and underscores for its spaces."""
    name = re.sub(r"^[0-9a-f]{8}-", "", PurePosixPath(written).name)
    forms = (written, name, name.replace("_", " "))
    return next(filter(None, (folder.photo_for(path, form) for form in forms)), None)


def _read_one(folder: Folder, path: Path, tasks: list[Any], found: Findings) -> None:
    versions: dict[str, list[list[Region]]] = {}
    for number, task in enumerate(tasks, 1):
        with blaming(f"{path}, task {number}"):
            versions.setdefault(_written_path(task), [])
    for task in sorted(tasks, key=lambda task: task.get("updated_at") or ""):
        with blaming(f"{_written_path(task)} in {path}"):
            versions[_written_path(task)] += _regions_of(task)
    for written, annotations in versions.items():
        if not annotations:
            continue
        place, size = f"{written} in {path}", (0, 0)
        shapes: list[Shape] = []
        if len(annotations) > 1:
            found.remark(
                "photos were annotated more than once; the ground truth or the latest is read", place
            )
        with blaming(place):
            for region in annotations[-1]:
                size = check_size(int(region["original_width"]), int(region["original_height"]))
                if {"rle", "points", "radiusX", "height"} & region.keys():
                    shapes += _shapes(region, size, place)
                else:
                    found.remark(NO_AREA, place)
            found.draw(_photo(folder, path, written), place, shapes, size, split_named_in(folder.parts(path)))


def read(folder: Folder) -> Findings:
    found = Findings("Label Studio")
    for path, document in folder.json_documents.items():
        if _is_export(document):
            with blaming(path):
                _read_one(folder, path, document, found)
    return found
