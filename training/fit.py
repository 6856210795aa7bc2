"""Trains the scene network on generated pictures, with a checkpoint to resume from."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from torch.nn import functional
from torch.utils.data import default_collate
from tqdm import tqdm

from ctx_priming_ros.learning.thorough.optimiser import Optimiser
from training.annotate import GUESSED
from training.network import SceneNetwork
from training.picture import Picture
from training.studio import Studio

SIZE = (288, 256)
BATCH = 16
ROUND = 16  # batches of new pictures, which are then seen once more: mirrored, and in other company
RATE = 1.8e-3
STEM_SHARE = 0.12  # the first share of the steps, in which the stem learns too
COOLING = 0.85  # the last share of the steps, in which the rate falls to 0
OBJECT_WEIGHTS = torch.tensor([4.5, 5.0, 0.8, 0.4, 0.4])  # in the order of OBJECTS
POSITIVE_WEIGHTS = torch.tensor([2.0, 3.0, 3.0, 1.5, 3.0])
GEOMETRY_WEIGHT, HEIGHT_WEIGHT, DISTILLED_WEIGHT = 0.2, 1.0, 1.2

Batch = dict[str, torch.Tensor]


def _on_cells(planes: np.ndarray) -> np.ndarray:
    """(C, H/2, W/2) uint8 planes, averaged to (H/8, W/8, C)."""
    pooled = cv2.resize(np.vstack(planes), None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    return np.float32(np.dstack(np.vsplit(pooled, len(planes))))


def _targets(picture: Picture) -> dict[str, torch.Tensor]:
    positive = _on_cells(picture.positive) / 32
    negative = _on_cells(np.uint8((picture.positive | picture.unknown) == 0) * 255) / 255
    positive[..., GUESSED] += negative[..., GUESSED] * picture.guessed
    negative[..., GUESSED] *= 1 - picture.guessed
    arrays = {
        "image": picture.image,
        "positive": positive,
        "negative": negative,
        "geometry": picture.geometry,
        "height": np.float32(picture.height[2::4, 2::4, None]) / 255,
        "weight": picture.distilled[..., -1:].copy(),
    }
    distilled = torch.from_numpy(picture.distilled)[..., :-1].bfloat16()
    return {name: torch.from_numpy(array) for name, array in arrays.items()} | {"distilled": distilled}


def new_batch(studio: Studio) -> Batch:
    """Pictures and their targets, each as (N, rows, columns, C)."""
    return default_collate([_targets(studio.any_picture()) for _ in range(BATCH)])


def _batches(studio: Studio, seed: int, first: int, last: int) -> Iterator[Batch]:
    """The batches of these rounds. They depend on the seed and the round alone."""
    for number in range(first, last):
        studio.reseed(seed, number)
        fresh = [new_batch(studio) for _ in range(ROUND)]
        yield from fresh
        for place in studio.rng.permutation(ROUND):
            # One picture of each batch, as BATCH equals ROUND.
            yield {name: torch.stack([batch[name][place] for batch in fresh]).flip(2) for name in fresh[0]}


def losses(outputs: tuple[torch.Tensor, ...], batch: Batch) -> torch.Tensor:
    """The weighted loss of each object class, the geometry, the height and the distilled features."""
    *small, distilled = (output.permute(0, 2, 3, 1) for output in outputs)
    objects, geometry, height = (output.float() for output in small)
    entropy = batch["positive"] * POSITIVE_WEIGHTS * functional.softplus(-objects)
    entropy = entropy + batch["negative"] * functional.softplus(objects)
    classes = -(batch["geometry"] * geometry.log_softmax(3)).sum(3).mean()
    known = batch["height"] > 0
    misjudged = ((height.sigmoid() - batch["height"]).abs() * known).sum() / known.sum().clip(100)
    error = ((distilled - batch["distilled"]).square().mean(3, keepdim=True) * batch["weight"]).mean()
    rest = torch.stack([GEOMETRY_WEIGHT * classes, HEIGHT_WEIGHT * misjudged, DISTILLED_WEIGHT * error])
    return torch.cat([entropy.mean((0, 1, 2)) * OBJECT_WEIGHTS, rest])


def fit(network: SceneNetwork, studio: Studio, rounds: int, last: int, seed: int, checkpoint: Path) -> None:
    """Go on from the checkpoint, if there is one, to round `last` of a schedule of `rounds`."""
    optimiser, done = Optimiser(network), 0
    if checkpoint.exists():
        state = torch.load(checkpoint)
        network.load_state_dict(state["network"])
        for part, saved in zip(optimiser.parts, state["optimiser"], strict=True):
            part.load_state_dict(saved)
        done = state["step"]
    steps, batches = 2 * ROUND * rounds, _batches(studio, seed, done // (2 * ROUND), last)
    progress, recent = tqdm(batches, "Training", steps, initial=done, mininterval=20), torch.zeros(8)
    for step, batch in enumerate(progress, done):
        if step >= STEM_SHARE * steps:
            network.freeze_stem()
        with torch.autocast("cpu", torch.bfloat16):
            outputs = network.guesses(batch["image"].permute(0, 3, 1, 2).bfloat16())
        parts = losses(outputs, batch)
        optimiser.step(parts.sum(), RATE * min((step + 1) / 200, 1, (1 - step / steps) / COOLING))
        recent += 0.01 * (parts.detach() - recent)
        progress.set_postfix_str(" ".join(f"{part:.3f}" for part in recent), refresh=False)
        if (step + 1) % (2 * ROUND) == 0:
            saved = [part.state_dict() for part in optimiser.parts]
            state = {"network": network.state_dict(), "optimiser": saved, "step": step + 1}
            torch.save(state, checkpoint.with_suffix(".partial"))
            checkpoint.with_suffix(".partial").replace(checkpoint)
