"""Keeps a few frames of a run with what was found in them, as model-labelled photos to train on."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from ctx_priming_ros.core.boxes import box_sizes
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.core.grid import fit
from ctx_priming_ros.core.names import name_for
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.io.dataset import Dataset, Example, upright
from ctx_priming_ros.io.shapes import Labels, Shape, rectangle
from ctx_priming_ros.search.search import Search

PAGES = 48
SIDE = 512  # pixels: what the scene network sees
FIRST_GAP = 1.0  # seconds between pages. It doubles whenever the album is full, so the whole run is in it
SURE = 0.5  # what `min_score` is on a page. A box that scores less is neither an object nor background
LATELY = 1.5  # seconds. A place that the detector has not seen closely for longer is no background either
NAMELESS = "object"


@dataclass(frozen=True, eq=False)
class Page:
    picture: np.ndarray
    found: Detections
    bands: np.ndarray  # sizes of objects, and for each of them
    unseen: np.ndarray  # a map of where one may have gone unnoticed


class Album:
    """Each camera adds pages by its own clock."""

    def __init__(self, capacity: int = PAGES) -> None:
        self.pages: list[Page] = []
        self.capacity, self._gap = capacity, FIRST_GAP
        self._last: WeakKeyDictionary[object, float] = WeakKeyDictionary()

    def _is_due(self, camera: object, now: float) -> bool:
        """The first few pages come quickly, so that a short run can be saved."""
        gap = self._gap * min(max(len(self.pages), 4) / 20, 1)
        return now - self._last.get(camera, -math.inf) >= gap - 1e-6

    def picture(self, frame: Frame, camera: object, now: float) -> np.ndarray | None:
        """A small copy of the frame, if a page is due."""
        if not self._is_due(camera, now):
            return None
        return frame.bgr(fit(frame.size, min(SIDE, max(frame.size)))).copy()

    def add(
        self,
        picture: np.ndarray,
        camera: object,
        now: float,
        found: Detections,
        search: Search,
        min_score: float,
    ) -> None:
        if not self._is_due(camera, now):
            return
        boxes = Detections(
            found.boxes_xyxy, found.scores * (SURE / min_score), found.classes, size=found.size
        )
        self._last[camera] = now
        self.pages = [
            *self.pages,
            Page(picture, boxes, search.bands.sizes, search.coverage.unseen > LATELY),
        ]
        if len(self.pages) > self.capacity:
            # Every other round of the cameras, so that none loses all of its pages.
            rounds = np.arange(len(self.pages)) // min(len(self._last), self.capacity // 2 or 1)
            self.pages, self._gap = list(itertools.compress(self.pages, rounds % 2 == 0)), 2 * self._gap


def _labels(page: Page) -> list[str]:
    return [str(name) or NAMELESS for name in page.found.classes.tolist()]


def page_counts(pages: Sequence[Page]) -> dict[str, int]:
    """On how many pages each class is, the commonest first."""
    counts = Counter(
        label
        for page in pages
        for label in dict.fromkeys(
            label for label, score in zip(_labels(page), page.found.scores, strict=True) if score >= SURE
        )
    )
    spellings: dict[str, tuple[str, int]] = {}
    for label, count in counts.most_common():
        spellings.setdefault(name_for(label), (label, count))
    return dict(spellings.values())


def dataset(pages: Sequence[Page], labels: Sequence[str], name: str) -> Dataset:
    sizes = np.concatenate([box_sizes(page.found.boxes_xyxy) for page in pages])
    names = np.array([label for page in pages for label in _labels(page)])
    usual = {label: float(np.median(sizes[names == label])) for label in labels}

    def example(number: int, page: Page) -> Example:
        shapes = [
            Shape(label, rectangle(*box), ignore=bool(score < SURE))
            for label, box, score in zip(_labels(page), page.found.boxes_xyxy, page.found.scores, strict=True)
        ]
        for label, size in usual.items():
            unseen = page.unseen[np.abs(np.log(page.bands / size)).argmin()]
            shapes.append(Shape(label, mask=unseen.copy, ignore=True))
        drawn = Labels(shapes, page.found.size)
        return Example(f"frame {number}", name, upright(Frame.of(page.picture)), lambda: drawn)

    examples = [example(number, page) for number, page in enumerate(pages)]
    return Dataset(name, dict(enumerate(labels)), examples, len(examples), taught=True)
