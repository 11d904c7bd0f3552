"""What the tracker's two networks are asked for."""

from __future__ import annotations

import torch
from torch.nn import functional

from movdet_ros.networks.crops import SEARCH_CELLS, SEARCH_CONTEXT

Tensor = torch.Tensor
TEMPERATURE = 0.07
VOTING_CELLS = 1.6  # Cells within about this distance of the target's centre give its box.


def box_losses(maps: Tensor, boxes: Tensor, is_there: Tensor) -> Tensor:
    """The box's loss and the score's. `boxes` are centres and sides in shares of the crop."""
    maps, true = maps.float().flatten(2), SEARCH_CELLS * boxes[..., None]
    cell = torch.arange(SEARCH_CELLS**2, device=maps.device)
    places = torch.stack([cell % SEARCH_CELLS, cell // SEARCH_CELLS]) + 0.5
    centre = places + maps[:, 1:3]
    sides = SEARCH_CELLS / SEARCH_CONTEXT * (0.5 * maps[:, 3:]).clamp(-2, 2).exp()
    low = torch.maximum(centre - sides / 2, true[:, :2] - true[:, 2:] / 2)
    high = torch.minimum(centre + sides / 2, true[:, :2] + true[:, 2:] / 2)
    shared = _area((high - low).clamp(min=0))
    iou = shared / (_area(sides) + _area(true[:, 2:]) - shared)
    off = ((centre - true[:, :2]).abs() / true[:, 2:] + (sides / true[:, 2:]).log().abs()).sum(1)
    distance = (places - true[:, :2]).square().sum(1) / VOTING_CELLS**2
    nearness = (-(distance**2)).exp() * is_there[:, None]
    box = (nearness * (1 - iou + 0.5 * off)).sum() / nearness.sum()
    score = functional.binary_cross_entropy_with_logits(
        maps[:, 0], nearness * iou.detach(), reduction="sum"
    )
    return torch.stack([2 * box, 0.5 * score / nearness.sum()])


def identity_loss(first: Tensor, second: Tensor, targets: Tensor) -> Tensor:
    """InfoNCE: each view must pick its target's other view from the batch."""
    logits, own = first @ second.T / TEMPERATURE, torch.arange(len(first), device=first.device)
    logits = logits.masked_fill((targets == targets[:, None]) & (own != own[:, None]), -30)
    return (functional.cross_entropy(logits, own) + functional.cross_entropy(logits.T, own)) / 2


def _area(sides: Tensor) -> Tensor:
    return sides[:, 0] * sides[:, 1]
