"""Makes the shipped rule sets with the package's own trainer."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from ctx_priming_ros.io import rules_file
from ctx_priming_ros.io.inputs import DataOptions, open_data
from ctx_priming_ros.learning.calibration import calibrate
from ctx_priming_ros.learning.plan import TrainOptions, make_plan
from ctx_priming_ros.learning.training import train
from ctx_priming_ros.prior.network import Network
from ctx_priming_ros.prior.rule_set import prior_name
from examples.ppocr import TextDetector
from training.annotate import Annotation
from training.pictures import LETTERING, NOMINAL_SIDE, SIGNBOARD, Picture, Studio

STREET_PICTURES = 60
SOURCES = ("signboard", "lettering", "pedestrian", "window")


def _outlined(mask: np.ndarray, ignore: bool) -> list[dict[str, object]]:
    contours = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    boxes = [2 * np.array(cv2.boundingRect(contour)) for contour in contours]
    # A sliver, left by an occlusion or the picture's edge, is no sign to learn from.
    return [
        {"bbox": box.tolist(), "iscrowd": int(ignore or box[2:].min() < 8 or box[2:].max() < 20)}
        for box in boxes
    ]


def _signs(picture: Picture) -> list[dict[str, object]]:
    channels = [SIGNBOARD, LETTERING]
    return _outlined(picture.positive[channels].any(0), False) + _outlined(
        picture.unknown[channels].any(0), True
    )


def write_held_back(annotations: list[Annotation], folder: Path, seed: int) -> None:
    """A COCO set that the network never saw: facades, and street views generated from held-back photos."""
    held = [annotation for annotation in annotations if annotation.photo.held_back]
    studio, detector = Studio(held, (NOMINAL_SIDE, 384), seed), TextDetector()
    facades = [annotation.photo for annotation in held if annotation.photo.collection == "facades"]
    images, entries, results = [], [], []

    def add(name: str, signs: list[dict[str, object]]) -> Path:
        images.append({"id": len(images), "file_name": name})
        entries.extend({**sign, "image_id": len(images) - 1, "category_id": 1} for sign in signs)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        return folder / name

    shutil.rmtree(folder, ignore_errors=True)
    for photo in facades:
        image = photo.read()
        boxes = photo.boxes("logo") * np.tile(image.shape[1::-1], 2)
        signs = [{"bbox": [*box[:2], *(box[2:] - box[:2])]} for box in boxes]
        block = int(photo.path.stem.removeprefix("img_")) // 10
        shutil.copyfile(photo.path, add(f"facades_{block}/{photo.path.name}", signs))
        results += [
            {
                "image_id": len(images) - 1,
                "category_id": 1,
                "bbox": [*b[:2], *(b[2:] - b[:2])],
                "score": score,
            }
            for b, score in zip(*detector(image), strict=True)
        ]
    for number in range(STREET_PICTURES):
        picture = (
            studio.street() if number % 2 else studio.photo(("streetscapes", "panoramax")[number // 2 % 2])
        )
        studio.add_signs(picture, number % 3)
        cv2.imwrite(str(add(f"streets_{number % 8}/{number}.png", _signs(picture))), picture.image)
    labels = {"images": images, "annotations": entries, "categories": [{"id": 1, "name": "logo"}]}
    (folder / "labels.json").write_text(json.dumps(labels))
    (folder / "ppocr_results.json").write_text(json.dumps(results))


def make_rules(data: Path, held_back: Path, onnx: Path, out: Path, seed: int) -> None:
    network, paper = Network(onnx.read_bytes()), ("pedestrian", "window")
    recipes = {
        "logo": (held_back, SOURCES, (), str(held_back / "ppocr_results.json")),
        "logo_geometry": (data / "facades", paper, ("geometry",), None),
    }
    for old in out.glob("scene_*.onnx"):
        old.unlink()
    for name, (folder, sources, cues, detections) in recipes.items():
        dataset = open_data([folder], ["logo"], DataOptions(detections=detections), training=True)
        plan = make_plan(dataset, TrainOptions(["logo"], sources, cues), network)
        trained = train(dataset, plan, seed, progress=True)
        # Generated views have ragged labels, so the promise of a recall rests on real photos alone.
        real = [scene for scene in trained.scenes if not scene.name.startswith("streets_")]
        calibration = calibrate(real, [scene.maps[prior_name("logo")] for scene in real], "logo")
        target = replace(trained.rules.targets["logo"], calibration=calibration)
        rules_file.save(replace(trained.rules, targets={"logo": target}), out / f"{name}.yaml")
