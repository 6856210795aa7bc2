"""Remakes the scene network and the rule sets that use it. Run it again to resume."""

import argparse
from pathlib import Path

import cv2
import torch

from training import teachers
from training.annotate import annotate
from training.fit import SIZE, Batches, fit
from training.network import SceneNetwork, export
from training.photos import training_photos
from training.pictures import Studio
from training.rules import make_rules, write_held_back
from training.slimming import slim

parser = argparse.ArgumentParser("python -m training", description=__doc__)
parser.add_argument("data", type=Path, help="the folder that holds facades and open_streets")
parser.add_argument("--work", type=Path, default=Path("out/training"), help="for caches and checkpoints")
parser.add_argument("--out", type=Path, default=Path("config"))
parser.add_argument("--steps", type=int, nargs=2, default=(18_000, 24_000), help="before and after slimming")
parser.add_argument("--seed", type=int, default=0)
arguments = parser.parse_args()
work, seed = arguments.work, arguments.seed
torch.set_num_threads(1)  # a second core makes the pictures
cv2.setNumThreads(1)

photos = training_photos(arguments.data)
for teacher in (teachers.describe_patches, teachers.read_words, teachers.find_objects):
    teacher(photos, work)
annotations = annotate(photos, work)

torch.manual_seed(seed)
network = SceneNetwork(pretrained=True)
studio = Studio([annotation for annotation in annotations if not annotation.photo.held_back], SIZE, seed)
fit(network, studio, arguments.steps[0], seed, work / "wide.pt")
studio.varied, batches = True, Batches(studio, seed + 1)
slim(network, torch.cat([batches[step]["image"] for step in range(8)]).float())
fit(network, studio, arguments.steps[1], seed + 1, work / "slim.pt")
export(network, work / "scene.onnx")

write_held_back(annotations, work / "held_back", seed)
make_rules(arguments.data, work / "held_back", work / "scene.onnx", arguments.out, seed)
