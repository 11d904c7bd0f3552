"""DINOv2-small (Oquab et al., 2023) from the hub's weights, as a map of features."""

from __future__ import annotations

import torch
from torch import nn
from torch.nn import functional

from movdet_ros.networks.architectures import Weights
from movdet_ros.networks.weights import load_weights

WIDTH, HEADS, BLOCKS, PATCH, TRAINED_SIDE = 384, 6, 12, 14, 37


def _linear(weights: Weights, *names: str, scale: str | None = None) -> nn.Linear:
    """Several layers side by side, with a layer scale folded in."""
    kernel, bias = (
        torch.cat([weights[f"{n}.{part}"] for n in names]) for part in ("weight", "bias")
    )
    if scale:
        kernel, bias = kernel * weights[scale][:, None], bias * weights[scale]
    layer = nn.Linear(kernel.shape[1], len(kernel), device="meta")
    layer.load_state_dict({"weight": kernel, "bias": bias}, assign=True)
    return layer


def _norm(weights: Weights, name: str) -> nn.LayerNorm:
    layer = nn.LayerNorm(WIDTH, 1e-6)
    layer.load_state_dict({part: weights[f"{name}.{part}"] for part in ("weight", "bias")})
    return layer


class Block(nn.Module):
    def __init__(self, weights: Weights, name: str) -> None:
        super().__init__()
        heads = (f"{name}.attention.attention.{part}" for part in ("query", "key", "value"))
        self.project = nn.Sequential(_norm(weights, f"{name}.norm1"), _linear(weights, *heads))
        self.merge = _linear(
            weights, f"{name}.attention.output.dense", scale=f"{name}.layer_scale1.lambda1"
        )
        self.perceptron = nn.Sequential(
            _norm(weights, f"{name}.norm2"),
            _linear(weights, f"{name}.mlp.fc1"),
            nn.GELU(),
            _linear(weights, f"{name}.mlp.fc2", scale=f"{name}.layer_scale2.lambda1"),
        )

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        heads = self.project(tokens).reshape(tokens.shape[0], -1, 3, HEADS, WIDTH // HEADS)
        attended = functional.scaled_dot_product_attention(*heads.permute(2, 0, 3, 1, 4).unbind())
        tokens = tokens + self.merge(attended.transpose(1, 2).flatten(2))
        return tokens + self.perceptron(tokens)


class Dinov2(nn.Module):
    """From normalised RGB planes to `WIDTH` features for each square of `PATCH` pixels."""

    def __init__(self) -> None:
        super().__init__()
        weights = {name: values.float() for name, values in load_weights("dinov2").items()}
        self.patches = nn.Conv2d(3, WIDTH, PATCH, PATCH)
        name = "embeddings.patch_embeddings.projection"
        self.patches.load_state_dict({key: weights[f"{name}.{key}"] for key in ("weight", "bias")})
        places = weights["embeddings.position_embeddings"]
        self.summary = nn.Parameter(weights["embeddings.cls_token"] + places[:, :1])
        self.places = nn.Parameter(places[0, 1:].T.reshape(1, WIDTH, TRAINED_SIDE, TRAINED_SIDE))
        self.blocks = nn.Sequential(
            *(Block(weights, f"encoder.layer.{index}") for index in range(BLOCKS)),
            _norm(weights, "layernorm"),
        )

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        maps = self.patches(planes)
        maps = maps + functional.interpolate(self.places, maps.shape[2:], mode="bilinear")
        summary = self.summary.expand(maps.shape[0], -1, -1)
        tokens = self.blocks(torch.cat([summary, maps.flatten(2).transpose(1, 2)], 1))
        return tokens[:, 1:].transpose(1, 2).reshape(maps.shape)
