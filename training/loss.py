"""What the network is asked for: each mover's cells, its box from each, and that box's IoU."""

from __future__ import annotations

import torch
from torch.nn import functional

from training.clips import UNSURE

BOX_WEIGHT = 5.0
# A mover's weight grows with this power of its area, so small ones are not drowned by large ones.
AREA_POWER, USUAL_CELLS = 0.25, 60.0
LARGE_CELLS = 600.0


def losses(
    output: torch.Tensor, cover: torch.Tensor, owners: torch.Tensor, boxes: torch.Tensor
) -> torch.Tensor:
    """The mask's, the boxes' and the expected IoU's, for a batch of `clips.Example` fields."""
    count, _, rows, cols = output.shape
    quarters = functional.pixel_unshuffle(cover[:, None] / 255, 2).flatten(2)
    cover, is_sure = quarters.mean(1), owners.flatten(1) != UNSURE
    owners = owners.flatten(1).long() * is_sure
    areas = torch.zeros(boxes.shape[:2], device=cover.device).scatter_add_(1, owners, cover)
    weights = ((areas + 2) / USUAL_CELLS).pow(AREA_POWER - 1).gather(1, owners)
    output = output.flatten(2)

    on_mover = owners > 0
    target = (2 * cover).clamp(max=1) * on_mover
    errors = functional.binary_cross_entropy_with_logits(output[:, 0], target, reduction="none")
    outline = functional.binary_cross_entropy_with_logits(
        output[:, :1].detach() + output[:, 6:], quarters, reduction="none"
    )
    emphasis = torch.where(on_mover, weights.clamp(0.8, 4), 1) * is_sure
    # An example that a mover fills must not outweigh many others.
    balance = (1 + areas[:, 1:].sum(1, keepdim=True) / LARGE_CELLS).rsqrt()
    mask_loss = (balance * (errors * emphasis + 0.5 * outline.mean(1) * is_sure)).sum() / (
        count * 130
    )

    # Every cell is computed and most weigh nothing, since a CUDA graph needs fixed shapes.
    cell = torch.arange(rows * cols, device=cover.device)
    centres = torch.stack([cell % cols, cell // cols]) + 0.5
    limit = centres.amax(1, keepdim=True) + 0.5
    true = boxes.transpose(1, 2).gather(2, owners[:, None].expand(-1, 4, -1))
    reach = output[:, 1:5].clamp(max=5.5).exp() - 0.5
    near, far = centres - reach[:, :2], centres + reach[:, 2:]
    near = near.clamp(min=0) + 0.05 * (near - near.detach()) * (near < 0)
    far = torch.minimum(far, limit) + 0.05 * (far - far.detach()) * (far > limit)
    size = true[:, 2:] - true[:, :2]
    shared = _area(torch.minimum(far, true[:, 2:]) - torch.maximum(near, true[:, :2]))
    iou = shared / (_area(far - near) + _area(size) - shared + 1e-6)
    # Distances to the sides teach quickly where the boxes hardly overlap.
    off = ((near - true[:, :2]).abs() + (far - true[:, 2:]).abs()) / (size + 1)
    weights = weights * cover * (on_mover & (cover > 0.15)) / (count * 200)
    box_loss = (weights * (1 - iou + 0.25 * off.log1p().sum(1))).sum()
    doubt = functional.binary_cross_entropy_with_logits(
        output[:, 5], iou.detach(), reduction="none"
    )
    return torch.stack([mask_loss, BOX_WEIGHT * box_loss, 1.5 * (weights * doubt).sum()])


def _area(sides: torch.Tensor) -> torch.Tensor:
    width, height = sides.clamp(min=0).unbind(1)
    return width * height
