"""The files that name the ids of YOLO rows and the values of masks, and which one a label file follows."""

import csv
import logging
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.core.names import same_class
from ctx_priming_ros.io.dataset import blaming
from ctx_priming_ros.io.labels.text import MAX_YAML_BYTES, read_bytes, read_lines, read_yaml
from ctx_priming_ros.io.shapes import EVERY_CLASS

log = logging.getLogger(__name__)
YAML_SUFFIXES = (".yaml", ".yml")
LISTS = ("classes.txt", "labels.txt", "class_names.txt", "label_names.txt", "_darknet.labels", "_classes.csv")
COLOUR_LIST = "labelmap.txt"
MAX_CLASSES = 100_000


@dataclass(frozen=True, eq=False)
class Names:
    file: Path | None
    by_id: dict[object, str]  # a colour's id is 0xRRGGBB

    @property
    def of_colours(self) -> bool:
        return bool(self.file and self.file.name.lower() == COLOUR_LIST)


def is_list(path: Path) -> bool:
    return path.name.lower() in LISTS or path.suffix.lower() == ".names"


def is_config(path: Path) -> bool:
    """Whether this is a data.yaml, under any name."""
    if path.suffix.lower() not in YAML_SUFFIXES or not path.is_file() or path.stat().st_size > MAX_YAML_BYTES:
        return False
    try:
        return bool({"names", "nc"} & read_yaml(path).keys())
    except DataError:
        if path.stem.lower() in ("data", "dataset") or b"\nnames" in b"\n" + read_bytes(path):
            raise
        return False


def _in_config(path: Path) -> dict[object, str]:
    config = read_yaml(path)
    names, count = config.get("names") or [], config.get("nc")
    pairs = list(names.items() if isinstance(names, dict) else enumerate(names))
    if isinstance(names, str) or not all(isinstance(name, str) for _, name in pairs):
        raise ValueError("`names` must be a list of names, or a map from id to name")
    if names and count and isinstance(names, list) and float(count) != len(names):
        raise ValueError(f"`nc` is {count}, but `names` lists {len(names)}, so the ids are unclear")
    return {int(index): name.strip() for index, name in pairs}


def _in_list(path: Path) -> dict[object, str]:
    text = "\n".join(read_lines(path)).strip()
    lines = text.split("\n") if text else []
    if path.suffix.lower() == ".csv":  # Roboflow's, under the header "Pixel Value, Class"
        mark = next((mark for mark in ";\t" if mark in "".join(lines[:1])), ",")  # as a spreadsheet saves it
        rows = [row for row in csv.reader(lines[1:], delimiter=mark) if any(row)]
        if not all(len(row) > 1 and row[0].strip().isdecimal() for row in rows):
            raise ValueError("expected a header, and then a pixel value, a comma and a name on each line")
        return {int(row[0]): row[1].strip() for row in rows}
    if "" in lines:
        raise DataError(f"{path}, line {lines.index('') + 1}: empty, so the later classes' ids are unclear")
    return dict(enumerate(lines, -1 if lines[:1] == [EVERY_CLASS] else 0))  # labelme counts it as -1


def _voc_colour(index: int) -> list[int]:
    """VOC's palette deals an index's bits out to red, green and blue, from their top bits down."""
    return [sum((index >> (3 * bit + channel) & 1) << (7 - bit) for bit in range(8)) for channel in range(3)]


def _colours(path: Path) -> dict[object, str]:
    names: dict[object, str] = {}
    for number, line in enumerate(read_lines(path), 1):
        if line and not line.startswith("#"):
            with blaming(f"{path}, line {number}"):
                if not (match := re.fullmatch(r"([^:]+):\s*(\d+\s*,\s*\d+\s*,\s*\d+)?\s*(:.*)?", line)):
                    raise ValueError("expected name:R,G,B")
                name = match[1].strip()
                colour = list(map(int, match[2].split(","))) if match[2] else _voc_colour(len(names))
                if (key := int.from_bytes(bytes(colour), "big")) in names:
                    raise ValueError(
                        f"{name} has the colour of {names[key]}, so masks cannot tell them apart"
                    )
                names[key] = name
    return names


def read_names(path: Path) -> Names:
    with blaming(path):
        if path.name.lower() == COLOUR_LIST:
            return Names(path, _colours(path))
        names = _in_config(path) if path.suffix.lower() in YAML_SUFFIXES else _in_list(path)
        if len(names) > MAX_CLASSES:
            raise ValueError(f"past the limit of {MAX_CLASSES:,} classes")
        return Names(path, names)


def _disagree(first: Names, second: Names) -> bool:
    """Whether they give one class two ids. A class that one has renamed is no matter."""
    ids = {name.casefold(): key for key, name in second.by_id.items()}
    return any(
        name.casefold() in ids and not same_class(second.by_id.get(key, ""), name)
        for key, name in first.by_id.items()
    )


class NameFinder:
    """A label file follows the names in its own folder, or else in the nearest folder above."""

    def __init__(self, files: Iterable[Path], given: Path | None, colours: bool = False) -> None:
        """`files` are lists and configs. `given` is one that the user named, which then holds for all."""
        self._files: dict[Path, list[Path]] = defaultdict(list)
        for path in [given] if given else files:
            if colours or path.name.lower() != COLOUR_LIST:
                self._files[path.parent].append(path)
        self._found: dict[tuple[Path, Path], Names] = {}

    def of(self, label_file: Path, photo: Path) -> Names:
        if (key := (label_file.parent, photo.parent)) not in self._found:
            self._found[key] = self._choose(label_file, photo)
        return self._found[key]

    def _choose(self, label_file: Path, photo: Path) -> Names:
        places = sorted({*label_file.parents, *photo.parents}, key=lambda place: -len(place.parts))
        levels = [self._in(place) for place in places if place in self._files]
        levels = [level for level in levels if level]
        if not levels:  # such as one list beside the training labels that serves the others too
            levels = [[names for place in self._files for names in self._in(place)]]
            if any(names.by_id != levels[0][0].by_id for names in levels[0]):
                files = " and ".join(str(names.file) for names in levels[0][:2])
                raise DataError(f"{label_file}: could follow {files}; put a list of names in its folder")
            if levels[0]:
                log.info("%s has no list of names, and follows %s", label_file.parent, levels[0][0].file)
        near = levels[0]
        if colours := [names for names in near if names.of_colours]:
            return colours[0]
        configs = next(filter(None, ([n for n in level if _is_yaml(n)] for level in levels)), [])
        for first, second in combinations(dict.fromkeys([*configs, *near]), 2):
            if _disagree(first, second):
                raise DataError(
                    f"{first.file} and {second.file} give a class different ids; "
                    "remove one, or pass the right one as DATA"
                )
        return next(iter([*configs, *near]), Names(None, {}))

    def _in(self, place: Path) -> list[Names]:
        return [names for names in map(read_names, self._files[place]) if names.by_id]


def _is_yaml(names: Names) -> bool:
    return bool(names.file and names.file.suffix.lower() in YAML_SUFFIXES)
