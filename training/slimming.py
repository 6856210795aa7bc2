"""Narrows a trained network where it is dearest to run: in the blocks that see the most pixels."""

import torch
from torch import nn

from training.network import SceneNetwork, keep_channels

# Inner channels, from the stem to the last block at stride 16. OpenCV computes three at a time.
WIDTHS = (12, 42, 54, 66, 162, 162, 90, 108)


def _most_telling(covariance: torch.Tensor, weight: torch.Tensor, count: int) -> torch.Tensor:
    """Channels chosen one by one, each explaining the most of what is left of `weight`'s output."""
    rest, chosen = covariance.clone(), []
    for _ in range(count):
        best = int(((weight @ rest).square().sum(0) / rest.diagonal().clip(1e-6)).argmax())
        rest -= torch.outer(rest[best], rest[best]) / rest[best, best]
        chosen.append(best)
    return torch.tensor(sorted(chosen))


def _input_of(layer: nn.Module, network: SceneNetwork, images: torch.Tensor) -> torch.Tensor:
    """(C, N) values that reach a layer."""
    seen = []
    with layer.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0])):
        network(images)
    return seen[0].transpose(0, 1).flatten(1).double()


@torch.no_grad()
def slim(network: SceneNetwork, images: torch.Tensor) -> None:
    """Cut each block to its width, and refit its projection by least squares on these pictures."""
    network.eval()
    first, *blocks = [block for stage in (*network.to8, *network.to16) for block in stage]
    parts = [((*network.stem, first.conv_dw, first.bn1), first.conv_pw, first.bn2)]
    parts += [((b.conv_pw, b.bn1, b.conv_dw, b.bn2), b.conv_pwl, b.bn3) for b in blocks]
    for (inner, projection, norm), width in zip(parts, WIDTHS, strict=True):
        values, weight = _input_of(projection, network, images), projection.weight.flatten(1).double()
        covariance, mean = values.cov(), values.mean(1)
        gain = norm.weight / (norm.running_var + norm.eps).sqrt()
        keep = _most_telling(covariance, gain[:, None] * weight, width)
        refitted = weight @ covariance[:, keep] @ covariance[keep][:, keep].inverse()
        keep_channels(inner, keep)
        projection.weight.data = refitted.float()[..., None, None]
        norm.running_mean += (refitted @ mean[keep] - weight @ mean).float()
