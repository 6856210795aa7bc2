"""The photos that the shipped weights may learn from, and the part that is held back."""

import zlib
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

FACADE_CLASSES = ("logo", "window", "door", "pedestrian")


@dataclass(frozen=True)
class Photo:
    path: Path
    collection: str  # "facades", or a folder of open_streets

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
        return zlib.crc32(self.path.stem.split("_")[0].encode()) % 8 == 0

    def read(self) -> np.ndarray:
        return np.asarray(cv2.imread(str(self.path)))

    def boxes(self, name: str) -> np.ndarray:
        """The publisher's (N, 4) xyxy boxes of one class of a facade, as shares of the image."""
        labels = self.path.parents[2] / "labels" / self.path.parent.name / f"{self.path.stem}.txt"
        rows = np.array(labels.read_text().split(), float).reshape(-1, 5)
        centre, size = np.hsplit(rows[rows[:, 0] == FACADE_CLASSES.index(name), 1:], 2)
        return np.hstack([centre - size / 2, centre + size / 2]).clip(0, 1)


def training_photos(data: Path) -> list[Photo]:
    facades = sorted((data / "facades/images/train").glob("*.jpg"))
    streets = sorted((data / "open_streets").glob("*/*.jpg"))
    return [Photo(p, "facades") for p in facades] + [Photo(p, p.parent.name) for p in streets]
