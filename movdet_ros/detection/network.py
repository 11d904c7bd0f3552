"""The detector's network: a U-Net from cues and backbone features to masks and boxes."""

from __future__ import annotations

import itertools
from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional

from movdet_ros.detection.cues import CHANNELS


class Shape(NamedTuple):
    """`widths` are at strides 4, 8, 16 and 32. `features` are the widths of the backbone's maps.

    `depth` is the number of further blocks in each level of the decoder.
    """

    widths: tuple[int, int, int, int]
    features: tuple[int, ...]
    depth: int


SHAPES = {
    "default": Shape((32, 48, 80, 112), (24, 48), 0),
    "accurate": Shape((64, 96, 128, 160), (24, 48, 384), 1),
}
OUTPUTS = 10
SPREAD, NEAR_CELLS, HEAD_WIDTH = 24, 4, 16


def _layer(inputs: int, outputs: int, side: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, side, stride, side // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _enlarged(maps: torch.Tensor, factor: int) -> torch.Tensor:
    return functional.interpolate(maps, scale_factor=factor, mode="bilinear")


class Likeness(nn.Module):
    """Shares evidence between places that look alike, and says how unlike the rest each one is.

    It reads only the features' similarities, which mean the same in rendered and in real pictures.
    It fills a plain mover of which only the rim shows motion, and tells a boat from its waves.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.values = nn.Conv2d(width, SPREAD, 1)
        self.sharpness = nn.Parameter(torch.tensor(0.8))
        self.output = _layer(SPREAD + 2, width, 1)

    def forward(self, maps: torch.Tensor, features: torch.Tensor) -> torch.Tensor:
        keys = features.flatten(2)
        keys = functional.normalize(keys - 0.5 * keys.mean(2, keepdim=True), dim=1)
        similarity = keys.transpose(1, 2) @ keys
        # All pairs' squared distances are one product. Mixed precision would round it in float32.
        ones = torch.ones_like(features[0, 0], dtype=torch.float64)
        y, x, ones = ones.cumsum(0).flatten(), ones.cumsum(1).flatten(), ones.flatten()
        own = torch.stack([x * x + y * y - NEAR_CELLS**2, ones, -2 * x, -2 * y], 1)
        is_far = (own @ torch.stack([ones, x * x + y * y, x, y])).to(similarity.dtype).clamp(0, 1)
        afar = (similarity * is_far).amax(2)
        weights = (10 * self.sharpness * similarity).softmax(2)
        shared = self.values(maps).flatten(2) @ weights.transpose(1, 2)
        rarity = 4 * torch.stack([0.6 - afar, 0.2 - similarity.mean(2)], 1)
        return maps + self.output(
            torch.cat([shared, rarity], 1).reshape(maps.shape[0], -1, *maps.shape[2:])
        )


class Attention(nn.Module):
    """Each place compares its motion with that of the whole scene."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.Conv2d(width, 3 * width, 1), nn.BatchNorm2d(3 * width))
        self.output, self._heads = _layer(width, width, 1), width // HEAD_WIDTH

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        parts = self.project(maps).reshape(maps.shape[0], 3, self._heads, HEAD_WIDTH, -1)
        heads = parts.transpose(3, 4).contiguous().unbind(1)
        attended = functional.scaled_dot_product_attention(*heads)
        return maps + self.output(attended.transpose(2, 3).reshape(maps.shape))


class Residual(nn.Sequential):
    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        return maps + super().forward(maps)


def _block(width: int, layers: int = 1) -> Residual:
    return Residual(*(_layer(width, width) for _ in range(layers)))


class MotionNetwork(nn.Module):
    """For each cell: the logit that it lies on a mover, the logarithms of its distances in cells to
    the left, top, right and bottom of that mover's box, the logit of that box's expected IoU, and
    what each of its quarters adds to the first logit.
    """

    def __init__(self, preset: str = "default") -> None:
        super().__init__()
        self.preset, (widths, features, depth) = preset, SHAPES[preset]
        fine, middle, coarse, bottom = widths
        self.stem = _layer(CHANNELS, fine, 1)
        self.looks = nn.ModuleList(
            nn.Sequential(nn.BatchNorm2d(count), nn.Dropout2d(0.15), nn.Conv2d(count, width, 1))
            for count, width in zip(features, (middle, coarse, coarse), strict=False)
        )
        pairs = list(itertools.pairwise(widths))
        self.down = nn.ModuleList(_layer(finer, width, stride=2) for finer, width in pairs)
        self.encode = nn.ModuleList(_block(width) for width in widths[1:])
        self.likeness = Likeness(coarse)
        self.bottom = nn.Sequential(Attention(bottom), _block(bottom))
        self.up = nn.ModuleList(nn.Conv2d(width, finer, 1) for finer, width in pairs)
        further: list[list[nn.Module]] = [
            [_block(fine) for _ in range(depth)],
            [_block(middle) for _ in range(depth)],
            [nn.Sequential(Attention(coarse), _block(coarse, 2)) for _ in range(depth)],
        ]
        firsts = _layer(fine, fine), _block(middle), _block(coarse, 2)
        self.decode = nn.ModuleList(
            nn.Sequential(first, *rest) for first, rest in zip(firsts, further, strict=True)
        )
        self.head = nn.Conv2d(fine, OUTPUTS, 1)
        # Large boxes are seen best from the coarse level.
        self.coarse_head = nn.Conv2d(coarse, OUTPUTS, 1)
        with torch.no_grad():
            self.coarse_head.weight *= 0.1
            self.head.bias[:5] = torch.tensor([-3, 1.5, 1.5, 1.5, 1.5])  # type: ignore[index]

    def forward(self, cues: torch.Tensor, *features: torch.Tensor) -> torch.Tensor:
        """`cues` are the bytes of `cues.packed`, and `features` the backbone's maps."""
        shallow, deep, *semantic = (look(f) for look, f in zip(self.looks, features, strict=True))
        fine = self.stem(cues.to(features[0].dtype))
        middle = self.encode[0](self.down[0](fine) + shallow)
        coarse = self.likeness(self.encode[1](self.down[1](middle) + deep), features[-1])
        bottom = self.up[2](self.bottom(self.encode[2](self.down[2](coarse))))
        # A side of the image is a multiple of 16 pixels, but not always of 32.
        coarse = coarse + functional.interpolate(bottom, coarse.shape[2:], mode="bilinear")
        # Semantic features join late. Earlier, they make still objects look like movers.
        coarse = self.decode[2](sum(semantic, coarse))
        middle = self.decode[1](middle + _enlarged(self.up[1](coarse), 2))
        fine = self.decode[0](fine + _enlarged(self.up[0](middle), 2))
        return self.head(fine) + _enlarged(self.coarse_head(coarse), 4)
