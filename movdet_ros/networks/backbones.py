"""ImageNet backbones as feature extractors: BGR images in, maps of named layers out."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Protocol

import numpy as np
import torch
from torch import nn

from movdet_ros.networks.architectures import IMAGENET_MEAN, IMAGENET_STD
from movdet_ros.networks.compute import ComputeSettings
from movdet_ros.networks.device import Placement, choose_placement
from movdet_ros.networks.imagenet_models import resnet18_stages, vgg16_stages
from movdet_ros.networks.replay import Replayed

# Pixels in one batch. This bounds the memory, however many tracks there are.
MOST_PIXELS_ON_CPU, MOST_PIXELS_ON_GPU = 300_000, 2_000_000


class Backbone(Protocol):
    placement: Placement

    def __call__(self, images: np.ndarray, layers: Sequence[str]) -> list[torch.Tensor]:
        """Maps (N, C, h, w) of the layers, on the device, for `uint8` images (N, H, W, 3)."""


@contextmanager
def _torch_threads(count: int) -> Iterator[None]:
    """torch has one setting for the whole program, so it is put back. 0 leaves it alone."""
    before = torch.get_num_threads()
    torch.set_num_threads(count or before)
    try:
        yield
    finally:
        torch.set_num_threads(before)


class TorchBackbone:
    def __init__(
        self, stages: dict[str, nn.Module], placement: Placement, threads: int = 0
    ) -> None:
        self.placement, self._threads = placement, threads
        self._stages = stages
        for stage in stages.values():
            stage.eval().requires_grad_(False)
            stage.to(placement.device, placement.dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
        mean, std = 255 * np.array(IMAGENET_MEAN), 255 * np.array(IMAGENET_STD)
        self._mean, self._gain = (
            torch.tensor(values, dtype=torch.float32, device=placement.device)
            for values in (mean, 1 / std)
        )
        self._forward = Replayed(self._maps)

    def __call__(self, images: np.ndarray, layers: Sequence[str]) -> list[torch.Tensor]:
        on_cpu = self.placement.device.type == "cpu"
        pixels = MOST_PIXELS_ON_CPU if on_cpu else MOST_PIXELS_ON_GPU
        passes = []
        for batch in torch.from_numpy(images).split(max(3 * pixels // images[0].size, 1)):
            count = len(batch)
            if not on_cpu and (spare := (1 << (count - 1).bit_length()) - count):
                # Each batch size needs a graph of its own, so only powers of two are used.
                batch = torch.cat([batch, batch[:spare]])
            with _torch_threads(self._threads):
                maps = self._forward(self.placement.device, batch, layers=tuple(layers))
            passes.append([layer[:count] for layer in maps])
        if len(passes) == 1:
            return passes[0]
        return [torch.cat(parts) for parts in zip(*passes, strict=True)]

    def _maps(self, images: torch.Tensor, layers: tuple[str, ...]) -> list[torch.Tensor]:
        width = images.shape[2]
        # Whole rows at a time: an innermost axis of three would not vectorise.
        rows = torch.stack(images.unbind(3)[::-1], 3).flatten(2).float()
        rows = rows.sub_(self._mean.repeat(width)).mul_(self._gain.repeat(width))
        maps = rows.to(self.placement.dtype).view(images.shape).permute(0, 3, 1, 2)
        found: dict[str, torch.Tensor] = {}
        for name, stage in self._stages.items():
            maps = stage(maps)
            if name in layers:
                found[name] = maps
                if len(found) == len(layers):
                    break
        return [found[name] for name in layers]


BUILDERS: dict[str, Callable[[], dict[str, nn.Module]]] = {
    "resnet18": resnet18_stages,
    "vgg16": vgg16_stages,
}


@lru_cache(maxsize=8)
def load_backbone(name: str, compute: ComputeSettings) -> Backbone:
    """One shared instance per process, however many tracks ask."""
    placement = choose_placement(compute)
    return TorchBackbone(BUILDERS[name](), placement, compute.threads)
