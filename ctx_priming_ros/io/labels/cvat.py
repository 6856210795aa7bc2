"""CVAT's own XML, for images and for video."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from ctx_priming_ros.io.dataset import blaming
from ctx_priming_ros.io.labels.findings import NO_AREA, Findings
from ctx_priming_ros.io.labels.folder import Folder, split_named_in
from ctx_priming_ros.io.labels.shapes import ellipse, from_runs, grouped, pasted, rotated
from ctx_priming_ros.io.shapes import Shape, rectangle

WITHOUT_AREA = ("points", "polyline", "skeleton", "tag")


def _numbers(element: Element, keys: str) -> list[float]:
    return [float(element.attrib[key]) for key in keys.split()]


def _mask(element: Element, size: tuple[int, int], place: str) -> np.ndarray:
    with blaming(place):
        left, top, width, height = map(int, _numbers(element, "left top width height"))
        runs = [int(run) for run in element.attrib["rle"].split(",")]
        return pasted(from_runs(runs, height, width), left, top, size)


def _outlines(element: Element) -> list[np.ndarray]:
    degrees = float(element.get("rotation") or 0)
    if element.tag == "box":
        return rotated(rectangle(*_numbers(element, "xtl ytl xbr ybr")), degrees)
    if element.tag == "ellipse":
        return rotated(ellipse(*_numbers(element, "cx cy rx ry")), degrees)
    if element.tag == "polygon":
        return [np.array([p.split(",") for p in element.attrib["points"].split(";")], float).reshape(-1, 2)]
    if element.tag == "cuboid":
        corners = [f"{end}{side}{face}" for end in "tb" for side in "lr" for face in "12"]
        points = np.array([_numbers(element, f"x{corner} y{corner}") for corner in corners])
        return rectangle(*points.min(0), *points.max(0))
    raise ValueError(f"<{element.tag}> is not a known shape")


def _shapes(
    members: Iterable[tuple[Element, Element]], size: tuple[int, int], place: str, found: Findings
) -> list[Shape]:
    """Each member is a shape, and what holds its label: its track, or itself."""
    shapes = []
    for element, owner in members:
        if element.tag in WITHOUT_AREA:
            found.remark(NO_AREA, place)
            continue
        with blaming(place):
            label = owner.attrib["label"].strip()
            flags = [a.get("name") for a in element.findall("attribute") if a.text in ("true", "1")]
            ignore = bool({"ignore", "iscrowd", "is_crowd", "difficult"} & {*flags})
            if element.tag == "mask":
                shape = Shape(label, mask=partial(_mask, element, size, place), ignore=ignore)
            else:
                shape = Shape(label, _outlines(element), ignore=ignore)
            shapes.append((int(owner.get("group_id") or 0) or None, shape))
    return grouped(shapes)


def _read_images(folder: Folder, path: Path, root: Element, found: Findings) -> None:
    for image in root.findall("image"):
        name, subset = image.attrib["name"], image.get("subset", "")
        size, place = (int(image.get("width") or 0), int(image.get("height") or 0)), f"{name} in {path}"
        shapes = _shapes(((element, element) for element in image), size, place, found)
        photo = folder.photo_for(path, f"{subset}/{name}" if subset else name)
        found.draw(photo, place, shapes, size, split_named_in([*folder.parts(path), subset]))


def _read_video(folder: Folder, path: Path, root: Element, found: Findings) -> None:
    """A track lists every frame that it is on. CVAT saves the frames as frame_000000.PNG and so on."""
    if len(root.findall("meta/project/tasks/task")) > 1:
        raise ValueError("holds the tracks of several tasks; export the project as CVAT for images")
    size = (
        int(root.findtext(".//original_size/width") or 0),
        int(root.findtext(".//original_size/height") or 0),
    )
    frames = defaultdict(list)
    for track in root.findall("track"):
        for element in track:
            if element.get("outside") != "1":
                frames[int(element.attrib["frame"])].append((element, track))
    first, last = (int(root.findtext(f"meta/*/{end}_frame") or 0) for end in ("start", "stop"))
    saved = {int(m[1]) for photo in folder.photos if (m := re.fullmatch(r"frame_(\d+)", photo.stem))}
    for number in sorted({*frames, *(n for n in saved if first <= n <= last)}):
        place = f"frame_{number:06d} in {path}"
        photo = folder.photo_for(path, stem=f"frame_{number:06d}")
        if photo or number in frames:
            found.draw(photo, place, _shapes(frames[number], size, place, found), size)


def read(folder: Folder) -> Findings:
    found = Findings("CVAT")
    for path, root in folder.xml_documents.items():
        if root.tag == "annotations":
            names = [(name.text or "").strip() for name in root.findall("meta/*/labels/label/name")]
            found.name({name: name for name in names})
            with blaming(path):
                _read_images(folder, path, root, found)
                if root.find("track") is not None:
                    _read_video(folder, path, root, found)
    return found
