"""ResNet-18 and VGG16 with their weights, as stages that each end in a named layer.

They are built here, since torchvision fits only the one torch that it was compiled against.
"""

from __future__ import annotations

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

from movdet_ros.networks.weights import load_weights

Weights = dict[str, torch.Tensor]
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)
# Where each named layer ends in torchvision's `features`.
VGG16_ENDS = {"pool1": 5, "conv3_3": 16, "conv4_3": 23, "pool4": 24, "conv5_3": 30}


class ResidualBlock(nn.Module):
    def __init__(self, weights: Weights, name: str) -> None:
        super().__init__()
        halves = f"{name}.downsample.0.weight" in weights
        self.first = folded(weights, f"{name}.conv1", f"{name}.bn1", stride=1 + halves)
        self.second = folded(weights, f"{name}.conv2", f"{name}.bn2", stride=1)
        self.shortcut = None
        if halves:
            self.shortcut = folded(weights, f"{name}.downsample.0", f"{name}.downsample.1", 2)

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        branch = self.second(self.first(maps).relu_())
        return branch.add_(self.shortcut(maps) if self.shortcut else maps).relu_()


def resnet18_stages() -> dict[str, nn.Module]:
    weights = load_weights("resnet18")
    stem = folded(weights, "conv1", "bn1", stride=2), nn.MaxPool2d(3, 2, 1), nn.ReLU(inplace=True)
    stages: dict[str, nn.Module] = {"stem": nn.Sequential(*stem)}
    for name in ("layer1", "layer2", "layer3"):
        stages[name] = nn.Sequential(*(ResidualBlock(weights, f"{name}.{i}") for i in (0, 1)))
    return stages


def folded(
    weights: Weights, conv: str, norm: str, stride: int, *, depthwise: bool = False
) -> nn.Conv2d:
    """A convolution with its batch norm folded in."""
    kernel = weights[f"{conv}.weight"]
    outputs, inputs, side, _ = kernel.shape
    mean, variance, gain, bias = (
        weights[f"{norm}.{part}"] for part in ("running_mean", "running_var", "weight", "bias")
    )
    groups = outputs if depthwise else 1
    layer = nn.Conv2d(inputs * groups, outputs, side, stride, side // 2, 1, groups, device="meta")
    layer.weight, layer.bias = fuse_conv_bn_weights(kernel, None, mean, variance, 1e-5, gain, bias)
    return layer


def biased(weights: Weights, name: str) -> nn.Conv2d:
    """A convolution that has a bias, and no batch norm."""
    outputs, inputs, side, _ = weights[f"{name}.weight"].shape
    layer = nn.Conv2d(inputs, outputs, side, padding=side // 2, device="meta")
    layer.load_state_dict(
        {key: weights[f"{name}.{key}"] for key in ("weight", "bias")}, assign=True
    )
    return layer


def vgg16_stages() -> dict[str, nn.Module]:
    weights = load_weights("vgg16")
    layers: list[nn.Module] = []
    for convolutions in (2, 2, 3, 3, 3):
        for _ in range(convolutions):
            layers += [biased(weights, f"features.{len(layers)}"), nn.ReLU(inplace=True)]
        layers.append(nn.MaxPool2d(2))
    starts = [0, *VGG16_ENDS.values()]
    return {
        name: nn.Sequential(*layers[start:end])
        for start, (name, end) in zip(starts, VGG16_ENDS.items(), strict=False)
    }
