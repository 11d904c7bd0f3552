"""The pretrained features that the detector's network gets beside its cues."""

from __future__ import annotations

import torch
from torch import nn

from movdet_ros.networks.architectures import IMAGENET_MEAN, IMAGENET_STD
from movdet_ros.networks.mobilenet import mobilenet_stages


class Backbone(nn.Module):
    """From BGR bytes (1, H, W, 3) to maps at strides 8 and 16."""

    def __init__(self) -> None:
        super().__init__()
        self.stem, self.shallow, self.deep = mobilenet_stages().values()
        # The first convolution takes over the order of the colours, and their scale.
        first = next(self.stem.parameters())
        first.data = (first.data / (255 * torch.tensor(IMAGENET_STD))[:, None, None]).flip(1)
        self.mean: torch.Tensor
        self.register_buffer("mean", 255 * torch.tensor(IMAGENET_MEAN[::-1]).view(1, 3, 1, 1))

    def forward(self, image: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        planes = image.permute(0, 3, 1, 2).to(self.mean.dtype) - self.mean
        shallow = self.shallow(self.stem(planes))
        return shallow, self.deep(shallow)
