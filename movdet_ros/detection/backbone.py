"""The pretrained features that the detector's network gets beside its cues."""

from __future__ import annotations

import torch
from torch import nn
from torch.nn import functional

from movdet_ros.networks.architectures import IMAGENET_MEAN, IMAGENET_STD
from movdet_ros.networks.dinov2 import PATCH, Dinov2
from movdet_ros.networks.mobilenet import mobilenet_stages


class Backbone(nn.Module):
    """From BGR bytes (1, H, W, 3) to MobileNet's maps at strides 8 and 16. `accurate` also gets
    DINOv2's, at stride 16."""

    def __init__(self, preset: str = "default") -> None:
        super().__init__()
        self.stem, self.shallow, self.deep = mobilenet_stages().values()
        # The first convolution takes over the order of the colours, and their scale.
        first, spread = (
            next(self.stem.parameters()),
            255 * torch.tensor(IMAGENET_STD)[:, None, None],
        )
        first.data = (first.data / spread).flip(1)
        self.semantic = Dinov2() if preset == "accurate" else None
        self.spread: torch.Tensor
        self.register_buffer("spread", spread)
        self.mean: torch.Tensor
        self.register_buffer("mean", 255 * torch.tensor(IMAGENET_MEAN[::-1]).view(1, 3, 1, 1))

    def forward(self, image: torch.Tensor) -> list[torch.Tensor]:
        planes = image.permute(0, 3, 1, 2).to(self.mean.dtype) - self.mean
        shallow = self.shallow(self.stem(planes))
        maps = [shallow, self.deep(shallow)]
        if self.semantic:
            shrunk = functional.interpolate(planes, scale_factor=PATCH / 16, mode="bilinear")
            maps.append(self.semantic(shrunk.flip(1) / self.spread))
        return maps
