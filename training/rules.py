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
from ctx_priming_ros.prior.rule_set import RuleSet, prior_name
from training.network import LIKELIHOODS

SOURCES = ("signboard", "lettering", "pedestrian", "window")
LOGO_SIDE = 640  # against 512, a sixth less area for the same recall, in 1.4 times the time
FINE_SIDE = 960  # sees a 1080p frame as closely as LOGO_SIDE sees a 720p one, so the same rule serves


def _network(onnx: Path, side: int) -> Network:
    return Network(onnx.read_bytes(), side, LIKELIHOODS, EMBEDDING)


def _learn(
    folder: Path, options: TrainOptions, network: Network, seed: int, detections: str | None = None
) -> RuleSet:
    dataset = open_data([folder], ["logo"], DataOptions(detections=detections), training=True)
    plan = replace(make_plan(dataset, options, network), grid=LOGO_SIDE // CELL)
    trained = train(dataset, plan, seed, progress=True)
    # Some drawn signs cannot be seen, so the promise of a recall rests on real photos alone.
    real = [scene for scene in trained.scenes if not scene.name.startswith("drawn_")]
    calibration = calibrate(real, [scene.maps[prior_name("logo")] for scene in real], "logo")
    target = replace(trained.rules.targets["logo"], calibration=calibration)
    return replace(trained.rules, targets={"logo": target})


def make_rules(data: Path, held_back: Path, shipped: Path, proxy: Path, out: Path, seed: int) -> None:
    options, words = TrainOptions(["logo"], SOURCES), str(held_back / "ppocr_results.json")
    logo = _learn(held_back, options, _network(proxy, LOGO_SIDE), seed, words)
    # These two were chosen on the malls that docs/model.md names.
    calibration = replace(logo.targets["logo"].calibration, split=0.05, follow=0.1)
    target = replace(logo.targets["logo"], calibration=calibration, thickness_map=LETTERING_HEIGHT)
    logo = replace(logo, targets={"logo": target}, network=_network(shipped, LOGO_SIDE))
    rules_file.save(logo, out / "logo.yaml")
    fine = replace(logo, grid=FINE_SIDE // CELL, network=_network(shipped, FINE_SIDE))
    rules_file.save(fine, out / "logo_fine.yaml")

    options = TrainOptions(["logo"], ("pedestrian", "window"), ("geometry",))
    geometry = _learn(data / "facades", options, _network(shipped, Network.side), seed)
    rules_file.save(geometry, out / "logo_geometry.yaml")
