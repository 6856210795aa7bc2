"""Joins the publisher's labels and the teachers' answers into one annotation for each photo."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression

from training import teachers
from training.network import DISTILLED, GEOMETRY, OBJECTS
from training.photos import Photo

POINTS = Path(__file__).with_name("geometry_points.csv")
UNIT_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)


@dataclass(frozen=True)
class Shape:
    channel: int  # index into OBJECTS
    corners: np.ndarray  # (4, 2), as shares of the image
    known: bool = True  # otherwise the area is neither positive nor negative


@dataclass(frozen=True)
class Annotation:
    photo: Photo
    shapes: list[Shape]
    geometry: np.ndarray  # (rows, columns, 5) probabilities
    distilled: np.ndarray  # (rows, columns, DISTILLED)
    openings: np.ndarray  # (rows, columns, 2): the chance of a window or door that has no box


def corners_of(box: np.ndarray) -> np.ndarray:
    return np.asarray(box[:2]) + UNIT_SQUARE * np.subtract(box[2:], box[:2])


def _covered(boxes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Which cells of a grid have their centre in one of the boxes."""
    y, x = ((np.arange(n) + 0.5) / n for n in shape[:2])
    mask = np.zeros(shape[:2], bool)
    for x0, y0, x1, y1 in boxes:
        mask |= np.outer((y0 <= y) & (y <= y1), (x0 <= x) & (x <= x1))
    return mask


def _at(grid: np.ndarray, x: float, y: float) -> np.ndarray:
    return grid[min(int(y * len(grid)), len(grid) - 1), min(int(x * grid.shape[1]), grid.shape[1] - 1)]


def _geometry_probe(features: dict[str, np.ndarray]) -> LogisticRegression:
    with POINTS.open(newline="") as file:
        points = list(csv.DictReader(file))
    samples = [_at(features[p["photo"]], float(p["x"]), float(p["y"])) for p in points]
    classes = [GEOMETRY.index(p["class"]) for p in points]
    return LogisticRegression(C=0.01, max_iter=500).fit(np.float32(samples), classes)


def _openings_probe(
    photos: list[Photo], features: dict[str, np.ndarray], geometry: dict[str, np.ndarray]
) -> LogisticRegression:
    """Carries the facades' windows and doors over to the unlabelled photos."""
    samples, classes = [], []
    for photo in photos:
        grid = features[photo.key]
        kind = np.full(grid.shape[:2], 2)
        if photo.collection == "facades":
            for index, name in enumerate(("window", "door")):
                kind[_covered(photo.boxes(name), grid.shape)] = index
            keep = slice(None, None, 7)
        else:
            keep = np.flatnonzero(geometry[photo.key][..., GEOMETRY.index("planar")] < 0.2)[::29]
        samples.append(grid.reshape(-1, grid.shape[2])[keep])
        classes.append(kind.ravel()[keep])
    probe = LogisticRegression(C=0.01, max_iter=500)
    return probe.fit(np.float32(np.concatenate(samples)), np.concatenate(classes))


def _word_shapes(photo: Photo, geometry: np.ndarray, cache: Path) -> list[Shape]:
    signboard, lettering = OBJECTS.index("signboard"), OBJECTS.index("lettering")
    shapes = []
    for word in teachers.recall(cache, "words", photo):
        corners = np.array(word["corners"])
        centre = corners.mean(0)
        letters = sum(character.isalpha() for character in word["text"])
        on_wall = _at(geometry, *centre)[GEOMETRY.index("planar")] > 0.4
        read = letters >= 3 and word["score"] > 0.7
        if read or (on_wall and letters):
            shapes.append(Shape(lettering, corners, known=read and on_wall))
        if read and photo.collection != "facades":  # it may be on a shop sign that nobody boxed
            shapes.append(Shape(signboard, centre + (corners - centre) * 1.8, known=False))
    return shapes


def _shapes(photo: Photo, geometry: np.ndarray, cache: Path) -> list[Shape]:
    shapes = _word_shapes(photo, geometry, cache)
    if photo.collection == "facades":
        for name, label in [("signboard", "logo"), ("window", "window"), ("door", "door")]:
            shapes += [Shape(OBJECTS.index(name), corners_of(box)) for box in photo.boxes(label)]
        unread = OBJECTS.index("lettering")  # the reader misses many Cyrillic and ornate signs
        shapes += [Shape(unread, corners_of(box), known=False) for box in photo.boxes("logo")]
    for thing in teachers.recall(cache, "objects", photo):
        if thing["name"] == "person":
            shapes.append(Shape(OBJECTS.index("pedestrian"), corners_of(thing["box"]), thing["score"] > 0.85))
    return shapes


def annotate(photos: list[Photo], cache: Path) -> list[Annotation]:
    features = {p.key: np.load(cache / "dino" / f"{p.key}.npy") for p in photos}
    seen = [p for p in photos if not p.held_back]

    def probed(probe: LogisticRegression) -> dict[str, np.ndarray]:
        return {
            key: np.float32(probe.predict_proba(np.float32(grid.reshape(-1, grid.shape[2])))).reshape(
                *grid.shape[:2], -1
            )
            for key, grid in features.items()
        }

    geometry = probed(_geometry_probe(features))
    openings = probed(_openings_probe(seen, features, geometry))
    # Near-identical roadside frames would otherwise claim most of the components.
    steps = {"roadside": 61, "panoramax": 23}
    patches = [features[p.key].reshape(-1, 384)[:: steps.get(p.collection, 7)] for p in seen]
    pca = PCA(DISTILLED, random_state=0).fit(np.float32(np.concatenate(patches)))
    half_white = pca.explained_variance_**-0.25  # gives rare things a say beside sky and road
    half_white /= np.sqrt(np.mean(pca.explained_variance_ * half_white**2))

    annotations = []
    for photo in photos:
        grid = features[photo.key]
        distilled = pca.transform(np.float32(grid.reshape(-1, 384))) * half_white
        annotations.append(
            Annotation(
                photo,
                _shapes(photo, geometry[photo.key], cache),
                geometry[photo.key],
                np.float32(distilled).reshape(*grid.shape[:2], -1),
                openings[photo.key][..., :2] * (photo.collection != "facades"),
            )
        )
    return annotations
