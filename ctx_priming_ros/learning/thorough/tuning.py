"""Fine-tunes the scene network to mark the targets, while it learns the teacher's features."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ctx_priming_ros.learning.thorough.crops import Lesson, crops
from ctx_priming_ros.learning.thorough.optimiser import Optimiser
from ctx_priming_ros.learning.thorough.teacher import quick_type
from ctx_priming_ros.learning.thorough.trunk import COARSE, FINE, SOFTENING, Trunk, doubled

BATCH = 12
RATE = 1.5e-3
POSITIVE_WEIGHT = 4.0
FEATURE_WEIGHT = 1.0


class Tuned(Trunk):
    def __init__(self, targets: int, features: int) -> None:
        super().__init__()
        self.marks = nn.Conv2d(FINE, targets, 1)
        self.distil_fine, self.distil_coarse = nn.Conv2d(FINE, features, 1), nn.Conv2d(COARSE, features, 1)
        for head in (self.marks, self.distil_fine, self.distil_coarse):
            nn.init.zeros_(head.weight)
        nn.init.constant_(self.marks.bias, -0.5)

    def likelihoods(self, fine: torch.Tensor) -> torch.Tensor:
        return self.marks(fine).sigmoid()

    def loss(self, images: torch.Tensor, truth: torch.Tensor, features: torch.Tensor) -> torch.Tensor:
        with torch.autocast("cpu", torch.bfloat16, enabled=quick_type() == torch.bfloat16):
            fine, coarse, *_ = self.features(images.to(quick_type()))
            odds = self.marks(fine).float() * SOFTENING
            guessed = (self.distil_fine(fine) + doubled(self.distil_coarse(coarse))).float()
        positive, negative = truth.chunk(2, 1)
        entropy = POSITIVE_WEIGHT * positive * functional.softplus(-odds) + negative * functional.softplus(
            odds
        )
        error = (guessed - features[:, :-1]).square().mean(1) * features[:, -1]
        return entropy.sum(1).mean() + FEATURE_WEIGHT * error.mean()


def tune(
    parent: bytes, lessons: Sequence[Lesson], steps: int, seed: int, tick: Callable[[], object]
) -> bytes:
    """The ONNX file of a network that starts as `parent`, and has one likelihood for each target."""
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)

    def batch(count: int) -> list[torch.Tensor]:
        return [torch.from_numpy(part).permute(0, 3, 1, 2) for part in crops(rng, lessons, count)]

    network = Tuned(lessons[0].truth.shape[2] // 2, lessons[0].features.shape[2] - 1)
    network.start_from(parent, batch(4 * BATCH)[0].float())
    network.freeze_stem()
    optimiser = Optimiser(network)
    for step in range(steps):
        optimiser.step(network.loss(*batch(BATCH)), RATE * min((step + 1) / 30, 1, 2 * (1 - step / steps)))
        tick()
    return network.exported()
