"""COCO JSON: boxes, polygons and both kinds of run-length mask."""

from collections import Counter, defaultdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ctx_priming_ros.io.dataset import blaming
from ctx_priming_ros.io.labels.findings import Entry, Findings
from ctx_priming_ros.io.labels.folder import Folder, split_named_in
from ctx_priming_ros.io.labels.shapes import from_runs, rotated
from ctx_priming_ros.io.shapes import Labels, Shape, rectangle


def _is_coco(document: Any) -> bool:
    return isinstance(document, dict) and {"images", "annotations", "categories"} <= document.keys()


def _run_lengths(text: str) -> list[int]:
    """Compressed counts: signed numbers in 5-bit digits, from the fourth on relative to two before."""
    counts: list[int] = []
    value = shift = 0
    for digit in (ord(character) - 48 for character in text):
        value |= (digit & 31) << shift
        if (shift := shift + 5) > 64:
            raise ValueError("its runs are damaged")
        if not digit & 32:
            value -= (1 << shift) if digit & 16 else 0
            counts.append(value + (counts[-2] if len(counts) > 2 else 0))
            value = shift = 0
    return counts


def _decode(encoded: dict[str, Any], place: str) -> np.ndarray:
    with blaming(place):
        counts, (height, width) = encoded["counts"], encoded["size"]
        return from_runs(_run_lengths(counts) if isinstance(counts, str) else counts, width, height).T


def _attributes(entry: dict[str, Any]) -> dict[str, Any]:
    """What CVAT adds to an annotation."""
    return entry["attributes"] if isinstance(entry.get("attributes"), dict) else {}


def box_outlines(entry: dict[str, Any]) -> list[np.ndarray]:
    if len(entry["bbox"]) != 4 or entry.get("bbox_mode", 1) != 1:
        raise ValueError("`bbox` must be x, y, width and height")
    x, y, width, height = map(float, entry["bbox"])
    degrees = float(_attributes(entry).get("rotation") or entry.get("rotation") or 0)
    return rotated(rectangle(x, y, x + width, y + height), degrees)


def _is_crowd(entry: dict[str, Any]) -> bool:
    return bool(float(entry.get("iscrowd") or 0))


def _brushed(annotations: list[dict[str, Any]]) -> set[int]:
    """The annotations whose `iscrowd` says only that they are masks, as when CVAT writes its brush's."""
    masks = {n for n, e in enumerate(annotations) if _is_crowd(e) and isinstance(e.get("segmentation"), dict)}
    otherwise_drawn = {str(e.get("category_id")) for n, e in enumerate(annotations) if n not in masks}
    return {
        n
        for n in masks
        if "occluded" in _attributes(annotations[n])
        or str(annotations[n]["category_id"]) not in otherwise_drawn
    }


def _shape(entry: dict[str, Any], names: dict[object, str], brushed: bool, place: str) -> Shape:
    if (label := names.get(_id(entry["category_id"]))) is None:
        raise ValueError(f"category {entry['category_id']} is not in `categories`")
    ignore = (_is_crowd(entry) and not brushed) or bool(float(entry.get("ignore") or 0))
    outline = entry.get("segmentation") or []
    if isinstance(outline, dict):
        return Shape(label, mask=partial(_decode, outline, place), ignore=ignore)
    polygons = [outline] if outline and not isinstance(outline[0], list) else outline
    outlines = [np.array(points, float).reshape(-1, 2) for points in polygons if len(points) >= 6]
    return Shape(label, outlines or box_outlines(entry), ignore=ignore)


def _labels(
    entries: dict[int, Any], image: dict[str, Any], names: dict[object, str], brushed: set[int], path: Path
) -> Labels:
    shapes = []
    for number, entry in entries.items():
        with blaming(place := f"{path}, annotation {entry.get('id', number)}"):
            shapes.append(_shape(entry, names, number in brushed, place))
    with blaming(f"{path}, image {image['id']}"):
        size = float(image.get("width") or 0), float(image.get("height") or 0)
    return Labels(shapes, size if min(size) > 0 else None, origin=str(path))


def _id(value: Any) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _by_id(document: dict[str, Any], key: str) -> dict[str, Any]:
    counts = Counter(_id(item["id"]) for item in document[key])
    items = {_id(item["id"]): item for item in document[key]}
    for item in document[key]:
        if counts[_id(item["id"])] > 1 and item != items[_id(item["id"])]:
            raise ValueError(f"two of its `{key}` have the id {item['id']}")
    return items


def _read_one(folder: Folder, path: Path, document: dict[str, Any], found: Findings) -> None:
    names: dict[object, str] = {i: str(c["name"]).strip() for i, c in _by_id(document, "categories").items()}
    found.name(names, path)
    images, brushed = _by_id(document, "images"), _brushed(document["annotations"])
    entries: dict[str, dict[int, Any]] = defaultdict(dict)
    for number, entry in enumerate(document["annotations"]):
        entries[_id(entry["image_id"])][number] = entry
        if number in brushed:
            found.remark("masks are marked `iscrowd`, as a brush's are, and are read as objects", path)
    if lost := entries.keys() - images.keys():
        raise ValueError(f"annotations refer to image {min(lost)}, which is not in `images`")
    split = split_named_in(folder.parts(path))
    for key, image in images.items():
        labels = partial(_labels, entries[key], image, names, brushed, path)
        entry = Entry(f"{image['file_name']} in {path}", labels, split, key)
        found.label(folder.photo_for(path, image["file_name"]), entry)


def read(folder: Folder) -> Findings:
    found = Findings("COCO")
    for path, document in folder.json_documents.items():
        if _is_coco(document):
            with blaming(path):
                _read_one(folder, path, document, found)
    return found
