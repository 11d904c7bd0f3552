"""The tracker's two networks. Each starts from MobileNetV3-Small, and takes BGR (N, H, W, 3)."""

from __future__ import annotations

import torch
from torch import nn
from torch.nn import functional

from movdet_ros.networks.architectures import IMAGENET_MEAN, IMAGENET_STD
from movdet_ros.networks.crops import EMBEDDING_SIZE, KEY_CHANNELS, SEARCH_CELLS, TEMPLATE_CELLS
from movdet_ros.networks.mobilenet import mobilenet_stages

Tensor = torch.Tensor
STRIPES = 4


def _layer(inputs: int, outputs: int, side: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, side, stride, side // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


def _doubled(maps: Tensor) -> Tensor:
    return functional.interpolate(maps, scale_factor=2.0)


class Encoder(nn.Module):
    """Features at stride 8, from three of MobileNet's stages and the plain colours."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.pretrained = nn.ModuleList(mobilenet_stages().values())
        self.fine = nn.Conv2d(16, 16, 2, 2)
        self.mix = nn.Sequential(nn.BatchNorm2d(3 + 16 + 24 + 48), _layer(91, width, 1))
        self.mean: Tensor
        self.std: Tensor
        for name, values in (("mean", IMAGENET_MEAN), ("std", IMAGENET_STD)):
            self.register_buffer(name, 255 * torch.tensor(values[::-1]).view(1, 3, 1, 1))
        first = next(self.pretrained.parameters())
        first.data = first.data.flip(1)

    def forward(self, images: Tensor) -> Tensor:
        planes = (images.permute(0, 3, 1, 2).float() - self.mean) / self.std
        fine = self.pretrained[0](planes)
        middle = self.pretrained[1](fine)
        coarse = _doubled(self.pretrained[2](middle))
        colours = functional.avg_pool2d(planes, 8).to(middle.dtype)
        return self.mix(torch.cat([colours, self.fine(fine), middle, coarse.to(middle.dtype)], 1))


class BoxHead(nn.Module):
    """Correlates each cell of a crop with each of a template's, and regresses the target's box.

    Per cell: the logit of its box's IoU, then that box's offset in cells and its log size.
    """

    def __init__(self) -> None:
        super().__init__()
        self.encoder = Encoder(48)
        self.keys = nn.Conv2d(48, KEY_CHANNELS, 1)
        self.sharpness = nn.Parameter(torch.tensor(1.0))
        self.fuse = _layer(2 * TEMPLATE_CELLS**2 + 48, 40, 1)
        self.down = nn.Sequential(_layer(40, 56, stride=2), _layer(56, 56))
        self.bottom = nn.Sequential(_layer(56, 72, stride=2), _layer(72, 72), _layer(72, 56, 1))
        self.up = nn.Sequential(_layer(56, 56), _layer(56, 40, 1))
        self.last = _layer(40, 32)
        self.head = nn.Conv2d(32, 5, 1)
        self.head.weight.data *= 0.1
        self.head.state_dict()["bias"].copy_(torch.tensor([-4.0, 0, 0, 0, 0]))

    def encode(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The features, the keys, and those keys that make a template."""
        features = self.encoder(images)
        keys = functional.normalize(self.keys(features), dim=1)
        rim = (SEARCH_CELLS - TEMPLATE_CELLS) // 2
        return features, keys, keys[:, :, rim:-rim, rim:-rim].flatten(2)

    def forward(self, images: Tensor, template: Tensor) -> tuple[Tensor, Tensor]:
        """Also returns these images as templates."""
        features, keys, own = self.encode(images)
        similarity = template.transpose(1, 2) @ keys.flatten(2)
        attention = 4 * (12 * self.sharpness * similarity).softmax(1).to(similarity.dtype)
        matches = torch.cat([similarity, attention], 1).unflatten(2, (SEARCH_CELLS, SEARCH_CELLS))
        fine = self.fuse(torch.cat([matches, 0.3 * features], 1))
        middle = self.down(fine)
        middle = middle + _doubled(self.bottom(middle))
        return self.head(self.last(fine + _doubled(self.up(middle)))), own


class Embedding(nn.Module):
    """A unit vector for a box. Each horizontal stripe is pooled where the target seems to be."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = Encoder(48)
        self.context = _layer(48, 48)
        self.widen = _layer(96, 128, 1)
        self.attention = nn.Conv2d(128, 1, 1)
        self.hidden = _layer(STRIPES * 128, 160, 1)
        self.head = nn.Conv2d(160, EMBEDDING_SIZE, 1)

    def forward(self, images: Tensor) -> Tensor:
        features = self.encoder(images)
        maps = self.widen(torch.cat([features, self.context(features)], 1))
        weights = self.attention(maps).reshape(-1, 1, STRIPES, maps[0, 0].numel() // STRIPES)
        stripes = (maps.reshape(-1, 128, *weights.shape[2:]) * weights.softmax(3)).sum(3)
        vector = self.head(self.hidden(stripes.reshape(-1, STRIPES * 128, 1, 1)))
        return functional.normalize(vector.flatten(1).float(), dim=1)
