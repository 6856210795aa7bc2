"""The scene network, and its export to an ONNX file that OpenCV 4.5.4 and later can run.

Only 1x1 and depthwise 3x3 convolutions with ReLU are used: OpenCV 4.6 runs a depthwise 5x5 or a
dilated one 10 to 20 times slower.
"""

import copy
from collections.abc import Sequence
from pathlib import Path

import timm
import torch
from torch import nn
from torch.nn import functional

BACKBONE = "tf_mobilenetv3_small_minimal_100.in1k"
OBJECTS = ("signboard", "lettering", "pedestrian", "window", "door")
GEOMETRY = ("ground", "sky", "planar", "porous", "solid")
FINE, COARSE = 48, 128  # channels of the embedding from stride 8 and from stride 16
DISTILLED = 96  # principal components of DINOv2's features that the embedding learns to predict
SOFTENING = 3.0  # object logits are divided by this, so that 8 bits keep the order of low scores


def pointwise(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 1, bias=False), nn.BatchNorm2d(outputs))


def separable(channels: int) -> nn.Sequential:
    depthwise = nn.Conv2d(channels, channels, 3, padding=1, groups=channels, bias=False)
    return nn.Sequential(nn.ReLU(), depthwise, *pointwise(channels, channels))


def doubled(maps: torch.Tensor) -> torch.Tensor:
    return functional.interpolate(maps, scale_factor=2.0, mode="nearest")


def keep_channels(layers: Sequence[nn.Module], keep: torch.Tensor) -> None:
    """Drop the other output channels of these convolutions and batch norms."""
    for layer in layers:
        for tensor in [*layer.parameters(), *layer.buffers()]:
            if tensor.ndim:
                tensor.data = tensor.data[keep]
        if getattr(layer, "groups", 1) > 1:
            layer.groups = len(keep)


def lighten(block: nn.Module, channels: int) -> None:
    """Keep a stride-32 block's strongest channels, and pad its rows before it expands them.

    OpenCV 4.6 has a fast depthwise path only for inputs at least 18 wide, and these are 16 wide.
    """
    strength = block.bn2.weight.abs() * block.conv_pwl.weight.flatten(1).norm(dim=0)
    keep = strength.argsort(descending=True)[:channels]
    keep_channels((block.conv_pw, block.bn1, block.conv_dw, block.bn2), keep)
    block.conv_pwl.weight.data = block.conv_pwl.weight.data[:, keep]
    block.conv_pw.padding, block.conv_dw.padding = (0, 1), (1, 0)


class Subsampled(nn.Conv2d):
    """A depthwise convolution of stride 2. PyTorch's CPU gradient for stride 1 is far quicker."""

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        if not self.training:
            return super().forward(maps)
        dense = functional.conv2d(maps, self.weight, padding=1, groups=self.groups)
        return dense[:, :, ::2, ::2].contiguous(memory_format=torch.channels_last)


class SceneNetwork(nn.Module):
    """(N, 3, H, W) BGR in [0, 255] in; H and W are multiples of 32."""

    def __init__(self, pretrained: bool = False) -> None:
        super().__init__()
        backbone = timm.create_model(BACKBONE, pretrained=pretrained, pad_type="")
        with torch.no_grad():  # from RGB in [-1, 1] to raw BGR
            weight = backbone.conv_stem.weight
            backbone.bn1.running_mean += weight.sum((1, 2, 3))
            weight.copy_(weight.flip(1))
            for block in backbone.blocks[4][1:]:
                lighten(block, 352)
        for layer in backbone.blocks.modules():
            if isinstance(layer, nn.Conv2d) and layer.stride == (2, 2):
                layer.__class__ = Subsampled
        self.stem = nn.Sequential(backbone.conv_stem, backbone.bn1)
        self.to8, self.to16, self.to32 = backbone.blocks[:2], backbone.blocks[2:4], backbone.blocks[4]
        self.from32, self.beside16 = pointwise(96, COARSE), pointwise(48, COARSE)
        self.from16, self.beside8 = pointwise(COARSE, FINE), pointwise(24, FINE)
        self.mix16 = nn.ModuleList(separable(COARSE) for _ in range(2))
        self.mix8 = nn.ModuleList(separable(FINE) for _ in range(2))
        self.objects = nn.Conv2d(FINE, len(OBJECTS), 1)
        self.geometry = nn.Conv2d(FINE, len(GEOMETRY), 1)
        self.distil = nn.Conv2d(FINE + COARSE, DISTILLED, 1)
        nn.init.constant_(self.objects.bias, -3.0)

    def features(self, pixels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        at8 = self.to8(self.stem(pixels))
        at16 = self.to16(at8)
        coarse = doubled(self.from32(self.to32(at16))) + self.beside16(at16)
        for block in self.mix16:
            coarse = coarse + block(coarse)
        coarse = coarse.relu()
        fine = doubled(self.from16(coarse)) + self.beside8(at8)
        for block in self.mix8:
            fine = fine + block(fine)
        return fine.relu(), coarse

    def forward(self, images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Object logits and geometry logits at stride 8; predicted DINOv2 features at stride 16."""
        fine, coarse = self.features(images / 127.5)
        both = torch.cat([functional.avg_pool2d(fine, 2), coarse], 1)
        return self.objects(fine), self.geometry(fine), self.distil(both)


def _join_projections(first: nn.Module, second: nn.Module) -> None:
    """One block ends in a 1x1 convolution and the next begins with one, with no ReLU between them."""
    ending, weight = nn.utils.fuse_conv_bn_eval(first.conv_pw, first.bn2), second.conv_pw.weight.flatten(1)
    second.bn1.running_mean -= weight @ ending.bias
    second.conv_pw.weight.data = (weight @ ending.weight.flatten(1))[..., None, None]
    first.conv_pw = first.bn2 = nn.Identity()


class _Deployed(nn.Module):
    def __init__(self, network: SceneNetwork) -> None:
        super().__init__()
        self.network = copy.deepcopy(network).to(memory_format=torch.contiguous_format).eval()
        with torch.no_grad():
            _join_projections(self.network.to8[0][0], self.network.to8[1][0])
            self.network.stem[0].weight /= 127.5
            self.network.objects.weight /= SOFTENING
            self.network.objects.bias /= SOFTENING

    def forward(self, images: torch.Tensor) -> tuple[torch.Tensor, ...]:
        fine, coarse = self.network.features(images)
        objects = self.network.objects(fine).sigmoid()
        geometry = self.network.geometry(fine).softmax(1)
        return torch.cat([objects, geometry], 1), fine, coarse


def export(network: SceneNetwork, path: Path) -> None:
    outputs = ["likelihoods", "fine", "coarse"]
    torch.onnx.export(
        _Deployed(network).eval(),
        (torch.zeros(1, 3, 288, 512),),
        str(path),
        input_names=["image"],
        output_names=outputs,
        dynamic_axes={name: {2: f"{name}_rows", 3: f"{name}_columns"} for name in ["image", *outputs]},
        opset_version=11,
        dynamo=False,
    )
