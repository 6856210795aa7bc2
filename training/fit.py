"""Trains the scene network on generated pictures, with a checkpoint to resume from."""

import math
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from training.network import SceneNetwork
from training.pictures import Studio

SIZE = (288, 256)
BATCH = 16
RATE = 3e-3
OBJECT_WEIGHTS = torch.tensor([4.5, 2.5, 1.0, 0.6, 0.6])  # in the order of OBJECTS
POSITIVE_WEIGHTS = torch.tensor([2.0, 3.0, 3.0, 1.5, 3.0])
GEOMETRY_WEIGHT, DISTILLED_WEIGHT = 0.4, 1.5


class Batches(Dataset):
    """Each step's pictures and targets. They depend on the seed and the step alone."""

    def __init__(self, studio: Studio, seed: int) -> None:
        self.studio, self.seed = studio, seed

    def __getitem__(self, step: int) -> dict[str, torch.Tensor]:
        self.studio.rng = np.random.default_rng([self.seed, step])
        pictures = [vars(self.studio.any_picture()) for _ in range(BATCH)]
        batch = {name: torch.from_numpy(np.stack([p[name] for p in pictures])) for name in pictures[0]}
        weight, unknown, guessed = batch.pop("positive"), batch.pop("unknown"), batch.pop("openings")
        positive = functional.avg_pool2d(weight / 32, 4)
        negative = functional.avg_pool2d(((weight == 0) & (unknown == 0)).float(), 4)
        positive[:, 3:] += negative[:, 3:] * guessed.permute(0, 3, 1, 2)
        negative[:, 3:] *= 1 - guessed.permute(0, 3, 1, 2)
        return {"positive": positive, "negative": negative} | {
            k: v.permute(0, 3, 1, 2) for k, v in batch.items()
        }


def losses(outputs: tuple[torch.Tensor, ...], batch: dict[str, torch.Tensor]) -> torch.Tensor:
    """The weighted loss of each object class, of the geometry and of the distilled features."""
    objects, geometry, distilled = (output.float() for output in outputs)
    entropy = batch["positive"] * POSITIVE_WEIGHTS[:, None, None] * functional.softplus(-objects)
    entropy = entropy + batch["negative"] * functional.softplus(objects)
    classes = -(batch["geometry"] * geometry.log_softmax(1)).sum(1).mean()
    error = ((distilled - batch["distilled"][:, :-1]).square() * batch["distilled"][:, -1:]).mean()
    rest = torch.stack([GEOMETRY_WEIGHT * classes, DISTILLED_WEIGHT * error])
    return torch.cat([entropy.mean((0, 2, 3)) * OBJECT_WEIGHTS, rest])


def fit(network: SceneNetwork, studio: Studio, steps: int, seed: int, checkpoint: Path) -> None:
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
        done = state["step"]
    batches = DataLoader(
        Batches(studio, seed), None, sampler=range(done, steps), num_workers=1, prefetch_factor=8
    )
    progress, recent = tqdm(batches, "Training", steps, initial=done, mininterval=20), torch.zeros(7)
    for step, batch in enumerate(progress, done):
        for group in optimiser.param_groups:
            group["lr"] = RATE * min((step + 1) / 100, 0.5 + 0.5 * math.cos(math.pi * step / steps))
        with torch.autocast("cpu", torch.bfloat16):
            outputs = network(batch["image"].float())
        parts = losses(outputs, batch)
        optimiser.zero_grad()
        parts.sum().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 3.0)
        optimiser.step()
        recent += 0.01 * (parts.detach() - recent)
        progress.set_postfix_str(" ".join(f"{part:.3f}" for part in recent), refresh=False)
        if (step + 1) % 250 == 0 or step + 1 == steps:
            state = {"network": network.state_dict(), "optimiser": optimiser.state_dict(), "step": step + 1}
            torch.save(state, checkpoint.with_suffix(".partial"))
            checkpoint.with_suffix(".partial").replace(checkpoint)
