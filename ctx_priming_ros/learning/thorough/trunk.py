"""The scene network without its heads, and its way from and to an ONNX file that OpenCV 4.5.4 can run.

It is MobileNetV3-small "minimal", at other widths, with a small decoder. Only 1x1 and depthwise 3x3
convolutions with ReLU are used: OpenCV 4.6 runs a depthwise 5x5 or a dilated one 10 to 20 times slower.
Inner widths are multiples of 16, since onnxruntime takes a slow path for some others.
"""

import copy
import io
import warnings

import onnx
import torch
from torch import nn
from torch.nn import functional

from ctx_priming_ros.prior.network import OUTPUTS

FINE, COARSE = 48, 128  # channels of the decoder at stride 8 and at stride 16
EMBEDDING = FINE + 32 + COARSE + 48  # with the backbone's, which keep what the decoder had no use for
SOFTENING = 3.0  # object logits are divided by this, so that 8 bits keep the order of low scores
WEIGHT_SIZE = 0.2  # of a filter ahead of a batch norm: it sets how much a step of the optimiser is


class Unit(nn.Module):
    """A convolution. While it trains, a batch norm follows it, which `fold` takes back in."""

    def __init__(self, inputs: int, outputs: int, side: int = 1, stride: int = 1, groups: int = 1) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, side, stride, side // 2, groups=groups)
        self.norm: nn.Module = nn.Identity()

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        conv = self.conv
        if self.training and conv.groups > 1 and conv.stride == (2, 2):
            # PyTorch's CPU gradient of a depthwise convolution is far quicker for stride 1.
            dense = functional.conv2d(maps, conv.weight, conv.bias, padding=1, groups=conv.groups)
            return self.norm(dense[:, :, ::2, ::2].contiguous(memory_format=torch.channels_last))
        return self.norm(conv(maps))

    @torch.no_grad()
    def unfold(self, maps: torch.Tensor, kept: int) -> None:
        """Add the batch norm, so that the first `kept` channels answer these inputs as they did.

        Further channels are new, and are given the usual strength.
        """
        conv, answer = self.conv, self.conv(maps)
        gain = WEIGHT_SIZE / conv.weight.flatten(1).square().mean(1).sqrt().clip(1e-8)
        mean, variance = answer.mean((0, 2, 3)), answer.var((0, 2, 3))
        norm = nn.BatchNorm2d(len(gain), momentum=0.03)
        norm.running_mean, norm.running_var = (mean - conv.bias) * gain, variance * gain**2
        norm.weight.copy_((norm.running_var + norm.eps).sqrt() / gain)
        norm.bias.copy_(mean)
        norm.weight[kept:], norm.bias[kept:] = norm.weight[:kept].median(), 0
        conv.weight *= gain[:, None, None, None]
        conv.bias, self.norm = None, norm.eval()

    def fold(self) -> None:
        if isinstance(self.norm, nn.BatchNorm2d):
            self.conv, self.norm = nn.utils.fuse_conv_bn_eval(self.conv, self.norm), nn.Identity()


class Block(nn.Sequential):
    """An inverted residual block."""

    def __init__(self, inputs: int, inner: int, outputs: int, stride: int = 1) -> None:
        depthwise = Unit(inner, inner, 3, stride, inner)
        super().__init__(Unit(inputs, inner), nn.ReLU(True), depthwise, nn.ReLU(True), Unit(inner, outputs))
        self.residual = inputs == outputs

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        change = super().forward(maps)
        return maps + change if self.residual else change


def separable(channels: int) -> nn.Sequential:
    depthwise = nn.Conv2d(channels, channels, 3, padding=1, groups=channels, bias=False)
    return nn.Sequential(nn.ReLU(), depthwise, Unit(channels, channels))


def doubled(maps: torch.Tensor) -> torch.Tensor:
    return functional.interpolate(maps, scale_factor=2.0, mode="nearest")


@torch.no_grad()
def _inherit(layer: nn.Conv2d, weight: torch.Tensor, bias: torch.Tensor | None = None) -> int:
    """Make the layer's first outputs those of a parent's layer, and say how many they are."""
    outputs, inputs = weight.shape[:2]
    layer.weight[:outputs] = 0
    layer.weight[:outputs, :inputs] = weight
    if bias is not None:
        layer.bias[:outputs] = bias
    return int(outputs)


