"""Which name each of a model's classes gets, and which of them are wanted."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from ctx_priming_ros.adapters.models.form import Candidates, unsuppressed
from ctx_priming_ros.adapters.models.names_file import is_file_name, read_names
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.core.names import is_among, same_class

COCO = (
    "person,bicycle,car,motorcycle,airplane,bus,train,truck,boat,traffic light,fire hydrant,stop sign,"
    "parking meter,bench,bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,giraffe,backpack,umbrella,handbag,"
    "tie,suitcase,frisbee,skis,snowboard,sports ball,kite,baseball bat,baseball glove,skateboard,surfboard,"
    "tennis racket,bottle,wine glass,cup,fork,knife,spoon,bowl,banana,apple,sandwich,orange,broccoli,carrot,"
    "hot dog,pizza,donut,cake,chair,couch,potted plant,bed,dining table,toilet,tv,laptop,mouse,remote,"
    "keyboard,cell phone,microwave,oven,toaster,sink,refrigerator,book,clock,vase,scissors,teddy bear,"
    "hair drier,toothbrush"
)
# The data set's own ids, which skip some numbers.
COCO_IDS = sorted({*range(1, 91)} - {12, 26, 29, 30, 45, 66, 68, 69, 71, 83})
COCO_BY_ID = dict(zip(COCO_IDS, COCO.split(","), strict=True))
MERGED_OVERLAP = 0.7  # the IoU at which classes of one name suppress each other, in a model with its own NMS
MOST_CLASSES = 2000  # numbered, where neither the shapes nor the file tell how many there are

Names = str | Path | Sequence[str] | Mapping[int, str] | None
Classes = str | Sequence[str | int] | None


def listed(labels: Classes) -> list[str]:
    parts = labels.split(",") if isinstance(labels, str) else [] if labels is None else labels
    return [label for part in parts if (label := str(part).strip())]


def _own_names(stated: Sequence[str], count: int | None) -> list[str]:
    if stated and count and len(stated) != count:
        raise PrimingError(f"it names {len(stated)} classes, but its output holds {count}")
    numbers = [str(number) for number in range(count or MOST_CLASSES)]
    if [name.removeprefix("class") for name in stated or numbers] != numbers:
        return list(stated)
    return listed(COCO) if count == 80 else numbers


def _entries(given: Names, count: int | None) -> list[str]:
    if isinstance(given, Mapping):
        return [f"{number}={name}" for number, name in given.items()]
    if isinstance(given, Path) or (isinstance(given, str) and is_file_name(given)):
        return read_names(Path(given).expanduser(), count)
    return listed(COCO if isinstance(given, str) and given.lower() == "coco" else given)


def _names(stated: Sequence[str], count: int | None, given: Names) -> tuple[str, ...]:
    """`given` lists every name, or is a file that does, or renames some: {7: "car"} or "truck=car,5=car"."""
    own, entries = _own_names(stated, count), _entries(given, count)
    if all("=" in entry for entry in entries):
        for old, _, new in (entry.partition("=") for entry in entries):
            for number in numbers_of(own, [old]):
                own[number] = new.strip()
        return tuple(own)
    if count and len(entries) != count:
        raise PrimingError(f"it has {count} classes, but {len(entries)} names were given")
    return tuple(entries)


def numbers_of(names: Sequence[str], classes: Classes) -> list[int]:
    """The classes that are listed by name or by number; all, if none is."""
    numbers = []
    for wanted in listed(classes) or ["*"]:
        found = [number for number, name in enumerate(names) if is_among(name, [wanted])]
        found = found or [number for number in range(len(names)) if same_class(number, wanted)]
        if not found:
            raise PrimingError(f"it has no class {wanted!r}. Its classes: {', '.join(names[:100])}")
        numbers += found
    return numbers


class Naming:
    """`stated` and `count` are what the model tells of its classes; `names` and `classes` are the user's."""

    def __init__(self, stated: Sequence[str], count: int | None, names: Names, classes: Classes) -> None:
        self.names = _names(stated, count or len(stated) or None, names)
        if broken := [name for name in self.names if re.search("[\\0\\ud800-\\udfff]", name)]:
            raise PrimingError(f"the name {broken[0]!r} is not text that a message can carry")
        self.labels = np.array(self.names, str)
        self._wanted = numbers_of(self.names, classes)
        _, self._groups, sizes = np.unique(self.labels, return_inverse=True, return_counts=True)
        self._merged = sizes[self._groups] > 1  # one name is one class

    def kept(self, found: Candidates, overlap: float | None) -> np.ndarray:
        """The rows to give, the best first. `overlap` is None where the model has done its own NMS."""
        if len(strange := found.numbers[(found.numbers < 0) | (found.numbers >= len(self.names))]):
            raise PrimingError(f"it found class {strange[0]}, but has {len(self.names)} names")
        rows = np.argsort(-found.scores, kind="stable")
        rows = rows[np.isin(found.numbers[rows], self._wanted) & np.isfinite(found.boxes_xyxy[rows]).all(1)]
        rivals = rows if overlap else rows[self._merged[found.numbers[rows]]]
        winners = unsuppressed(found, rivals, self._groups[found.numbers[rivals]], overlap or MERGED_OVERLAP)
        return rows[np.isin(rows, winners) | ~np.isin(rows, rivals)]
