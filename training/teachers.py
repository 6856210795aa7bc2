"""Runs the two large teacher networks over the training photos, and keeps what each one said."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from ctx_priming_ros.learning.thorough.teacher import Teacher
from training.photos import COLLECTIONS, Photo


def describe_patches(photos: list[Photo], cache: Path) -> None:
    """DINOv2's (rows, columns, 384) patch features of each photo."""
    teacher = Teacher()
    (cache / "dino").mkdir(parents=True, exist_ok=True)
    for photo in tqdm(photos, "DINOv2"):
        path = cache / "dino" / f"{photo.key}.npy"
        if not path.exists():
            np.save(path, teacher.describe(photo.read(), COLLECTIONS[photo.collection].dino_side))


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
            "EngineConfig.onnxruntime.enable_cpu_mem_arena": True,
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

    (cache / "words").mkdir(parents=True, exist_ok=True)
    for photo in tqdm([photo for photo in photos if COLLECTIONS[photo.collection].words], "PP-OCR"):
        path = cache / "words" / f"{photo.key}.json"
        if not path.exists():
            path.write_text(json.dumps(read(photo)))


def words_in(photo: Photo, cache: Path) -> list[dict[str, Any]]:
    if not COLLECTIONS[photo.collection].words:
        return []
    return list(json.loads((cache / "words" / f"{photo.key}.json").read_text()))
