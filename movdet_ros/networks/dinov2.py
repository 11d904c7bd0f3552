"""DINOv2-small from torch's own transformer layers, as stages that give feature maps."""

from __future__ import annotations

import torch
from torch import nn
from torch.nn import functional

from movdet_ros.networks.weights import load_weights

PATCH, WIDTH, HEADS, DEPTH = 14, 384, 6, 12
BLOCKS_PER_STAGE = 3


class Embedding(nn.Module):
    """Image (N, 3, H, W) to tokens (N, 1 + h * w, C)."""

    def __init__(self, weights: dict[str, torch.Tensor]) -> None:
        super().__init__()
        self.projection = nn.Conv2d(3, WIDTH, PATCH, PATCH)
        prefix = "embeddings.patch_embeddings.projection."
        self.projection.load_state_dict({key: weights[prefix + key] for key in ("weight", "bias")})
        positions = weights["embeddings.position_embeddings"]
        side = round((positions.shape[1] - 1) ** 0.5)
        self.summary = nn.Parameter(weights["embeddings.cls_token"] + positions[:, :1])
        self.positions = nn.Parameter(positions[:, 1:].mT.reshape(1, WIDTH, side, side))

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        maps = self.projection(images)
        positions = functional.interpolate(self.positions.float(), maps.shape[2:], mode="bicubic")
        tokens = (maps + positions.to(maps)).flatten(2).mT
        return torch.cat([self.summary.expand(len(tokens), -1, -1), tokens], dim=1)


def _block(weights: dict[str, torch.Tensor], index: int) -> nn.Module:
    def own(name: str) -> torch.Tensor:
        return weights[f"encoder.layer.{index}.{name}"]

    state: dict[str, torch.Tensor] = {}
    for kind in ("weight", "bias"):
        # The learnt scale after each branch folds into that branch's last linear layer.
        scale1, scale2 = (own(f"layer_scale{n}.lambda1") for n in (1, 2))
        if kind == "weight":
            scale1, scale2 = scale1[:, None], scale2[:, None]
        state |= {
            f"self_attn.in_proj_{kind}": torch.cat(
                [own(f"attention.attention.{part}.{kind}") for part in ("query", "key", "value")]
            ),
            f"self_attn.out_proj.{kind}": scale1 * own(f"attention.output.dense.{kind}"),
            f"linear1.{kind}": own(f"mlp.fc1.{kind}"),
            f"linear2.{kind}": scale2 * own(f"mlp.fc2.{kind}"),
            f"norm1.{kind}": own(f"norm1.{kind}"),
            f"norm2.{kind}": own(f"norm2.{kind}"),
        }
    block = nn.TransformerEncoderLayer(
        WIDTH, HEADS, 4 * WIDTH, 0.0, "gelu", 1e-6, batch_first=True, norm_first=True
    )
    block.load_state_dict(state)
    return block


def dinov2_stages() -> dict[str, nn.Module]:
    weights = load_weights("dinov2")
    stages: dict[str, nn.Module] = {"embedding": Embedding(weights)}
    for end in range(BLOCKS_PER_STAGE, DEPTH + 1, BLOCKS_PER_STAGE):
        blocks = (_block(weights, index) for index in range(end - BLOCKS_PER_STAGE, end))
        stages[f"block{end}"] = nn.Sequential(*blocks)
    norm = nn.LayerNorm(WIDTH, 1e-6)
    norm.load_state_dict({key: weights[f"layernorm.{key}"] for key in ("weight", "bias")})
    return stages | {"output": norm}


def tokens_as_map(tokens: torch.Tensor, image_height: int) -> torch.Tensor:
    return tokens[:, 1:].unflatten(1, (image_height // PATCH, -1)).permute(0, 3, 1, 2)