class Trunk(nn.Module):
    """(N, 3, H, W) BGR in [0, 255] in; H and W are multiples of 32. Layers are in the order of running."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(Unit(3, 16, 3, 2), nn.ReLU(True), Unit(16, 16, 3, 2, 16), nn.ReLU(True))
        self.to8 = nn.Sequential(Block(16, 48, 32, 2), Block(32, 80, 32))
        widths = [(40, 176, 40), (40, 176, 40), (40, 144, 48), (48, 176, 48)]
        self.to16 = nn.Sequential(Block(32, 96, 40, 2), *(Block(*width) for width in widths))
        self.to32 = nn.Sequential(Block(48, 288, 96, 2), Block(96, 480, 96), Block(96, 480, 96))
        for block in list(self.to32)[1:]:  # OpenCV 4.6's fast depthwise path needs 18 columns; these have 16
            block[0].conv.padding, block[2].conv.padding = (0, 1), (1, 0)
        self.from32, self.beside16 = Unit(96, COARSE), Unit(48, COARSE)
        self.mix16 = nn.ModuleList(separable(COARSE) for _ in range(2))
        self.from16, self.beside8 = Unit(COARSE, FINE), Unit(32, FINE)
        self.mix8 = nn.ModuleList(separable(FINE) for _ in range(2))

    def freeze_stem(self) -> None:
        """The first two layers are the dearest to train, and the first to be general."""
        self.stem.requires_grad_(False).eval()

    def features(self, pixels: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """The decoder's at strides 8 and 16, then the backbone's at the same."""
        at8 = self.to8(self.stem(pixels))
        at16 = self.to16(at8)
        coarse = doubled(self.from32(self.to32(at16))) + self.beside16(at16)
        for block in self.mix16:
            coarse = coarse + block(coarse)
        coarse = coarse.relu()
        fine = doubled(self.from16(coarse)) + self.beside8(at8)
        for block in self.mix8:
            fine = fine + block(fine)
        return fine.relu(), coarse, at8, at16

    def likelihoods(self, fine: torch.Tensor) -> torch.Tensor:
        """The maps in [0, 1] that the exported network gives."""
        raise NotImplementedError

    def forward(self, images: torch.Tensor) -> tuple[torch.Tensor, ...]:
        fine, coarse, at8, at16 = self.features(images)
        return self.likelihoods(fine), torch.cat([fine, at8], 1), torch.cat([coarse, at16], 1)

    def start_from(self, parent: bytes, images: torch.Tensor, heads: int = 0) -> None:
        """Take the weights of an exported network, and of so many of its heads, and get ready to train.

        Its layers may be narrower than these. The batch norms are set by these pictures.
        """
        graph = onnx.load_from_string(parent).graph
        weights = {w.name: torch.tensor(onnx.numpy_helper.to_array(w)) for w in graph.initializer}
        layers = [layer for layer in self.modules() if isinstance(layer, nn.Conv2d)]
        count = layers.index(self.mix8[-1][-1].conv) + 1 + heads
        nodes = [node for node in graph.node if node.op_type == "Conv"]
        kept = {
            layer: _inherit(layer, *(weights[name] for name in node.input[1:]))
            for layer, node in zip(layers[:count], nodes, strict=False)
        }
        hooks = [
            unit.register_forward_pre_hook(lambda unit, given: unit.unfold(given[0], kept[unit.conv]))
            for unit in self.eval().modules()
            if isinstance(unit, Unit)
        ]
        with torch.no_grad():
            self.features(images)
        for hook in hooks:
            hook.remove()
        self.to(memory_format=torch.channels_last).train()

    def exported(self) -> bytes:
        network, file = copy.deepcopy(self).to(memory_format=torch.contiguous_format).eval(), io.BytesIO()
        for unit in list(network.modules()):
            if isinstance(unit, Unit):
                unit.fold()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # the newer exporter cannot write opset 11
            torch.onnx.export(
                network,
                (torch.zeros(1, 3, 288, 512),),
                file,
                input_names=["image"],
                output_names=list(OUTPUTS),
                dynamic_axes={
                    name: {2: f"{name}_rows", 3: f"{name}_columns"} for name in ["image", *OUTPUTS]
                },
                opset_version=11,
                dynamo=False,
            )
        return file.getvalue()
