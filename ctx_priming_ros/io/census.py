"""Counts the labels as they were understood, and notices those that cannot be meant."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import astuple, dataclass, field

import cv2
import numpy as np

from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.core.names import same_class
from ctx_priming_ros.io.shapes import Labels, Shape

log = logging.getLogger(__name__)
SMALLEST_PART = 4  # pixels; a smaller speck of a mask is no object
OFF = "lie off the image; they may have been made on a larger copy, or for another camera"
TINY = "are under a pixel across; coordinates must be pixels, not shares of the image"


@dataclass
class Count:
    objects: int = 0
    photos: int = 0
    ignored: int = 0


@dataclass
class Census:
    places: Counter[tuple[str, str]] = field(default_factory=Counter)  # photos, by format and folder
    classes: dict[str, Count] = field(default_factory=lambda: defaultdict(Count))
    empty: int = 0  # photos that show nothing
    _lost: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # origins, by cause

    def add(self, form: str, place: str, labels: Labels, size: Callable[[], Size] | None = None) -> None:
        """One photo. `size` is asked only where the labels state none."""
        self.places[form, place] += 1
        self.empty += not labels.shapes
        found: Counter[str] = Counter()
        limits = (1, 1) if labels.relative else labels.size
        limits = limits or (size() if size and labels.shapes else (np.inf, np.inf))
        for shape in labels.shapes:
            if shape.ignore:
                self.classes[shape.label].ignored += 1
            elif cause := _fault(shape, limits, labels.relative):
                self._lost[cause].append(labels.origin)
            else:
                found[shape.label] += _objects(shape)
        for label, objects in found.items():
            self.classes[label].objects += objects
            self.classes[label].photos += objects > 0

    def check(self, tolerated: float) -> None:
        """Say how many objects were lost, and refuse the labels if it is more than this share."""
        total = sum(count.objects for count in self.classes.values()) + sum(map(len, self._lost.values()))
        for cause, origins in self._lost.items():
            message = f"{origins[0]}: {len(origins)} of the {total} objects in the data {cause}"
            if len(origins) > tolerated * total:
                raise DataError(message)
            log.warning("%s. They are left out", message)

    def of(self, label: str) -> Count:
        """With all its spellings."""
        counts = [astuple(count) for name, count in self.classes.items() if same_class(name, label)]
        return Count(*map(sum, zip(*counts, strict=True)))

    def include(self, other: "Census") -> None:
        self.places += other.places
        self.empty += other.empty
        for label, count in other.classes.items():
            ours = self.classes[label]
            ours.objects += count.objects
            ours.photos += count.photos
            ours.ignored += count.ignored


def _fault(shape: Shape, limits: tuple[float, float], relative: bool) -> str:
    if shape.mask:
        return ""
    points = np.concatenate(shape.outlines)
    (x0, y0), (x1, y1) = points.min(0).tolist(), points.max(0).tolist()
    if x0 >= limits[0] or y0 >= limits[1] or min(x1, y1) < 0:
        return OFF
    if x0 == x1 or y0 == y1 or min(x1, y1) == 0:
        return "have no area"
    return TINY if not relative and max(x1, y1) <= 2 else ""


def _objects(shape: Shape) -> int:
    if not shape.mask or not shape.many:
        return 1
    sizes = cv2.connectedComponentsWithStats(shape.mask().astype(np.uint8))[2][1:, 4]
    return int((sizes >= SMALLEST_PART).sum())
