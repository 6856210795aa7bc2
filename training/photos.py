"""The photos that the shipped weights may learn from, and the part that is held back."""

import zlib
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

FACADE_CLASSES = ("logo", "window", "door", "pedestrian")
LONGEST = 1280  # pixels; a larger photo is shrunk when read


@dataclass(frozen=True)
class Collection:
    folder: str
    dino_side: int  # the longer side at which DINOv2 sees a photo
    step: int = 1  # every how manyth photo is used, where they are much alike
    street: bool = False  # only lettering on a wall counts: not number plates, nor lorries
    words: bool = True  # whether it is worth reading


COLLECTIONS = {
    "facades": Collection("facades/images/train", 504, street=True),
    "streetscapes": Collection("open_streets/streetscapes", 560, street=True),
    "panoramax": Collection("open_streets/panoramax", 308, street=True),
    "roadside": Collection("open_streets/roadside", 280, step=2, street=True),
    "everyday": Collection("open_streets/everyday", 504),
    "varied": Collection("open_places/varied", 420),
    "flat": Collection("open_places/flat", 504),
    "warehouses": Collection("open_places/warehouses", 392, step=2),
    "grocery": Collection("open_places/grocery", 280, step=8),
    "flowers": Collection("open_places/flowers", 280, step=20, words=False),
    "beans": Collection("open_places/beans", 252, step=30, words=False),
    "drone": Collection("open_places/drone", 448, step=4, words=False),
}


@dataclass(frozen=True)
class Photo:
    path: Path
    collection: str

    @property
    def key(self) -> str:
        return f"{self.collection}_{self.path.stem}"

    @property
    def held_back(self) -> bool:
        """Kept from the network, so that rules and thresholds are fitted on photos new to it."""
        if self.collection == "facades":  # neighbouring numbers show one street
            return int(self.path.stem.removeprefix("img_")) // 10 % 5 == 0
        if self.collection == "roadside":  # consecutive frames of drives
            return int(self.path.stem.removeprefix("road")) // 20 % 8 == 0
        # The start of a name tells the place, or the product, that several photos share.
        return zlib.crc32(self.path.stem.split("_")[0].encode()) % 8 == 0

    def read(self) -> np.ndarray:
        image = np.asarray(cv2.imread(str(self.path)))
        factor = LONGEST / max(image.shape)
        if factor >= 1:
            return image
        return cv2.resize(image, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)

    def boxes(self, name: str) -> np.ndarray:
        """The publisher's (N, 4) xyxy boxes of one class of a facade, as shares of the image."""
        labels = self.path.parents[2] / "labels" / self.path.parent.name / f"{self.path.stem}.txt"
        rows = np.array(labels.read_text().split(), float).reshape(-1, 5)
        centre, size = np.hsplit(rows[rows[:, 0] == FACADE_CLASSES.index(name), 1:], 2)
        return np.hstack([centre - size / 2, centre + size / 2]).clip(0, 1)


def training_photos(data: Path) -> list[Photo]:
    photos = []
    for name, collection in COLLECTIONS.items():
        files = sorted(p for p in (data / collection.folder).rglob("*") if p.suffix in (".jpg", ".png"))
        if not files:
            raise FileNotFoundError(f"no photos in {data / collection.folder}: see docs/model.md")
        photos += [Photo(path, name) for path in files[:: collection.step]]
    return photos
