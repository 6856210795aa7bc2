"""Copies `facades` with further classes, model-labelled by DETR. Needs training/requirements.txt."""

import json
import shutil
from pathlib import Path

import numpy as np

from benchmarks.common import arguments
from training import teachers
from training.photos import FACADE_CLASSES, Photo

MORE = ("car", "potted plant", "handbag")
SURE = 0.8  # DETR's less sure boxes are neither positive nor negative


def write(data: Path, out: Path) -> None:
    names, folder = [*FACADE_CLASSES, *MORE], out / "more_classes"
    for split in ("train", "test"):
        photos = [Photo(path, "facades") for path in sorted((data / "facades/images" / split).glob("*.jpg"))]
        teachers.find_objects(photos, out)
        (folder / split).mkdir(parents=True, exist_ok=True)
        images, entries = [], []
        for photo in photos:
            shutil.copyfile(photo.path, folder / split / photo.path.name)
            images.append({"id": photo.path.stem, "file_name": photo.path.name})
            things = [
                {"name": name, "box": box, "score": 1} for name in FACADE_CLASSES for box in photo.boxes(name)
            ]
            size = np.tile(photo.read().shape[1::-1], 2)
            for thing in things + [t for t in teachers.recall(out, "objects", photo) if t["name"] in MORE]:
                box = np.multiply(thing["box"], size)
                entry = {"bbox": [*box[:2], *(box[2:] - box[:2])], "iscrowd": int(thing["score"] < SURE)}
                entries.append(
                    {"image_id": photo.path.stem, "category_id": names.index(thing["name"]), **entry}
                )
        categories = [{"id": index, "name": name} for index, name in enumerate(names)]
        document = {"images": images, "annotations": entries, "categories": categories}
        (folder / split / "labels.json").write_text(json.dumps(document))


if __name__ == "__main__":
    chosen = arguments(__doc__)
    write(chosen.data, chosen.out)
