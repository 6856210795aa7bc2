"""Remakes the scene network and the rule sets that use it. Run it again to resume."""

import argparse
import shutil
from pathlib import Path

import cv2
import torch

from ctx_priming_ros.io.rules_file import SHIPPED
from ctx_priming_ros.prior.network import Network
from training import teachers
from training.annotate import Annotation, annotate
from training.fit import SIZE, fit, new_batch
from training.held_back import write_held_back
from training.network import INHERITED, SceneNetwork
from training.photos import training_photos
from training.rules import make_rules
from training.studio import Studio

PARENT = SHIPPED / "scene_9e43cc6b25d3.onnx"  # the network of format 1 rules
# After this share of the rounds, the run forks. The network that ships then learns from all photos. Its
# proxy never sees the held-back ones, and so shows the rules how it scores photos that are new to it.
SHARED = 0.75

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
held_back = work / "held_back"
shipped, proxy = work / "shipped.onnx", work / "proxy.onnx"


def learn(annotations: list[Annotation], last: int, checkpoint: Path) -> SceneNetwork:
    torch.manual_seed(seed)
    studio = Studio(annotations, SIZE, seed)
    network, pictures = SceneNetwork(), torch.cat([new_batch(studio)["image"] for _ in range(8)])
    network.start_from(parent.onnx, pictures.permute(0, 3, 1, 2).float(), INHERITED)
    fit(network, studio, arguments.rounds, last, seed, checkpoint)
    return network


if not (shipped.exists() and proxy.exists()):
    photos = training_photos(arguments.data)
    teachers.describe_patches(photos, work)
    teachers.read_words(photos, work)
    annotations = annotate(photos, work, parent)
    if not (held_back / "labels.json").exists():
        write_held_back(annotations, held_back, seed)

    seen, held = ([a for a in annotations if a.photo.held_back == held] for held in (False, True))
    if not shipped.with_suffix(".pt").exists():
        learn(seen, round(SHARED * arguments.rounds), work / "shared.pt")
    # The held-back photos count twice, as they have less time to be learned.
    for onnx, lessons in ((shipped, seen + 2 * held), (proxy, seen)):
        if not onnx.with_suffix(".pt").exists():
            shutil.copyfile(work / "shared.pt", onnx.with_suffix(".pt"))
        if not onnx.exists():
            onnx.write_bytes(learn(lessons, arguments.rounds, onnx.with_suffix(".pt")).exported())

make_rules(arguments.data, held_back, shipped, proxy, arguments.out, seed)
