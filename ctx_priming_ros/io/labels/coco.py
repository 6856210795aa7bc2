"""COCO JSON: boxes, polygons and both kinds of run-length mask."""

from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ctx_priming_ros.core.frame import check_size
from ctx_priming_ros.io.dataset import Dataset, Labels, Shape, blaming, rectangle
from ctx_priming_ros.io.labels.folder import Folder, split_named_in


def is_coco(document: Any) -> bool:
    return isinstance(document, dict) and "images" in document and "annotations" in document


def _run_lengths(text: str) -> list[int]:
    """Compressed counts: signed numbers in 5-bit digits, from the fourth on relative to two before."""
    counts: list[int] = []
    value = shift = 0
    for digit in (ord(character) - 48 for character in text):
        value |= (digit & 31) << shift
        shift += 5
        if not digit & 32:
            value -= (1 << shift) if digit & 16 else 0
            counts.append(value + (counts[-2] if len(counts) > 2 else 0))
            value = shift = 0
    return counts


def _decode(encoded: dict[str, Any], place: str) -> np.ndarray:
    with blaming(place):
        counts, (height, width) = encoded["counts"], encoded["size"]
        check_size(width, height)
        counts = _run_lengths(counts) if isinstance(counts, str) else counts
        if sum(counts) != height * width or min(counts) < 0:
            raise ValueError(f"its runs do not add up to {height} x {width}")
        return np.repeat(np.arange(len(counts)) % 2 == 1, counts).reshape(width, height).T


def box_outlines(entry: dict[str, Any]) -> list[np.ndarray]:
    x, y, width, height = map(float, entry["bbox"])
    return rectangle(x, y, x + width, y + height)


def _labels(
    entries: list[tuple[int, dict[str, Any]]], image: dict[str, Any], names: dict[str, str], path: Path
) -> Labels:
    shapes = []
    for number, entry in entries:
        with blaming(place := f"{path}, annotation {entry.get('id', number)}"):
            if (label := names.get(str(entry["category_id"]))) is None:
                raise ValueError(f"category {entry['category_id']} is not in `categories`")
            ignore = any(float(entry.get(flag) or 0) for flag in ("iscrowd", "ignore"))
            outline = entry.get("segmentation") or []
            if isinstance(outline, dict):
                shapes.append(Shape(label, mask=partial(_decode, outline, place), ignore=ignore))
                continue
            polygons = [outline] if outline and not isinstance(outline[0], list) else outline
            outlines = [np.array(points, float).reshape(-1, 2) for points in polygons if len(points) >= 6]
            shapes.append(Shape(label, outlines or box_outlines(entry), ignore=ignore))
    with blaming(f"{path}, image {image['id']}"):
        size = float(image.get("width") or 0), float(image.get("height") or 0)
    return Labels(shapes, size if min(size) > 0 else None, origin=str(path))


def read(folder: Folder, documents: dict[Path, Any]) -> Dataset:
    classes: dict[object, str] = {}
    for path, document in documents.items():
        with blaming(path):
            names = {
                str(category["id"]): str(category["name"]).strip() for category in document["categories"]
            }
            for index, name in names.items():  # files may number their classes differently
                classes[index if classes.get(index, name) == name else (path, index)] = name
            entries = defaultdict(list)
            for number, entry in enumerate(document["annotations"]):
                entries[str(entry["image_id"])].append((number, entry))
            if lost := entries.keys() - {str(image["id"]) for image in document["images"]}:
                raise ValueError(f"annotations refer to image {min(lost)}, which is not in `images`")
            for image in document["images"]:
                folder.label(
                    folder.photo_for(path, image["file_name"]),
                    f"{image['file_name']} in {path}",
                    partial(_labels, entries[str(image["id"])], image, names, path),
                    split=split_named_in(folder.parts(path)),
                    coco_id=image["id"],
                )
    examples = folder.examples()
    return Dataset(folder.root.name, classes, examples, len(examples))
