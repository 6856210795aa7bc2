"""Labels for a video in one text file: MOTChallenge's, or KITTI's for tracking."""

import csv
import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from ctx_priming_ros.adapters.models.names_file import numbered
from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.core.names import same_class
from ctx_priming_ros.io.dataset import blaming
from ctx_priming_ros.io.labels.names import read_names
from ctx_priming_ros.io.labels.text import read_lines
from ctx_priming_ros.io.shapes import EVERY_CLASS, Labels, Shape, rectangle

BESIDE_A_VIDEO = (".mot.txt", ".kitti.txt", ".gt.txt")
SUFFIXES = (".txt", ".csv", ".tsv")
NUMBER = re.compile(r"[-+]?[\d.]+(e[-+]?\d+)?|nan", re.I)
MOT_HEADER = re.compile(r"frame\S* \S*id\S* \S*(left|x)\S* \S*(top|y)\S* \S*w\S* \S*h", re.I)
NO_CLASS = -1  # as in MOT15, and in a tracker's results
LAST_FRAME = 1_000_000
# In COCO's words. KITTI puts one box round a cyclist, where COCO has a person and a bicycle.
KITTI_CLASSES = {"Car": "car", "Van": "car", "Truck": "car", "Pedestrian": "person"}
KITTI_ALIASES = {"van": "car", "truck": "car", "pedestrian": "person"}


def found_for(path: Path) -> Path | None:
    """The labels beside a video, or in the layout of a MOT sequence."""
    places = [path / "gt/gt.txt", path.absolute().parent / "gt/gt.txt"]
    if path.is_file():
        places = [path.with_suffix(suffix) for suffix in BESIDE_A_VIDEO]
    return next((place for place in places if place.is_file()), None)


def _cells(line: str) -> list[str]:
    """Where semicolons or tabs part the cells, a comma is a decimal mark."""
    mark = next((mark for mark in ";\t," if line.rstrip(",;").count(mark) >= 5), " ")
    cells = next(csv.reader([line.replace("\t", mark).rstrip(",;")], delimiter=mark, skipinitialspace=True))
    cells = [cell.strip().strip(",").replace(",", ".") for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _rows(path: Path) -> dict[int, list[str]]:
    """By line number, less comments, and any title and header above them."""
    rows: dict[int, list[str]] = {}
    for number, line in enumerate(read_lines(path), 1):
        with blaming(f"{path}, line {number}"):
            cells = _cells(line.partition("#")[0])
            if cells and (rows or sum(bool(NUMBER.fullmatch(cell)) for cell in cells) > len(cells) / 2):
                rows[number] = cells
            elif 6 <= len(cells) <= 10 and any(cell.lower().startswith("frame") for cell in cells):
                header = " ".join("".join(cell.split()) for cell in cells)
                if not MOT_HEADER.match(header):
                    raise ValueError("MOT's columns must begin with frame, id, left, top, width and height")
    return rows


def _names(path: Path) -> dict[float, str]:
    """By class number, from the labels.txt that CVAT writes beside the rows."""
    listed = [file for file in path.parent.iterdir() if file.name.lower() == "labels.txt" and file != path]
    if not listed:
        return {}
    lines = [*read_names(listed[0]).by_id.values()]
    with blaming(listed[0]):
        pairs = numbered(lines) or enumerate(lines, 1)
    return {number: "person" if same_class(name, "pedestrian") else name for number, name in pairs}


def _has_classes(rows: Collection[list[str]]) -> bool:
    """MOT15's ten columns end in a 3D position. In CVAT's and VisDrone's, the eighth is still the class."""
    eighth = [cells[7] for cells in rows if len(cells) > 9]
    return not eighth or (all(map(str.isdecimal, eighth)) and set(eighth) != {"0"})


def _mot(cells: list[str], names: dict[float, str], has_classes: bool) -> Shape:
    values = [float(cell) for cell in cells]
    _, _, x, y, width, height = values[:6]
    number, ignore = values[7] if has_classes and len(values) > 7 else NO_CLASS, values[6:7] == [0]
    if not names:
        label = "person"
        if number not in (NO_CLASS, 1) and not ignore:
            raise ValueError(
                f"its class is {number:g}; name the classes in a labels.txt beside it, one a line"
            )
    elif number in names:
        label = names[number]
    elif number == NO_CLASS and len(names) == 1:
        (label,) = names.values()
    elif number == NO_CLASS and any(same_class(name, "person") for name in names.values()):
        label = "person"
    elif ignore:
        label = EVERY_CLASS
    else:
        raise ValueError(
            f"its class is {number:g}, and labels.txt names those from {min(names)} to {max(names)}"
        )
    return Shape(label, rectangle(x, y, x + width, y + height), ignore=ignore)


def _kitti(cells: list[str]) -> Shape:
    x0, y0, x1, y1 = map(float, cells[6:10])
    label = KITTI_CLASSES.get(cells[2].capitalize(), EVERY_CLASS)
    return Shape(label, rectangle(x0, y0, x1, y1), ignore=label == EVERY_CLASS)


class SequenceLabels:
    """Those of each frame up to the last that has any."""

    def __init__(self, path: Path) -> None:
        rows, self._origin = _rows(path), str(path)
        is_kitti = any(len(cells) > 10 and cells[2][:1].isalpha() for cells in rows.values())
        self.first = 0 if is_kitti else 1  # the number of a video's first frame
        self.aliases = KITTI_ALIASES if is_kitti else {"pedestrian": "person"}  # a detector's names
        names, has_classes = _names(path), _has_classes(rows.values())
        self._shapes: dict[int, list[Shape]] = defaultdict(list)
        form = "KITTI tracking" if is_kitti else "MOT"
        for number, cells in rows.items():
            with blaming(f"{path}, line {number}, is no row of {form} labels"):
                frame = float(cells[0])
                if not (frame.is_integer() and self.first <= frame <= LAST_FRAME):
                    raise ValueError(
                        f"its frame is {cells[0]}, and frames count from {self.first} to a million"
                    )
                self._shapes[int(frame)].append(
                    _kitti(cells) if is_kitti else _mot(cells, names, has_classes)
                )
        if not rows:
            raise DataError(f"{path}: holds no row of MOT or KITTI tracking labels")
        self.last = max(self._shapes)

    def of(self, number: int) -> Labels | None:
        return Labels(self._shapes.get(number, ()), origin=self._origin) if number <= self.last else None

    def numbers_of(self, photos: list[Path]) -> dict[Path, int]:
        """The frames that a folder's photos are by their names; nothing if those are not frame numbers."""
        # The number that ends each name, or else the first long one that differs from photo to photo
        endings = [int(match[0]) for photo in photos if (match := re.search(r"\d+$", photo.stem))]
        others = zip(*(map(int, re.findall(r"\d{4,}", photo.stem)) for photo in photos), strict=False)
        for numbers in [endings, *others] if photos else []:
            if len({*numbers}) == len(photos) and (lowest := min(numbers)) <= LAST_FRAME:
                shift = self.first - lowest if lowest <= 1 else 0  # tools count a whole sequence from either
                return {photo: number + shift for photo, number in zip(photos, numbers, strict=True)}
        return {}
