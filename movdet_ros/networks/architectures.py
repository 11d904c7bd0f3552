"""What the ImageNet networks share: their input's scaling, and layers made from weights."""

from __future__ import annotations

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

Weights = dict[str, torch.Tensor]
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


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
