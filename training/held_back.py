"""Writes a labelled set from the photos that the network never saw, for the rules to learn from."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from examples.ppocr import TextDetector
from training.annotate import LETTERING, SIGNBOARD, Annotation
from training.photos import COLLECTIONS
from training.picture import Picture
from training.studio import NOMINAL_SIDE, PLACES, STREETS, Studio

GENERATED = 60  # pictures of streets, and as many of other places
LEAST_HEIGHT = 0.014  # of a word that counts, as a share of the photo's longer side

Entry = dict[str, object]


def _entry(box_xyxy: np.ndarray, ignore: bool = False) -> Entry:
    return {"bbox": np.r_[box_xyxy[:2], box_xyxy[2:] - box_xyxy[:2]].tolist(), "iscrowd": int(ignore)}


def _upright(corners: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    return np.r_[corners.min(0), corners.max(0)] * np.tile(size, 2)


def _outlined(mask: np.ndarray, ignore: bool) -> Iterator[Entry]:
    for contour in cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        sides = 2 * np.array(cv2.minAreaRect(contour)[1])
        box = _upright(contour[:, 0] + 0.5, (2, 2))
        # A sliver, left by an occlusion, is no sign to learn from; nor is a box that is mostly not sign.
        poor = sides.min() < 6 or sides.max() < 16 or sides.prod() < 0.5 * np.prod(box[2:] - box[:2])
        yield _entry(box, ignore or poor)


def _drawn_signs(picture: Picture) -> list[Entry]:
    sure, unsure = (planes[[SIGNBOARD, LETTERING]].any(0) for planes in (picture.positive, picture.unknown))
    return [*_outlined(sure, False), *_outlined(unsure & ~sure, True)]


def _real_signs(annotation: Annotation, size: tuple[int, ...]) -> list[Entry]:
    """The publisher's boxes on a facade, and elsewhere the words that PP-OCR read."""
    if annotation.photo.collection == "facades":
        return [_entry(box * np.tile(size, 2)) for box in annotation.photo.boxes("logo")]
    words = [(_upright(s.corners, size), s.known) for s in annotation.shapes if s.channel == LETTERING]
    return [_entry(box, not read or min(box[2:] - box[:2]) < LEAST_HEIGHT * max(size)) for box, read in words]


def write_held_back(annotations: list[Annotation], folder: Path, seed: int) -> None:
    """A COCO set, and PP-OCR's results on its facades. A folder's name starts with its kind of place."""
    held = [annotation for annotation in annotations if annotation.photo.held_back]
    images, entries, results = [], [], []
    detector = TextDetector()

    def add(name: str, image: np.ndarray, signs: list[Entry]) -> Entry:
        link = {"image_id": len(images), "category_id": 1}
        images.append({"id": len(images), "file_name": name})
        entries.extend(sign | link for sign in signs)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(folder / name), image)
        return link

    shutil.rmtree(folder, ignore_errors=True)
    for number, annotation in enumerate(held):
        photo, image = annotation.photo, annotation.photo.read()
        size = image.shape[1::-1]
        if photo.collection == "facades":
            name = f"facades_{int(photo.path.stem.removeprefix('img_')) // 10}/{photo.path.name}"
            link = add(name, image, _real_signs(annotation, size))
            shutil.copyfile(photo.path, folder / name)  # so that `evaluate` knows it by its checksum
            results += [
                link | _entry(box) | {"score": score} for box, score in zip(*detector(image), strict=True)
            ]
        elif COLLECTIONS[photo.collection].words:
            kind = "streets" if COLLECTIONS[photo.collection].street else "places"
            add(f"{kind}_{number % 4}/{photo.key}.png", image, _real_signs(annotation, size))

    studio = Studio(held, (NOMINAL_SIDE, 416), seed, signs=600)
    for number in range(2 * GENERATED):
        indoors = number >= GENERATED
        picture = studio.photo(studio.any_of(PLACES if indoors else STREETS))
        studio.signs.add(picture, 6 if indoors else 4, anywhere=indoors)
        studio.weather(picture)
        add(f"drawn_{number % 8}/{number}.png", picture.image, _drawn_signs(picture))
    labels = {"images": images, "annotations": entries, "categories": [{"id": 1, "name": "logo"}]}
    (folder / "labels.json").write_text(json.dumps(labels))
    (folder / "ppocr_results.json").write_text(json.dumps(results))
