"""LabelMe: a JSON file for each photo."""

import base64
import io
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from ctx_priming_ros.core.frame import check_size
from ctx_priming_ros.io.dataset import blaming
from ctx_priming_ros.io.labels.findings import NO_AREA, Findings
from ctx_priming_ros.io.labels.folder import Folder
from ctx_priming_ros.io.labels.shapes import ellipse, grouped, pasted
from ctx_priming_ros.io.shapes import EVERY_CLASS, Shape, rectangle

WITHOUT_AREA = ("point", "points", "line", "linestrip")
POLYGONS = ("polygon", "rotation", "oriented_rectangle", "quadrilateral")


def _mask(png: str, corner: np.ndarray, size: tuple[int, int], place: str) -> np.ndarray:
    with blaming(place), Image.open(io.BytesIO(base64.b64decode(png))) as patch:
        check_size(*patch.size)
        return pasted(np.asarray(patch.convert("L")) > 0, int(corner[0]), int(corner[1]), size)


def _shape(entry: dict[str, Any], size: tuple[int, int], place: str) -> Shape:
    points, kind = np.array(entry["points"], float).reshape(-1, 2), entry.get("shape_type") or "polygon"
    label = str(entry["label"]).strip()
    flags = {**entry, **(entry.get("flags") or {})}
    ignore = label == EVERY_CLASS or any(flags.get(flag) for flag in ("ignore", "iscrowd", "difficult"))
    if kind == "mask":
        return Shape(label, mask=partial(_mask, entry["mask"], points[0], size, place), ignore=ignore)
    if kind == "circle":
        radius = float(np.linalg.norm(points[1] - points[0]))
        return Shape(label, ellipse(points[0, 0], points[0, 1], radius, radius), ignore=ignore)
    if kind not in (*POLYGONS, "rectangle", "cuboid"):
        raise ValueError(f"{kind!r} is not a known `shape_type`")
    boxed = kind not in POLYGONS or len(points) <= 2
    return Shape(label, rectangle(*points.min(0), *points.max(0)) if boxed else [points], ignore=ignore)


def read(folder: Folder) -> Findings:
    found = Findings("LabelMe")
    for path, document in folder.json_documents.items():
        if not isinstance(document, dict) or "shapes" not in document:
            continue
        with blaming(path):
            size, members = (int(document.get("imageWidth") or 0), int(document.get("imageHeight") or 0)), []
            for number, entry in enumerate(document["shapes"], 1):
                with blaming(place := f"{path}, shape {number}"):
                    if entry.get("shape_type") in WITHOUT_AREA:
                        found.remark(NO_AREA, place)
                    else:
                        members.append((entry.get("group_id"), _shape(entry, size, place)))
            written = document.get("imagePath") or ""
            photo = folder.photo_for(path, written, path.stem) or folder.photo_for(path, written)
            found.draw(photo or folder.photo_for(path), str(path), grouped(members), size)
    return found
