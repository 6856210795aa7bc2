"""Runs the three teacher networks over the training photos, and keeps what each one said."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from tqdm import tqdm

from training.photos import Photo

DINO_PATCH = 14
DINO_SIDE = {"facades": 560, "streetscapes": 560, "everyday": 392, "panoramax": 336, "roadside": 308}
DETR_SIDE = 640
DETR_COLLECTIONS = ("facades", "streetscapes", "everyday")  # the others show hardly any people


def imagenet_tensor(image: np.ndarray, side: int, multiple: int) -> torch.Tensor:
    size = [round(n * side / max(image.shape[:2]) / multiple) * multiple for n in image.shape[1::-1]]
    rgb = cv2.resize(image, size, interpolation=cv2.INTER_AREA)[:, :, ::-1] / 255
    normal = (rgb - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return torch.from_numpy(normal).permute(2, 0, 1)[None].bfloat16()


@torch.inference_mode()
def describe_patches(photos: list[Photo], cache: Path) -> None:
    """DINOv2's (rows, columns, 384) patch features of each photo."""
    from transformers import AutoModel

    model = AutoModel.from_pretrained("facebook/dinov2-small").eval().bfloat16()
    (cache / "dino").mkdir(parents=True, exist_ok=True)
    for photo in tqdm(photos, "DINOv2"):
        path = cache / "dino" / f"{photo.key}.npy"
        if not path.exists():
            pixels = imagenet_tensor(photo.read(), DINO_SIDE[photo.collection], DINO_PATCH)
            tokens = model(pixels).last_hidden_state[0, 1:]
            np.save(path, tokens.reshape(pixels.shape[2] // DINO_PATCH, -1, 384).half().numpy())


def read_words(photos: list[Photo], cache: Path) -> None:
    """PP-OCR's words: corners as shares of the image, the text, and the reader's confidence."""
    from rapidocr import RapidOCR

    reader = RapidOCR(
        params={
            "Global.text_score": 0.0,
            "Global.use_cls": False,
            "Global.log_level": "error",
            "Det.limit_side_len": 32,
            "EngineConfig.onnxruntime.intra_op_num_threads": 1,
        }
    )

    def read(photo: Photo) -> list[dict[str, Any]]:
        image = photo.read()
        result = reader(image)
        if getattr(result, "txts", None) is None:
            return []
        return [
            {"corners": (corners / image.shape[1::-1]).tolist(), "text": text, "score": float(score)}
            for corners, text, score in zip(result.boxes, result.txts, result.scores, strict=True)
        ]

    _remember(photos, cache / "words", read)


@torch.inference_mode()
def find_objects(photos: list[Photo], cache: Path) -> None:
    """DETR's objects: class name, score, and an xyxy box as shares of the image."""
    from transformers import DetrForObjectDetection

    model = DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50").eval()
    model = model.to(memory_format=torch.channels_last).bfloat16()

    def find(photo: Photo) -> list[dict[str, Any]]:
        result = model(imagenet_tensor(photo.read(), DETR_SIDE, 32))
        scores, classes = result.logits[0].float().softmax(-1)[:, :-1].max(-1)
        centre, size = result.pred_boxes[0].float().split(2, -1)
        boxes = torch.cat([centre - size / 2, centre + size / 2], -1).clip(0, 1)
        return [
            {"name": model.config.id2label[int(index)], "score": float(score), "box": box.tolist()}
            for index, score, box in zip(classes, scores, boxes, strict=True)
            if score > 0.5
        ]

    _remember([p for p in photos if p.collection in DETR_COLLECTIONS], cache / "objects", find)


def recall(cache: Path, teacher: str, photo: Photo) -> list[dict[str, Any]]:
    """What `words` or `objects` holds for a photo; nothing where that teacher skips it."""
    path = cache / teacher / f"{photo.key}.json"
    return json.loads(path.read_text()) if path.exists() else []


def _remember(photos: list[Photo], folder: Path, teacher: Callable[[Photo], object]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for photo in tqdm(photos, folder.name):
        path = folder / f"{photo.key}.json"
        if not path.exists():
            path.write_text(json.dumps(teacher(photo)))
