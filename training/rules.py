"""Makes the shipped rule sets with the package's own trainer."""

from dataclasses import replace
from pathlib import Path

from ctx_priming_ros.io import rules_file
from ctx_priming_ros.io.inputs import DataOptions, open_data
from ctx_priming_ros.learning.calibration import calibrate
from ctx_priming_ros.learning.plan import TrainOptions, make_plan
from ctx_priming_ros.learning.thorough.trunk import EMBEDDING
from ctx_priming_ros.learning.training import train
from ctx_priming_ros.prior.network import CELL, LETTERING_HEIGHT, Network
from ctx_priming_ros.prior.rule_set import prior_name
from training.network import LIKELIHOODS

SOURCES = ("signboard", "lettering", "pedestrian", "window")
LOGO_SIDE = 640  # against 512, a sixth less area for the same recall, in 1.4 times the time


def make_rules(data: Path, held_back: Path, onnx: Path, out: Path, seed: int) -> None:
    network, paper = (
        Network(onnx.read_bytes(), likelihoods=LIKELIHOODS, embedding=EMBEDDING),
        ("pedestrian", "window"),
    )
    recipes = {
        "logo": (held_back, SOURCES, (), str(held_back / "ppocr_results.json")),
        "logo_geometry": (data / "facades", paper, ("geometry",), None),
    }
    for name, (folder, sources, cues, detections) in recipes.items():
        dataset = open_data([folder], ["logo"], DataOptions(detections=detections), training=True)
        plan = make_plan(dataset, TrainOptions(["logo"], sources, cues), network)
        if name == "logo":
            plan = replace(plan, grid=LOGO_SIDE // CELL, network=replace(network, side=LOGO_SIDE))
        trained = train(dataset, plan, seed, progress=True)
        # Some drawn signs cannot be seen, so the promise of a recall rests on real photos alone.
        real = [scene for scene in trained.scenes if not scene.name.startswith("drawn_")]
        calibration = calibrate(real, [scene.maps[prior_name("logo")] for scene in real], "logo")
        target = replace(trained.rules.targets["logo"], calibration=calibration)
        if name == "logo":
            target = replace(target, thickness_map=LETTERING_HEIGHT)
        rules_file.save(replace(trained.rules, targets={"logo": target}), out / f"{name}.yaml")
