"""YOLO: a text file for each photo, with boxes or polygons as shares of the image.

After its class and its shape, a row may hold keypoints, a score and a track's id, and nothing says
which. So each folder's rows are judged together.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.io.dataset import blaming
from ctx_priming_ros.io.labels.findings import ORPHANS, Entry, Findings
from ctx_priming_ros.io.labels.folder import Folder, split_named_in
from ctx_priming_ros.io.labels.names import COLOUR_LIST, NameFinder, Names, is_list
from ctx_priming_ros.io.labels.text import read_lines
from ctx_priming_ros.io.shapes import Labels, Shape, rectangle

FARTHEST = 3  # a coordinate beyond this is in pixels, not merely over the edge


@dataclass(frozen=True)
class Row:
    place: str
    index: int
    numbers: list[float]
    ends_whole: bool  # the last number is written as an id would be

    @property
    def ends_in_track(self) -> bool:
        return len(self.numbers) > 4 and self.numbers[-1] >= 2 and self.numbers[-1].is_integer()

    @property
    def is_polygon(self) -> bool:
        """Whether it cannot be a box with further columns."""
        count = len(self.numbers)
        return count > 6 or (count == 6 and not (self.numbers[-1] >= 1 and self.numbers[-1].is_integer()))


def _row(line: str, place: str) -> Row:
    fields = line.split()
    # Commas are decimal marks where spaces already part the numbers, and separators otherwise.
    decimal = len(fields) >= 5 and not any(field.endswith(",") for field in fields)
    fields = line.replace(",", "." if decimal else " ").split()
    try:
        index, *numbers = map(float, fields)
    except ValueError as error:
        raise ValueError(f"expected a class id and numbers, as YOLO has them: {error}") from None
    if len(numbers) < 4:
        raise ValueError(f"expected a class and at least 4 numbers, got {len(numbers)}")
    if not index.is_integer() or index < 0:
        raise ValueError(f"class {index:g} is no id")
    return Row(place, int(index), numbers, fields[-1].isdecimal())


def _rows(path: Path) -> list[Row]:
    rows = []
    for number, line in enumerate(read_lines(path), 1):
        if content := line.partition("#")[0].strip():
            with blaming(place := f"{path}, line {number}"):
                rows.append(_row(content, place))
    return rows


def _hold_keypoints(rows: list[Row]) -> bool:
    """Whether these rows are boxes with keypoints, where no `kpt_shape` says so."""
    if len({len(row.numbers) for row in rows}) != 1 or (extra := len(rows[0].numbers) - 4) < 3:
        return False
    table = np.array([row.numbers for row in rows])
    if extra % 3 == 0 and np.isin(table[:, 6::3], (0, 1, 2)).all():  # each point's visibility
        return True
    centres, sizes = table[:, None, :2], table[:, None, 2:4]

    def in_box(points: np.ndarray) -> np.ndarray:
        return np.asarray((np.abs(points - centres) <= 0.6 * sizes).all(2) | (points == 0).all(2))

    for width in (2, 3):
        points = table[:, 4 : 4 + extra // width * width].reshape(len(rows), -1, width)[..., :2]
        # A polygon's second corner lies with the others. A box's size, taken as a point, does not.
        if in_box(points).mean() > 0.9 and in_box(sizes).mean() < 0.5 and extra > 3:
            raise DataError(
                f"{rows[0].place}: could be a polygon, or a box with keypoints; "
                "for keypoints, state `kpt_shape` in data.yaml"
            )
    return False


def _coordinates(row: Row, tracked: bool, polygons: bool) -> tuple[list[float], str]:
    """The row's box or polygon, and what else it held. The flags speak of the other rows."""
    numbers, more = row.numbers, []
    if len(numbers) == 6 and numbers[-1] == 1:
        if tracked == polygons and (tracked or not row.ends_whole):
            raise ValueError(
                "could be a triangle, or a box with a score and a track; "
                "cut a box to 4 numbers, or repeat a triangle's last corner"
            )
        tracked = not polygons
    if row.ends_in_track or (tracked and len(numbers) > 4 and numbers[-1] == 1):
        numbers, more = numbers[:-1], ["a track"]
    if len(numbers) % 2:
        if not 0 <= numbers[-1] <= 1:
            raise ValueError(f"its last number, {numbers[-1]:g}, is no score; give a rotated box's 4 corners")
        numbers, more = numbers[:-1], ["a score", *more]
    return numbers, " and ".join(more)


def _shape(row: Row, numbers: list[float], names: Names) -> Shape:
    if names.by_id and row.index not in names.by_id:
        ids = ", ".join(map(str, list(names.by_id)[:100]))
        raise ValueError(f"class {row.index} is not among the ids {ids} of {names.file}")
    points = np.reshape(numbers, (-1, 2))
    if max(map(abs, numbers)) > FARTHEST:
        raise ValueError("coordinates must be shares of the image, from 0 to 1, not pixels")
    if len(points) == 2:
        x, y, width, height = numbers
        outlines = rectangle(x - width / 2, y - height / 2, x + width / 2, y + height / 2)
    else:
        outlines = [points]
    return Shape(names.by_id.get(row.index, str(row.index)), outlines)


def _read_together(photos: dict[Path, Path], finder: NameFinder, posed: bool, found: Findings) -> None:
    """Read the label files of one folder, each with its photo."""
    rows_of = {path: _rows(path) for path in photos}
    every = [row for rows in rows_of.values() for row in rows]
    posed = posed or _hold_keypoints(every)
    tracked, polygons = any(row.ends_in_track for row in every), any(row.is_polygon for row in every)
    for path, photo in photos.items():
        names, shapes = finder.of(path, photo), []
        for row in rows_of[path]:
            with blaming(row.place):
                if posed:
                    numbers, more = row.numbers[:4], "keypoints" if row.numbers[4:] else ""
                else:
                    numbers, more = _coordinates(row, tracked, polygons)
                shapes.append(_shape(row, numbers, names))
            if more:
                found.remark(f"rows end in {more}, which training does not use", row.place)
        if not names.by_id:
            found.name({row.index: str(row.index) for row in rows_of[path]}, path.parent)
        found.label(
            photo, Entry(str(path), partial(replace, Labels(shapes, relative=True, origin=str(path))))
        )
    for names in dict.fromkeys(finder.of(path, photo) for path, photo in photos.items()):
        found.name(names.by_id, names.file)


def read(folder: Folder, finder: NameFinder, posed: list[Path]) -> Findings:
    """`posed` are the folders whose data.yaml states keypoints."""
    found, strays = Findings("YOLO"), []
    by_folder: dict[Path, dict[Path, Path]] = defaultdict(dict)
    for path in filter(folder.chosen, folder.with_suffix(".txt")):
        if not is_list(path) and path.name.lower() != COLOUR_LIST:
            if photo := folder.photo_for(path):
                by_folder[path.parent][path] = photo
            elif not split_named_in([path.stem]) and not path.name.lower().startswith(("readme", "license")):
                strays.append(path)
    for place, photos in by_folder.items():
        _read_together(photos, finder, any(map(place.is_relative_to, posed)), found)
    for path in strays:
        if path.parent in by_folder or "labels" in folder.parts(path):
            found.remark(ORPHANS, path)
    return found
