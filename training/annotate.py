"""Joins the publisher's labels and the teachers' answers into one annotation for each photo."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ctx_priming_ros.core.grid import fit, size_of
from ctx_priming_ros.learning.thorough.teacher import condensed
from ctx_priming_ros.learning.thorough.trunk import SOFTENING
from ctx_priming_ros.prior.network import GEOMETRY, OBJECTS, STRIDE, Network, Runner
from ctx_priming_ros.prior.rule import logit, sigmoid
from training import teachers
from training.network import DISTILLED
from training.photos import COLLECTIONS, Photo

UNIT_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)
SIGNBOARD, LETTERING = OBJECTS.index("signboard"), OBJECTS.index("lettering")
SKY, PLANAR = GEOMETRY.index("sky"), GEOMETRY.index("planar")
GUESSED = slice(2, 5)  # the objects that the parent network labels, outside `facades`
PATCHES = 8000  # of each collection, from which the principal components are found


@dataclass(frozen=True)
class Shape:
    channel: int  # index into OBJECTS
    corners: np.ndarray  # (4, 2), as shares of the image
    known: bool = True  # otherwise the area is neither positive nor negative
    word: bool = False  # one line of text, so that its shorter side is the lettering's height


@dataclass(frozen=True)
class Annotation:
    photo: Photo
    shapes: list[Shape]
    geometry: np.ndarray  # (rows, columns, 5) probabilities
    guessed: np.ndarray  # (rows, columns, 3): the chance of a pedestrian, window or door that has no box
    distilled: np.ndarray  # (rows, columns, DISTILLED + 1); the last channel is its weight


def corners_of(box: np.ndarray) -> np.ndarray:
    return np.asarray(box[:2]) + UNIT_SQUARE * np.subtract(box[2:], box[:2])


def _at(grid: np.ndarray, x: float, y: float) -> np.ndarray:
    return grid[min(int(y * len(grid)), len(grid) - 1), min(int(x * grid.shape[1]), grid.shape[1] - 1)]


def _word_shapes(photo: Photo, geometry: np.ndarray, cache: Path) -> list[Shape]:
    shapes = []
    for word in teachers.words_in(photo, cache):
        corners = np.array(word["corners"])
        centre = corners.mean(0)
        letters = sum(character.isalnum() for character in word["text"])
        counts = not COLLECTIONS[photo.collection].street or _at(geometry, *centre)[PLANAR] > 0.4
        read = letters >= 3 and word["score"] > 0.7
        if read or (counts and letters):
            shapes.append(Shape(LETTERING, corners, known=read and counts, word=letters >= 2))
        if read and photo.collection != "facades":  # it may be on a shop sign that nobody boxed
            shapes.append(Shape(SIGNBOARD, centre + (corners - centre) * 1.8, known=False))
    return shapes


def _facade_shapes(photo: Photo) -> list[Shape]:
    labelled = {"signboard": "logo", "pedestrian": "pedestrian", "window": "window", "door": "door"}
    shapes = [
        Shape(OBJECTS.index(name), corners_of(box))
        for name, label in labelled.items()
        for box in photo.boxes(label)
    ]
    # The reader misses many Cyrillic and ornate signs.
    return shapes + [Shape(LETTERING, corners_of(box), known=False) for box in photo.boxes("logo")]


def _parent_maps(photo: Photo, run: Runner) -> tuple[np.ndarray, np.ndarray]:
    """The geometry and the guessed objects, as the parent network sees them in the photo and its mirror."""
    image = photo.read()
    size = fit(size_of(image), min(512, max(image.shape)), STRIDE)
    image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    maps = ((run(image)[0].copy() + run(image[:, ::-1].copy())[0][..., ::-1]) / 2).transpose(1, 2, 0)
    chances = sigmoid(SOFTENING * logit(maps[..., GUESSED], 1e-4)) ** 1.5  # it overstates rare things
    geometry = maps[..., len(OBJECTS) : len(OBJECTS) + len(GEOMETRY)].copy()
    return geometry, np.float32(chances * (photo.collection != "facades"))


def _weighted(features: np.ndarray) -> np.ndarray:
    """With a last channel that is high on what stands out from its surroundings, as small objects do."""
    contrast = np.linalg.norm(features - cv2.blur(features, (7, 7)), axis=2) / np.sqrt(DISTILLED)
    return np.dstack([features, np.clip(0.4 + 2 * contrast**2, 0, 3)]).astype(np.float32)


def annotate(photos: list[Photo], cache: Path, parent: Network) -> list[Annotation]:
    features = {p.key: np.load(cache / "dino" / f"{p.key}.npy") for p in photos}
    rng, patches = np.random.default_rng(0), []
    for name in COLLECTIONS:
        grids = [features[p.key].reshape(-1, 384) for p in photos if p.collection == name and not p.held_back]
        count = PATCHES * (4 if name in ("everyday", "varied") else 1)  # these show the most kinds of things
        patches.append(rng.permutation(np.concatenate(grids))[:count])
    distilled = condensed(list(features.values()), np.concatenate(patches), DISTILLED)

    annotations, run = [], parent.start("onnxruntime", 1)
    for photo, grid in zip(photos, distilled, strict=True):
        geometry, guessed = _parent_maps(photo, run)
        shapes = _word_shapes(photo, geometry, cache)
        if photo.collection == "facades":
            shapes += _facade_shapes(photo)
        annotations.append(Annotation(photo, shapes, geometry, guessed, _weighted(grid)))
    return annotations
