"""Pascal VOC: an XML file for each photo."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

from ctx_priming_ros.io.dataset import Dataset, Labels, Shape, blaming, rectangle
from ctx_priming_ros.io.labels.folder import Folder, read_bytes, read_lines


def _text(element: ElementTree.Element, path: str) -> str:
    if not (text := element.findtext(path, "").strip()):
        raise KeyError(path)
    return text


def _labels(root: ElementTree.Element, path: Path) -> Labels:
    shapes = []
    for number, thing in enumerate(root.findall("object"), 1):
        with blaming(f"{path}, object {number}"):
            x0, y0, x1, y1 = (
                float(_text(thing, f"bndbox/{key}")) for key in ("xmin", "ymin", "xmax", "ymax")
            )
            box = rectangle(min(x0, x1) - 1, min(y0, y1) - 1, max(x0, x1), max(y0, y1))  # 1-based, inclusive
            difficult = thing.findtext("difficult", "").strip().lower() in ("1", "true")
            shapes.append(Shape(_text(thing, "name"), box, ignore=difficult))
    width, height = (float(root.findtext(f"size/{key}", "").strip() or 0) for key in ("width", "height"))
    return Labels(shapes, (width, height) if min(width, height) > 0 else None, origin=str(path))


def read(folder: Folder, files: list[Path]) -> Dataset:
    splits = {
        stem: listing.stem
        for listing in folder.with_suffix(".txt")
        if listing.parent.name == "Main" and listing.stem in ("train", "val", "test")
        for stem in read_lines(listing)
    }
    classes: dict[object, str] = {}
    for path in files:
        with blaming(path):
            root = ElementTree.fromstring(read_bytes(path))
            if root.tag == "annotation":
                labels = _labels(root, path)
                classes |= {shape.label: shape.label for shape in labels.shapes}
                photo = folder.photo_for(path) or folder.photo_for(
                    path, root.findtext("filename", "").strip()
                )
                folder.label(photo, str(path), partial(replace, labels), split=splits.get(path.stem, ""))
    examples = folder.examples()
    return Dataset(folder.root.name, classes, examples, len(examples))
