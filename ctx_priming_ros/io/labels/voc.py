"""Pascal VOC: an XML file for each photo. Tools have added rotations and polygons to it."""

import math
from xml.etree.ElementTree import Element

import numpy as np

from ctx_priming_ros.io.dataset import blaming
from ctx_priming_ros.io.labels.findings import Findings
from ctx_priming_ros.io.labels.folder import Folder
from ctx_priming_ros.io.labels.shapes import rotated
from ctx_priming_ros.io.shapes import Shape, rectangle


def _text(element: Element, path: str) -> str:
    if not (text := element.findtext(path, "").strip()):
        raise KeyError(path)
    return text


def _numbers(element: Element, parent: str, keys: str) -> list[float]:
    return [float(_text(element, f"{parent}/{key}")) for key in keys.split()]


def _is_set(thing: Element, flag: str) -> bool:
    return thing.findtext(flag, "").strip().lower() in ("1", "true")


def _outlines(thing: Element) -> list[np.ndarray]:
    if thing.find("robndbox") is not None:  # roLabelImg
        x, y, width, height, angle = _numbers(thing, "robndbox", "cx cy w h angle")
        box = rectangle(x - width / 2, y - height / 2, x + width / 2, y + height / 2)
        return rotated(box, math.degrees(angle))
    if corners := thing.findall("polygon/pt"):  # the LabelMe web tool, and CVAT in its format
        points = np.array([_numbers(corner, ".", "x y") for corner in corners])
        return [points] if len(points) > 2 else rectangle(*points.min(0), *points.max(0))
    if thing.find("segm/box") is not None:  # a mask in the same format
        return rectangle(*_numbers(thing, "segm/box", "xmin ymin xmax ymax"))
    x0, y0, x1, y1 = _numbers(thing, "bndbox", "xmin ymin xmax ymax")
    box = rectangle(min(x0, x1) - 1, min(y0, y1) - 1, max(x0, x1), max(y0, y1))  # 1-based, inclusive
    return rotated(box, float(thing.findtext("attributes/attribute[name='rotation']/value") or 0))  # CVAT


def read(folder: Folder) -> Findings:
    found = Findings("Pascal VOC")
    for path, root in folder.xml_documents.items():
        if root.tag != "annotation":
            continue
        shapes = []
        for number, thing in enumerate(root.findall("object"), 1):
            with blaming(f"{path}, object {number}"):
                if not _is_set(thing, "deleted"):
                    ignore = _is_set(thing, "difficult")
                    shapes.append(Shape(_text(thing, "name"), _outlines(thing), ignore=ignore))
        with blaming(path):
            width, height = (float(root.findtext(f"size/{k}", "").strip() or 0) for k in ("width", "height"))
            photo = folder.photo_for(path) or folder.photo_for(path, root.findtext("filename", "").strip())
            found.draw(photo, str(path), shapes, (width, height))
    return found
