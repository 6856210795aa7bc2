"""LabelMe: a JSON file for each photo."""

import base64
import io
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ctx_priming_ros.core.frame import check_size
from ctx_priming_ros.io.dataset import EVERY_CLASS, Dataset, Labels, Shape, blaming, rectangle
from ctx_priming_ros.io.labels.folder import Folder

WITHOUT_AREA = ("point", "points", "line", "linestrip")


def is_labelme(document: Any) -> bool:
    return isinstance(document, dict) and "shapes" in document


def _pasted(png: str, corner: np.ndarray, size: tuple[int, int], place: str) -> np.ndarray:
    with blaming(place):
        mask = Image.new("L", check_size(*size))
        mask.paste(Image.open(io.BytesIO(base64.b64decode(png))).convert("L"), tuple(map(int, corner)))
        return np.asarray(mask) > 0


def _shape(entry: dict[str, Any], size: tuple[int, int], place: str) -> Shape:
    points, kind = np.array(entry["points"], float).reshape(-1, 2), entry.get("shape_type") or "polygon"
    label = str(entry["label"]).strip()
    flags = {**entry, **(entry.get("flags") or {})}
    ignore = any(flags.get(flag) for flag in ("ignore", "iscrowd", "difficult"))
    if kind == "mask":
        return Shape(label, mask=partial(_pasted, entry["mask"], points[0], size, place), ignore=ignore)
    if kind == "circle":
        angles = np.linspace(0, 2 * np.pi, 32, endpoint=False)
        points = points[0] + np.linalg.norm(points[1] - points[0]) * np.c_[np.cos(angles), np.sin(angles)]
    boxed = kind == "rectangle" or len(points) == 2
    return Shape(label, rectangle(*points.min(0), *points.max(0)) if boxed else [points], ignore=ignore)


def read(folder: Folder, documents: dict[Path, Any]) -> Dataset:
    classes: dict[object, str] = {}
    for path, document in documents.items():
        with blaming(path):
            size, shapes = (int(document.get("imageWidth") or 0), int(document.get("imageHeight") or 0)), []
            for number, entry in enumerate(document["shapes"], 1):
                with blaming(place := f"{path}, shape {number}"):
                    if entry.get("shape_type") not in WITHOUT_AREA:
                        shapes.append(_shape(entry, size, place))
            classes |= {shape.label: shape.label for shape in shapes if shape.label != EVERY_CLASS}
            photo = folder.photo_for(path, document.get("imagePath") or "", path.stem)
            photo = photo or folder.photo_for(path, document.get("imagePath") or "")
        folder.label(
            photo,
            str(path),
            partial(replace, Labels(shapes, size if min(size) > 0 else None, origin=str(path))),
        )
    examples = folder.examples()
    return Dataset(folder.root.name, classes, examples, len(examples))
