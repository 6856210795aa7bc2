"""Copies `facades` with further classes, model-labelled by DETR. Needs training/requirements.txt."""

import json
import shutil
from pathlib import Path

import numpy as np
import torch
from transformers import DetrForObjectDetection

from benchmarks.common import arguments
from ctx_priming_ros.learning.thorough.teacher import as_tensor, quick_type
from training.photos import FACADE_CLASSES, Photo

MORE = ("car", "potted plant", "handbag")
SURE = 0.8  # DETR's less sure boxes are neither positive nor negative


@torch.inference_mode()
def find(model: DetrForObjectDetection, image: np.ndarray) -> list[dict]:
    """DETR's objects of the further classes, each with an xyxy box as shares of the image."""
    result = model(as_tensor(image, 640, 32))
    scores, classes = result.logits[0].float().softmax(-1)[:, :-1].max(-1)
    centre, size = result.pred_boxes[0].float().split(2, -1)
    boxes = torch.cat([centre - size / 2, centre + size / 2], -1).clip(0, 1)
    return [
        {"name": name, "score": float(score), "box": box.tolist()}
        for index, score, box in zip(classes, scores, boxes, strict=True)
        if score > 0.5 and (name := model.config.id2label[int(index)]) in MORE
    ]


def write(data: Path, out: Path) -> None:
    names, folder = [*FACADE_CLASSES, *MORE], out / "more_classes"
    model = DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50").eval().to(quick_type())
    for split in ("train", "test"):
        photos = [Photo(path, "facades") for path in sorted((data / "facades/images" / split).glob("*.jpg"))]
        (folder / split).mkdir(parents=True, exist_ok=True)
        images, entries = [], []
        for photo in photos:
            shutil.copyfile(photo.path, folder / split / photo.path.name)
            images.append({"id": photo.path.stem, "file_name": photo.path.name})
            things = [
                {"name": name, "box": box, "score": 1} for name in FACADE_CLASSES for box in photo.boxes(name)
            ]
            size = np.tile(photo.read().shape[1::-1], 2)
            for thing in things + find(model, photo.read()):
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
