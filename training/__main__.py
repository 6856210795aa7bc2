"""Remakes the scene network and the rule sets that use it. Run it again to resume."""

import argparse
from pathlib import Path

import cv2
import torch

from ctx_priming_ros.io.rules_file import SHIPPED
from ctx_priming_ros.prior.network import Network
from training import teachers
from training.annotate import annotate
from training.fit import SIZE, fit, new_batch
from training.held_back import write_held_back
from training.network import INHERITED, SceneNetwork
from training.photos import training_photos
from training.rules import make_rules
from training.studio import Studio

PARENT = SHIPPED / "scene_9e43cc6b25d3.onnx"  # the network of format 1 rules

parser = argparse.ArgumentParser("python -m training", description=__doc__)
parser.add_argument("data", type=Path, help="the folder that holds facades, open_streets and open_places")
parser.add_argument("--work", type=Path, default=Path("out/training"), help="for caches and checkpoints")
parser.add_argument("--out", type=Path, default=Path("config"))
parser.add_argument("--rounds", type=int, default=1280, help="of 256 new pictures, each seen twice")
parser.add_argument("--seed", type=int, default=0)
arguments = parser.parse_args()
work, seed, parent = arguments.work, arguments.seed, Network(PARENT.read_bytes())
torch.set_num_threads(1)
cv2.setNumThreads(1)
onnx, held_back = work / "scene.onnx", work / "held_back"

if not onnx.exists():
    photos = training_photos(arguments.data)
    teachers.describe_patches(photos, work)
    teachers.read_words(photos, work)
    annotations = annotate(photos, work, parent)
    if not (held_back / "labels.json").exists():
        write_held_back(annotations, held_back, seed)

    torch.manual_seed(seed)
    studio = Studio([annotation for annotation in annotations if not annotation.photo.held_back], SIZE, seed)
    network, pictures = SceneNetwork(), torch.cat([new_batch(studio)["image"] for _ in range(8)])
    network.start_from(parent.onnx, pictures.permute(0, 3, 1, 2).float(), INHERITED)
    fit(network, studio, arguments.rounds, seed, work / "scene.pt")
    onnx.write_bytes(network.exported())

make_rules(arguments.data, held_back, onnx, arguments.out, seed)
