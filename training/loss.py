"""What the network is asked for: each mover's cells, its box from each, and that box's IoU."""

from __future__ import annotations

import torch
from torch.nn import functional

from training.clips import UNSURE

BOX_WEIGHT = 5.0
# A mover's weight grows with this power of its area, so small ones are not drowned by large ones.
AREA_POWER, USUAL_CELLS = 0.25, 60.0


def losses(
    output: torch.Tensor, cover: torch.Tensor, owners: torch.Tensor, boxes: torch.Tensor
) -> torch.Tensor:
    """The mask's, the boxes' and the expected IoU's, for a batch of `clips.Example` fields."""
    count, _, rows, cols = output.shape
    cover, is_sure = cover.flatten(1) / 255, owners.flatten(1) != UNSURE
    owners = owners.flatten(1).long() * is_sure
    areas = torch.zeros(boxes.shape[:2], device=cover.device).scatter_add_(1, owners, cover)
    weights = ((areas + 2) / USUAL_CELLS).pow(AREA_POWER - 1).gather(1, owners)
    output = output.flatten(2)

    on_mover = owners > 0
    target = (2 * cover).clamp(max=1) * on_mover
    errors = functional.binary_cross_entropy_with_logits(output[:, 0], target, reduction="none")
    emphasis = torch.where(on_mover, weights.clamp(0.6, 4), 1) * is_sure
    mask_loss = (errors * emphasis).sum() / (count * 150)

    example, cell = (on_mover & (cover > 0.15)).nonzero(as_tuple=True)
    centres = torch.stack([cell % cols, cell // cols], 1) + 0.5
    predicted, true = output[example, :, cell], boxes[example, owners[example, cell]]
    reach = predicted[:, 1:5].clamp(max=5.5).exp() - 0.5
    near, far = centres - reach[:, :2], centres + reach[:, 2:]
    near = near.clamp(min=0) + 0.05 * (near - near.detach()) * (near < 0)
    limit = torch.tensor([cols, rows], device=far.device)
    far = torch.minimum(far, limit) + 0.05 * (far - far.detach()) * (far > limit)
    size = true[:, 2:] - true[:, :2]
    shared = (
        (torch.minimum(far, true[:, 2:]) - torch.maximum(near, true[:, :2])).clamp(min=0).prod(1)
    )
    iou = shared / ((far - near).clamp(min=0).prod(1) + size.prod(1) - shared)
    # Distances to the sides teach quickly where the boxes hardly overlap.
    off = ((near - true[:, :2]).abs() + (far - true[:, 2:]).abs()) / (size + 1)
    weights = (weights * cover)[example, cell] / (count * 200)
    box_loss = (weights * (1 - iou + 0.25 * off.log1p().sum(1))).sum()
    doubt = functional.binary_cross_entropy_with_logits(
        predicted[:, 5], iou.detach(), reduction="none"
    )
    return torch.stack([mask_loss, BOX_WEIGHT * box_loss, 1.5 * (weights * doubt).sum()])
