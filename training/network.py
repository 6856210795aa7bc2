"""The scene network's heads."""

import torch
from torch import nn

from ctx_priming_ros.learning.thorough.trunk import COARSE, FINE, SOFTENING, Trunk, doubled
from ctx_priming_ros.prior.network import GEOMETRY, LETTERING_HEIGHT, OBJECTS

LIKELIHOODS = (*OBJECTS, *GEOMETRY, LETTERING_HEIGHT)
INHERITED = 2  # the heads that the parent network has
DISTILLED = 96  # principal components of DINOv2's features that the embedding learns to predict


class SceneNetwork(Trunk):
    def __init__(self) -> None:
        super().__init__()
        self.objects = nn.Conv2d(FINE, len(OBJECTS), 1)
        self.geometry = nn.Conv2d(FINE, len(GEOMETRY), 1)
        self.height = nn.Conv2d(FINE, 1, 1)
        self.distil_fine, self.distil_coarse = nn.Conv2d(FINE, DISTILLED, 1), nn.Conv2d(COARSE, DISTILLED, 1)
        for head in (self.distil_fine, self.distil_coarse):
            nn.init.zeros_(head.weight)

    def likelihoods(self, fine: torch.Tensor) -> torch.Tensor:
        maps = [self.objects(fine).sigmoid(), self.geometry(fine).softmax(1), self.height(fine).sigmoid()]
        return torch.cat(maps, 1)

    def guesses(self, images: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """At stride 8: logits of the objects, the geometry and the lettering's height; DINOv2's features."""
        fine, coarse, *_ = self.features(images)
        distilled = self.distil_fine(fine) + doubled(self.distil_coarse(coarse))
        return self.objects(fine) * SOFTENING, self.geometry(fine), self.height(fine), distilled
