"""ImageNet backbones as feature extractors: BGR images in, maps of named layers out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval
from torchvision import models

from movdet_ros.networks.compute import ComputeSettings
from movdet_ros.networks.device import Placement, choose_placement
from movdet_ros.networks.dinov2 import dinov2_stages, tokens_as_map
from movdet_ros.networks.threads import share_threads
from movdet_ros.networks.weights import load_weights

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)
# Where each named layer ends in torchvision's `features`.
VGG16_ENDS = {"pool1": 5, "conv3_3": 16, "conv4_3": 23, "pool4": 24, "conv5_3": 30}


class Backbone:
    def __init__(self, stages: dict[str, nn.Module], placement: Placement) -> None:
        self.placement = placement
        self._stages = stages
        for stage in stages.values():
            stage.eval().requires_grad_(False)
            stage.to(placement.device, placement.dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
        mean, std = 255 * np.array(IMAGENET_MEAN), 255 * np.array(IMAGENET_STD)
        self._mean, self._gain = (
            torch.tensor(values, dtype=torch.float32, device=placement.device)
            for values in (mean, 1 / std)
        )

    @torch.inference_mode()
    def __call__(self, images: np.ndarray, layers: Sequence[str]) -> list[torch.Tensor]:
        """Maps (N, C, h, w) of the layers, on the device, for `uint8` images (N, H, W, 3)."""
        width = images.shape[2]
        rgb = cv2.cvtColor(images.reshape(-1, width, 3), cv2.COLOR_BGR2RGB)
        # Whole rows at a time: an innermost axis of three would not vectorise.
        rows = torch.from_numpy(rgb).to(self.placement.device).flatten(1).float()
        rows = rows.sub_(self._mean.repeat(width)).mul_(self._gain.repeat(width))
        maps = rows.to(self.placement.dtype).view(images.shape).permute(0, 3, 1, 2)
        found: dict[str, torch.Tensor] = {}
        for name, stage in self._stages.items():
            maps = stage(maps)
            if name in layers:
                found[name] = maps if maps.ndim == 4 else tokens_as_map(maps, images.shape[1])
                if len(found) == len(layers):
                    break
        return [found[name] for name in layers]


def _resnet18() -> dict[str, nn.Module]:
    with torch.device("meta"):
        net = models.resnet18()
    net.layer4 = net.fc = nn.Identity()
    net.load_state_dict(load_weights("resnet18"), assign=True)
    net.eval()
    for block in (*net.layer1, *net.layer2, *net.layer3):
        block.conv1, block.bn1 = fuse_conv_bn_eval(block.conv1, block.bn1), nn.Identity()
        block.conv2, block.bn2 = fuse_conv_bn_eval(block.conv2, block.bn2), nn.Identity()
        if block.downsample is not None:
            block.downsample = fuse_conv_bn_eval(*block.downsample)
    stem = nn.Sequential(fuse_conv_bn_eval(net.conv1, net.bn1), net.maxpool, net.relu)
    return {"stem": stem, "layer1": net.layer1, "layer2": net.layer2, "layer3": net.layer3}


def _vgg16() -> dict[str, nn.Module]:
    with torch.device("meta"):
        net = models.vgg16()
    net.classifier = nn.Identity()
    net.load_state_dict(load_weights("vgg16"), assign=True)
    starts = [0, *VGG16_ENDS.values()]
    return {
        name: net.features[start:end]
        for start, (name, end) in zip(starts, VGG16_ENDS.items(), strict=False)
    }


BUILDERS: dict[str, Callable[[], dict[str, nn.Module]]] = {
    "resnet18": _resnet18,
    "vgg16": _vgg16,
    "dinov2": dinov2_stages,
}


@lru_cache(maxsize=8)
def load_backbone(name: str, compute: ComputeSettings) -> Backbone:
    """One shared instance per process, however many tracks ask."""
    placement = choose_placement(compute)
    share_threads(compute.threads)
    return Backbone(BUILDERS[name](), placement)
