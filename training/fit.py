"""Trains the scene network on generated pictures, with a checkpoint to resume from."""

import math
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional
from tqdm import trange

from training.network import SceneNetwork
from training.pictures import Picture, Studio

SIZE = (288, 256)
BATCH = 16
OBJECT_WEIGHTS = torch.tensor([3.0, 2.0, 1.0, 0.6, 0.6])  # in the order of OBJECTS
POSITIVE_WEIGHTS = torch.tensor([3.0, 4.0, 3.0, 1.5, 3.0])
GEOMETRY_WEIGHT, DISTILLED_WEIGHT = 0.4, 1.5


def _stack(pictures: list[Picture], field: str) -> torch.Tensor:
    stacked = torch.from_numpy(np.stack([getattr(p, field) for p in pictures])).float()
    return stacked if field in ("positive", "unknown") else stacked.permute(0, 3, 1, 2)


def losses(outputs: tuple[torch.Tensor, ...], pictures: list[Picture]) -> torch.Tensor:
    """The weighted loss of each object class, of the geometry and of the distilled features."""
    objects, geometry, distilled = (output.float() for output in outputs)
    weight, unknown = _stack(pictures, "positive") / 32, _stack(pictures, "unknown")
    positive = functional.avg_pool2d(weight, 4)
    negative = functional.avg_pool2d((weight == 0) * (1 - unknown), 4)
    guessed = _stack(pictures, "openings")
    positive[:, 3:] += negative[:, 3:] * guessed
    negative[:, 3:] *= 1 - guessed
    entropy = positive * POSITIVE_WEIGHTS[:, None, None] * functional.softplus(-objects)
    entropy = entropy + negative * functional.softplus(objects)
    classes = -(_stack(pictures, "geometry") * geometry.log_softmax(1)).sum(1).mean()
    target = _stack(pictures, "distilled")
    error = ((distilled - target[:, :-1]).square() * target[:, -1:]).mean()
    rest = torch.stack([GEOMETRY_WEIGHT * classes, DISTILLED_WEIGHT * error])
    return torch.cat([entropy.mean((0, 2, 3)) * OBJECT_WEIGHTS, rest])


def fit(network: SceneNetwork, studio: Studio, steps: int, rate: float, checkpoint: Path) -> None:
    network.to(memory_format=torch.channels_last).train()
    for first_layers in (network.stem, network.to8[0]):  # general already, and the dearest to train
        first_layers.requires_grad_(False)
    groups = [
        {"params": [p for p in network.parameters() if p.ndim > 1], "weight_decay": 0.05},
        {"params": [p for p in network.parameters() if p.ndim == 1], "weight_decay": 0.0},
    ]
    optimiser, done = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True), 0
    if checkpoint.exists():
        state = torch.load(checkpoint)
        network.load_state_dict(state["network"])
        optimiser.load_state_dict(state["optimiser"])
        studio.rng.bit_generator.state, done = state["rng"], state["step"]
    recent = torch.zeros(7)
    progress = trange(done, steps, mininterval=20)
    for step in progress:
        for group in optimiser.param_groups:
            group["lr"] = rate * min((step + 1) / 100, 0.5 + 0.5 * math.cos(math.pi * step / steps))
        pictures = [studio.any_picture() for _ in range(BATCH)]
        with torch.autocast("cpu", torch.bfloat16):
            outputs = network(_stack(pictures, "image"))
        parts = losses(outputs, pictures)
        optimiser.zero_grad()
        parts.sum().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 3.0)
        optimiser.step()
        recent += 0.02 * (parts.detach() - recent)
        progress.set_postfix_str(" ".join(f"{part:.3f}" for part in recent), refresh=False)
        if (step + 1) % 250 == 0 or step + 1 == steps:
            state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
            partial = checkpoint.with_suffix(".partial")
            torch.save({**state, "rng": studio.rng.bit_generator.state, "step": step + 1}, partial)
            partial.replace(checkpoint)
