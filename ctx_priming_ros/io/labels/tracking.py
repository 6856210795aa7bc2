"""Labels for a video in one text file: MOTChallenge's, or KITTI's for tracking."""

import csv
import re
from collections import defaultdict
from pathlib import Path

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
MOT_PERSON = (-1, 1)  # MOT15 states no class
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


def _mot(cells: list[str], names: list[str]) -> Shape:
    values = [float(cell) for cell in cells]
    _, _, x, y, width, height = values[:6]
    # Nine columns end in whether it counts, its class and its visibility; ten end in a 3D position.
    number, label = values[7] if len(values) in (8, 9) else -1, "person"
    if names and number != -1:
        if number not in range(1, len(names) + 1):
            raise ValueError(f"its class is {number:g}, and labels.txt names those from 1 to {len(names)}")
        label = "person" if same_class(name := names[int(number) - 1], "pedestrian") else name
    elif number not in MOT_PERSON and values[6]:
        raise ValueError(f"its class is {number:g}; name the classes in a labels.txt beside it, one a line")
    return Shape(label, rectangle(x, y, x + width, y + height), ignore=values[6:7] == [0])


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
        listed = path.with_name("labels.txt")  # as CVAT writes it
        names = [*read_names(listed).by_id.values()] if listed.is_file() and listed != path else []
        self._shapes: dict[int, list[Shape]] = defaultdict(list)
        form = "KITTI tracking" if is_kitti else "MOT"
        for number, cells in rows.items():
            with blaming(f"{path}, line {number}, is no row of {form} labels"):
                frame = float(cells[0])
                if not (frame.is_integer() and self.first <= frame <= LAST_FRAME):
                    raise ValueError(
                        f"its frame is {cells[0]}, and frames count from {self.first} to a million"
                    )
                self._shapes[int(frame)].append(_kitti(cells) if is_kitti else _mot(cells, names))
        if not rows:
            raise DataError(f"{path}: holds no row of MOT or KITTI tracking labels")
        self.last = max(self._shapes)

    def of(self, number: int) -> Labels | None:
        return Labels(self._shapes.get(number, ()), origin=self._origin) if number <= self.last else None

    def numbers_of(self, photos: list[Path]) -> dict[Path, int]:
        """The frames that a folder's photos are by their names; nothing if those are not frame numbers."""
        endings = {photo: re.search(r"\d*$", photo.stem) for photo in photos}
        numbers = {photo: int(match[0]) for photo, match in endings.items() if match and match[0]}
        if not photos or len({*numbers.values()}) < len(photos) or min(numbers.values()) > LAST_FRAME:
            return {}
        lowest = min(numbers.values())
        shift = self.first - lowest if lowest <= 1 else 0  # tools count a whole sequence from either
        return {photo: number + shift for photo, number in numbers.items()}
