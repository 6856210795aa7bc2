"""The options of `train --thorough`."""

import argparse
import importlib.util
import logging
from collections.abc import Iterator
from pathlib import Path

from ctx_priming_ros.core.errors import DataError, PrimingError
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.io import inputs
from ctx_priming_ros.io.dataset import Dataset
from ctx_priming_ros.learning.plan import Plan
from ctx_priming_ros.learning.training import Trained

log = logging.getLogger(__name__)
STEPS = 1000
EXTRA = ("torch", "transformers", "onnx", "onnxruntime")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--thorough",
        action="store_true",
        help="tune the network for the targets, or use DINOv2: some minutes, and needs the `thorough` extra",
    )
    parser.add_argument(
        "--unlabelled",
        type=Path,
        action="append",
        default=[],
        metavar="INPUT",
        help="with --thorough: more photos, a video or a bag of the same places",
    )
    parser.add_argument(
        "--network",
        choices=("best", "small", "dinov2"),
        help="with --thorough: the rules' network (best: the small one, unless DINOv2 needs far less area)",
    )
    parser.add_argument("--steps", type=int, metavar="N", help=f"with --thorough: how long to tune ({STEPS})")


def check(arguments: argparse.Namespace) -> None:
    if not arguments.thorough and (arguments.unlabelled or arguments.network or arguments.steps is not None):
        raise PrimingError("--unlabelled, --network and --steps need --thorough")
    if arguments.network == "dinov2" and (arguments.unlabelled or arguments.steps is not None):
        raise PrimingError(
            "--unlabelled and --steps tune the small network; leave them out with --network dinov2"
        )
    if arguments.thorough and (arguments.cues or arguments.sources or arguments.model):
        raise PrimingError("--thorough chooses the sources itself; leave out --cues, --sources and --model")
    if arguments.steps is not None and arguments.steps < 2:
        raise PrimingError(f"--steps must be 2 or more, not {arguments.steps}")
    if missing := [path for path in arguments.unlabelled if not path.exists()]:
        raise DataError(f"{missing[0]} does not exist")


def _frames(arguments: argparse.Namespace) -> Iterator[Frame]:
    for path in arguments.unlabelled:
        for shot in inputs.frames(path, arguments.topic):
            if isinstance(shot, DataError):
                log.warning("left out: %s", shot)
            else:
                yield shot.frame


def train(dataset: Dataset, plan: Plan, arguments: argparse.Namespace) -> Trained:
    if missing := [name for name in EXTRA if not importlib.util.find_spec(name)]:
        raise PrimingError(f"--thorough needs `pip install {' '.join(missing)}`")
    from ctx_priming_ros.learning.thorough.trainer import train_thoroughly

    steps, network = arguments.steps or STEPS, arguments.network or "best"
    return train_thoroughly(dataset, plan, _frames(arguments), steps, network, arguments.seed, True)
