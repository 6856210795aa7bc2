"""Rules on DINOv2's own features: far dearer to run, for targets that the small network cannot learn."""

import logging
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import IO

import torch
from onnxruntime.quantization import quantize_dynamic
from torch import nn
from torch.nn import functional

from ctx_priming_ros.core.progress import progress_bar
from ctx_priming_ros.learning.plan import Plan
from ctx_priming_ros.learning.scenes import Scene, keep_cues
from ctx_priming_ros.learning.thorough.teacher import DEVIATION, MEAN, PATCH, WIDTH, pretrained
from ctx_priming_ros.primer import Primer
from ctx_priming_ros.prior.network import CELL, EMBEDDING_ALONE, Network
from ctx_priming_ros.prior.rule_set import RuleSet

LONGEST_SIDE = 640  # attention's cost grows with the fourth power of this
SPREAD = 4.0  # features pass a sigmoid that is nearly straight within this, since a few are far larger


class _Embedding(nn.Module):
    """BGR in [0, 255] in, as the scene network takes it; a patch for each two by two of its cells out."""

    def __init__(self) -> None:
        super().__init__()
        self.model = pretrained()

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        pixels = functional.interpolate(
            images[:, [2, 1, 0]], scale_factor=PATCH / (2 * CELL), mode="bilinear"
        )
        mean, deviation = (torch.tensor(255 * values).float()[:, None, None] for values in (MEAN, DEVIATION))
        tokens = self.model((pixels - mean) / deviation).last_hidden_state[:, 1:]
        features = tokens.transpose(1, 2).reshape(1, WIDTH, pixels.shape[2] // PATCH, -1)
        return (features / SPREAD).sigmoid()


def exported() -> bytes:
    """With 8-bit matrices, of which 7 bits are used, since more overflow on processors without VNNI."""
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracer's, about checks of the input's shape
        whole, small = Path(folder, "whole.onnx"), Path(folder, "small.onnx")
        torch.onnx.export(
            _Embedding().eval(),
            (torch.zeros(1, 3, 288, 512),),
            whole,
            input_names=["image"],
            output_names=[EMBEDDING_ALONE],
            dynamic_axes={"image": {2: "rows", 3: "columns"}},
            opset_version=17,
            dynamo=False,
        )
        logging.disable(logging.WARNING)  # it advises a further tool, on the root logger
        try:
            quantize_dynamic(whole, small, ["MatMul"], per_channel=True, reduce_range=True)
        finally:
            logging.disable(logging.NOTSET)
        return small.read_bytes()


def prepare(plan: Plan, scenes: Sequence[Scene], spool: IO[bytes], progress: bool) -> Plan:
    """Give the scenes DINOv2's cues, and return the plan that learns from them."""
    assert plan.network
    network = Network(exported(), min(plan.network.side, LONGEST_SIDE), (), WIDTH)
    plan = plan.on(network)
    primer = Primer(RuleSet(plan.grid, {}, {}, network=network), "onnxruntime", torch.get_num_threads())
    for scene in progress_bar(scenes, "DINOv2", shown=progress):
        keep_cues(scene, primer.cues(scene.frame()), plan.needs, spool)
    return plan
