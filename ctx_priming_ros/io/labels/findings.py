"""What the reader of one format has found in a folder."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.core.names import is_among, same_class
from ctx_priming_ros.io.shapes import EVERY_CLASS, Labels, Shape

log = logging.getLogger(__name__)
NO_AREA = "points, lines and tags have no area, and are left out"
ORPHANS = "labels have no photo"


@dataclass(frozen=True)
class Entry:
    origin: str
    labels: Callable[[], Labels]
    split: str = ""
    coco_id: int | str | None = None


class Findings:
    def __init__(self, form: str) -> None:
        self.form = form
        self.classes: dict[object, str] = {}  # by id; by (origin, id) where that id is taken
        self.lists: dict[Path, list[str]] = {}  # the classes that each file declares
        self.entries: dict[Path, Entry] = {}  # by photo
        self.remarks: dict[str, list[str]] = defaultdict(list)  # the places, by what is to be said of them

    def name(self, names: Mapping[object, str], origin: object = "") -> None:
        if isinstance(origin, Path) and origin.is_file():
            self.lists[origin] = list(names.values())
        for key, name in names.items():
            if name != EVERY_CLASS:
                self.classes[key if same_class(self.classes.get(key, name), name) else (origin, key)] = name

    def knows(self, label: str) -> bool:
        return any(same_class(label, name) for name in self.classes.values())

    def remark(self, text: str, place: object) -> None:
        """Note something that was not taken as written. `text` follows the number of such places."""
        self.remarks[text].append(str(place))

    def label(self, photo: Path | None, entry: Entry) -> None:
        if photo is None:
            self.remark(ORPHANS, entry.origin)
        elif photo in self.entries:
            raise DataError(
                f"{photo} is labelled twice, by {self.entries[photo].origin} and {entry.origin}; keep one"
            )
        else:
            self.entries[photo] = entry

    def draw(
        self,
        photo: Path | None,
        origin: str,
        shapes: Iterable[Shape],
        size: tuple[float, float],
        split: str = "",
    ) -> None:
        """Label a photo with shapes that name their own classes. A `size` of 0 is none stated."""
        labels = Labels(list(shapes), size if min(size) > 0 else None, origin=origin)
        self.name({shape.label: shape.label for shape in labels.shapes})
        self.label(photo, Entry(origin, partial(replace, labels), split))

    def tell(self, target: str) -> None:
        for file, names in self.lists.items():
            if self.knows(target) and not is_among(target, names):
                log.warning("%s has no class %r, so all that it labels is negative", file, target)
        for text, places in self.remarks.items():
            log.warning("%d %s, such as %s", len(places), text, places[0])
