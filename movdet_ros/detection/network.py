"""The detector's network: a U-Net from cues and backbone features to masks and boxes."""

from __future__ import annotations

import itertools

import torch
from torch import nn
from torch.nn import functional

from movdet_ros.detection.cues import CHANNELS

WIDTHS = 32, 48, 80, 112  # At strides 4, 8, 16 and 32.
FEATURES = 24, 48  # MobileNet's, at strides 8 and 16.
SPREAD = 24
NEAR_CELLS = 4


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
        ones = torch.ones_like(features[0, 0], dtype=torch.float32)
        rows, cols = ones[:, 0].cumsum(0), ones[0].cumsum(0)
        down, across = ((places[:, None] - places) ** 2 for places in (rows, cols))
        is_far = down[:, None, :, None] > (NEAR_CELLS**2 - across)[None, :, None, :]
        afar = (similarity * is_far.reshape(similarity.shape[1:])).amax(2)
        weights = (10 * self.sharpness * similarity).softmax(2)
        shared = self.values(maps).flatten(2) @ weights.transpose(1, 2)
        rarity = 4 * torch.stack([0.6 - afar, 0.2 - similarity.mean(2)], 1)
        return maps + self.output(
            torch.cat([shared, rarity], 1).reshape(maps.shape[0], -1, *maps.shape[2:])
        )


class MotionNetwork(nn.Module):
    """For each cell: the logit that it lies on a mover, the logarithms of its distances in cells to
    the left, top, right and bottom of that mover's box, and the logit of that box's expected IoU.
    """

    def __init__(self) -> None:
        super().__init__()
        fine, middle, coarse, bottom = WIDTHS
        self.stem = _layer(CHANNELS, fine, 1)
        self.looks = nn.ModuleList(
            nn.Sequential(nn.BatchNorm2d(count), nn.Dropout2d(0.15), nn.Conv2d(count, width, 1))
            for count, width in zip(FEATURES, (middle, coarse), strict=True)
        )
        pairs = list(itertools.pairwise(WIDTHS))
        self.down = nn.ModuleList(_layer(finer, width, stride=2) for finer, width in pairs)
        self.encode = nn.ModuleList(_layer(width, width) for width in WIDTHS[1:])
        self.likeness = Likeness(coarse)
        self.overview = nn.Conv2d(bottom, bottom, 1)
        self.bottom = _layer(bottom, bottom)
        self.up = nn.ModuleList(nn.Conv2d(width, finer, 1) for finer, width in pairs)
        self.decode = nn.ModuleList(
            [
                _layer(fine, fine),
                _layer(middle, middle),
                nn.Sequential(_layer(coarse, coarse), _layer(coarse, coarse)),
            ]
        )
        self.head = nn.Conv2d(fine, 6, 1)
        # Large boxes are seen best from the coarse level.
        self.coarse_head = nn.Conv2d(coarse, 6, 1)
        with torch.no_grad():
            self.coarse_head.weight *= 0.1
            self.head.bias.copy_(torch.tensor([-3, 1.5, 1.5, 1.5, 1.5, 0]))  # type: ignore[union-attr]

    def forward(
        self, cues: torch.Tensor, shallow: torch.Tensor, deep: torch.Tensor
    ) -> torch.Tensor:
        """`cues` are the bytes of `cues.packed`."""
        fine = self.stem(cues.to(shallow.dtype))
        middle = self.down[0](fine) + self.looks[0](shallow)
        middle = middle + self.encode[0](middle)
        coarse = self.down[1](middle) + self.looks[1](deep)
        coarse = self.likeness(coarse + self.encode[1](coarse), deep)
        bottom = self.down[2](coarse)
        bottom = bottom + self.encode[2](bottom) + self.overview(bottom.mean((2, 3), keepdim=True))
        bottom = bottom + self.bottom(bottom)
        # A side of the image is a multiple of 16 pixels, but not always of 32.
        coarse = coarse + functional.interpolate(
            self.up[2](bottom), coarse.shape[2:], mode="bilinear"
        )
        coarse = coarse + self.decode[2](coarse)
        middle = middle + _enlarged(self.up[1](coarse), 2)
        middle = middle + self.decode[1](middle)
        fine = self.decode[0](fine + _enlarged(self.up[0](middle), 2))
        return self.head(fine) + _enlarged(self.coarse_head(coarse), 4)
