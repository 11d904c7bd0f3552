"""How unlike the rest of the scene each place looks. It tells things from mere change.

Water, foliage and parallax change pixels too, but they look like much else in the frame.
"""

from __future__ import annotations

from functools import lru_cache

import numpy as np
import torch
from torch.nn import functional

from movdet_ros.networks.replay import Replayed

FAR = 0.22  # Places further apart than this share of the frame's size are not the same thing.
NEAREST = 4
CUES = ("border", "afar", "mean", "spread")


def distinctness(layer: torch.Tensor, change: np.ndarray | None = None) -> dict[str, np.ndarray]:
    """How unlike the frame's `border`, places `afar` and the `mean` a map (h, w, C) is.

    `spread` is the mean of `change` over places that look alike: Eq. 5 with features for colours.
    It fills a uniform object of which only the rim changed.
    """
    inputs = [layer, *_layout(layer.shape[0], layer.shape[1], layer.device)]
    if change is not None:
        inputs.append(torch.from_numpy(change))
    (maps,) = cue_maps(layer.device, *inputs)
    return dict(zip(CUES, maps.cpu().numpy(), strict=False))


@Replayed
def cue_maps(
    layer: torch.Tensor, border: torch.Tensor, far: torch.Tensor, change: torch.Tensor | None = None
) -> list[torch.Tensor]:
    """In one stack, so that they leave the device together."""
    features = layer.flatten(0, 1).float()
    unit = functional.normalize(features, dim=1)
    similarity = unit @ unit.T
    maps = [
        (1 - among.topk(NEAREST, dim=1).values.mean(1)).clamp(min=0)
        for among in (similarity.index_select(1, border), similarity * far)
    ]
    maps.append((features - features.mean(0)).square().sum(1))
    if change is not None:
        kernel = ((similarity - 1) / 0.15).exp().fill_diagonal_(0.3)
        maps.append(kernel @ change.flatten().float() / kernel.sum(1))
    return [torch.stack(maps).view(-1, *layer.shape[:2])]


@lru_cache(maxsize=8)
def _layout(rows: int, cols: int, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    """Indices of the border's places, and which pairs of places are far apart."""
    y, x = np.divmod(np.arange(rows * cols), cols)
    border = np.flatnonzero((y == 0) | (x == 0) | (y == rows - 1) | (x == cols - 1))
    far = np.hypot(y[:, None] - y, x[:, None] - x) > FAR * (rows * cols) ** 0.5
    return torch.from_numpy(border).to(device), torch.from_numpy(far).to(device, torch.float32)
