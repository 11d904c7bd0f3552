"""MobileNetV3-Small down to stride 16, from timm's weights, as stages named by their strides."""

from __future__ import annotations

import torch
from torch import nn

from movdet_ros.networks.architectures import Weights, biased, folded
from movdet_ros.networks.weights import load_weights

BLOCKS = {"stride8": ("1.0", "1.1"), "stride16": ("2.0", "2.1", "2.2", "3.0", "3.1")}
HALVING = ("1.0", "2.0")


class Excitation(nn.Module):
    def __init__(self, weights: Weights, name: str) -> None:
        super().__init__()
        reduce, expand = (biased(weights, f"{name}.conv_{part}") for part in ("reduce", "expand"))
        self.gate = nn.Sequential(
            nn.AdaptiveAvgPool2d(1), reduce, nn.ReLU(), expand, nn.Hardsigmoid()
        )

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        return maps * self.gate(maps)


class InvertedResidual(nn.Module):
    def __init__(self, weights: Weights, block: str) -> None:
        super().__init__()
        name, stride = f"blocks.{block}", 1 + (block in HALVING)
        self.activation = nn.Hardswish() if block in BLOCKS["stride16"] else nn.ReLU()
        self.expand = folded(weights, f"{name}.conv_pw", f"{name}.bn1", 1)
        self.filter = folded(weights, f"{name}.conv_dw", f"{name}.bn2", stride, depthwise=True)
        self.project = folded(weights, f"{name}.conv_pwl", f"{name}.bn3", 1)
        self.is_residual = stride == 1 and self.expand.in_channels == self.project.out_channels
        excites = f"{name}.se.conv_reduce.weight" in weights
        self.excite = Excitation(weights, f"{name}.se") if excites else nn.Identity()

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        wide = self.activation(self.filter(self.activation(self.expand(maps))))
        narrow = self.project(self.excite(wide))
        return narrow + maps if self.is_residual else narrow


def mobilenet_stages() -> dict[str, nn.Module]:
    weights = load_weights("mobilenet")
    stem: nn.Module = nn.Sequential(
        folded(weights, "conv_stem", "bn1", 2),
        nn.Hardswish(),
        folded(weights, "blocks.0.0.conv_dw", "blocks.0.0.bn1", 2, depthwise=True),
        nn.ReLU(),
        Excitation(weights, "blocks.0.0.se"),
        folded(weights, "blocks.0.0.conv_pw", "blocks.0.0.bn2", 1),
    )
    return {"stem": stem} | {
        stage: nn.Sequential(*(InvertedResidual(weights, block) for block in blocks))
        for stage, blocks in BLOCKS.items()
    }
