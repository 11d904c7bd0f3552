"""The pretrained features that the detector's network gets beside its cues."""

from __future__ import annotations

import torch
from torch import nn

from movdet_ros.networks.architectures import IMAGENET_MEAN, IMAGENET_STD
from movdet_ros.networks.mobilenet import mobilenet_stages


class Looks(nn.Module):
    """From BGR bytes (1, H, W, 3) to maps at strides 8 and 16."""

    def __init__(self) -> None:
        super().__init__()
        self.stem, self.shallow, self.deep = mobilenet_stages().values()
        # Reorders the colours and normalises them, in one step.
        self.colours = nn.Conv2d(3, 3, 1)
        mean, std = torch.tensor(IMAGENET_MEAN), torch.tensor(IMAGENET_STD)
        weight = (1 / (255 * std)).diag().flip(1)[..., None, None]
        self.colours.load_state_dict({"weight": weight, "bias": -mean / std})

    def forward(self, image: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        planes = self.colours(image.permute(0, 3, 1, 2).to(self.colours.weight.dtype))
        shallow = self.shallow(self.stem(planes))
        return shallow, self.deep(shallow)
