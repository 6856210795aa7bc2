"""Shows the labels as they were understood: in a few lines, and drawn on their photos."""

import itertools
import os
import re
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from ctx_priming_ros.core.grid import fit, size_of
from ctx_priming_ros.core.names import is_among, name_for
from ctx_priming_ros.core.progress import progress_bar
from ctx_priming_ros.io import drawing, files
from ctx_priming_ros.io.dataset import Dataset, Example
from ctx_priming_ros.io.shapes import EVERY_CLASS
from ctx_priming_ros.learning.truth import in_pixels, truth_of
from ctx_priming_ros.prior.regions import STEPS_PER_CELL

MOST_LINES = 20
COLOURS_BGR = [(80, 255, 80), (255, 160, 40), (60, 80, 255), (0, 220, 255), (255, 80, 255), (255, 255, 0)]
IGNORED_BGR = (160, 160, 160)


def _print_some(lines: list[str], what: str) -> None:
    print(*lines[:MOST_LINES], sep="\n")
    if len(lines) > MOST_LINES:
        print(f"  and {len(lines) - MOST_LINES} more {what}")


def describe(dataset: Dataset, targets: list[str]) -> None:
    """The format, the folders, and the photos and objects of each class."""
    if not (census := dataset.census):
        return
    empty = f", {census.empty} of them with no object" if census.empty else ""
    print(f"Read {dataset.count} photos{empty}")
    places = census.places.items()
    _print_some(
        [f"  {form} labels for {n} photos in {_shown(place)}" for (form, place), n in places], "folders"
    )
    lines = []
    labels = sorted(dict.fromkeys(dataset.classes.values()), key=lambda label: not is_among(label, targets))
    for label in labels:
        count = census.of(label)
        ignored = f", and {count.ignored} that are neither positive nor negative" if count.ignored else ""
        lines.append(f"  {label}: {count.objects} objects in {count.photos} photos{ignored}")
    _print_some(lines, "classes")
    if areas := census.of(EVERY_CLASS).ignored:
        print(f"  {areas} areas are neither positive nor negative for any class")


def _shown(place: str) -> str:
    return os.fsencode(place.removeprefix(f"{Path.cwd()}/")).decode(errors="replace")


def _is_drawn(label: str) -> bool:
    return name_for(label) != "background"  # a mask's value 0 would tint the whole photo


def _picture(example: Example, colours: dict[str, tuple[int, int, int]]) -> np.ndarray:
    """Each class as the trainer gets it: its area tinted, and a box round each object."""
    assert example.labels
    frame, orientation = example.read()
    shapes, image = in_pixels(example.labels(), frame.size, orientation), drawing.backdrop(frame).copy()
    grid = fit(size_of(image), max(size_of(image)) // STEPS_PER_CELL or 1)
    shown = {shape.label for shape in shapes if _is_drawn(shape.label)}
    truths = {label: truth_of(shapes, label, frame.size, grid) for label in shown}
    for label, truth in sorted(truths.items()):
        for area, colour in [(truth.mask, colours[label]), (truth.ignored, IGNORED_BGR)]:
            if area is not None:
                inside = cv2.resize(area, size_of(image)) > 127
                image[inside] = 0.65 * image[inside] + 0.35 * np.array(colour)
    for label, truth in sorted(truths.items()):
        drawing.draw_boxes(
            image, truth.boxes, frame.size, colours[label], [name_for(label)] * len(truth.boxes)
        )
    return image


def draw(dataset: Dataset, out: Path) -> None:
    colours: dict[str, tuple[int, int, int]] = defaultdict(lambda: IGNORED_BGR)
    counts = dataset.census.classes if dataset.census else {}
    labels = [label for label in counts if label != EVERY_CLASS and _is_drawn(label)]
    colours.update(zip(labels, itertools.cycle(COLOURS_BGR)))
    for example in progress_bar(dataset.examples, "Drawing labels", dataset.count):
        name = re.sub(r"[/\s]+", "_", example.name.strip("/"))[-200:]
        source = f"{example.folder} {example.group} {example.name}"
        paths = (
            out / f"{name}_labels{f'_{repeat}' if repeat > 1 else ''}.jpg" for repeat in itertools.count(1)
        )
        files.write_picture(
            next(p for p in paths if files.is_free(p, source)), _picture(example, colours), source
        )
    print(f"Drew the labels of {dataset.count} photos into {out}")
