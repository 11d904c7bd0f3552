"""Holds the rendered views on the device, and cuts varied training crops from them."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from movdet_ros.networks.crops import EMBEDDING_CROP, SEARCH_CONTEXT, SEARCH_SIDE
from training.target.views import RECORD, TARGETS, VIEWS

Tensor = torch.Tensor
SEARCH_CROP = SEARCH_SIDE, SEARCH_SIDE
ABSENT_SHARE, PATCH_SHARE = 0.15, 0.15
NEIGHBOURS = 4  # So many targets in a row are compared, since those of one scene share its light.


class Crops:
    """`ready` is the number of targets loaded so far, as a tensor, for a CUDA graph's sake."""

    def __init__(self, shards: int, device: torch.device) -> None:
        self._device = device
        self._fields = {
            name: torch.zeros(
                (shards * TARGETS, *kind.shape), dtype=getattr(torch, kind.base.name), device=device
            )
            for name, (kind, *_) in (RECORD.fields or {}).items()
        }

    def load(self, number: int, path: Path) -> None:
        records = np.load(path, mmap_mode="r")
        for name, field in self._fields.items():
            field[number * TARGETS :][:TARGETS] = torch.from_numpy(records[name].copy())

    def search_pairs(self, count: int, ready: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Templates, search crops, the boxes in shares of those, and whether they are there."""
        targets = (self._uniform(count) * ready).long()
        clear, other = self._two_views(targets)
        # Any patch of a picture is a target too, with no outline to go by.
        is_patch = self._uniform(count) < PATCH_SHARE
        other = torch.where(is_patch, clear, other)
        is_there = self._uniform(count) > ABSENT_SHARE
        shown = torch.where(is_there, targets, (targets + 1) % ready.long())
        first, second = self._fields["boxes"][targets, clear], self._fields["boxes"][shown, other]
        patch = self._jittered(first, 0.25, 0.2) * (1 - 0.3 * (self._axis() > 1))
        first, second = (torch.where(is_patch[:, None], patch, box) for box in (first, second))
        spread = 0.2 + self._uniform(count, 1)
        shift = spread * torch.where(is_there, 0.17, 0.35)[:, None]
        region = self._jittered(second, shift, 0.16 * spread, zoom=0.16 * spread)
        mirror, colours = 1 - 2 * (self._uniform(count) < 0.5).float(), self._colours(count, 0.12)
        template, search = (
            self._varied(self._cut(*at, box, SEARCH_CONTEXT, SEARCH_CROP, mirror), colours, *shares)
            for at, box, shares in (
                ((targets, clear), self._jittered(first, 0.01, 0.015), (0.0, 0.08)),
                ((shown, other), region, (0.25 * ~is_patch, 0.3)),
            )
        )
        sides = SEARCH_CONTEXT * region[:, 2:]
        offset = (second[:, :2] - region[:, :2]) / sides
        centre = 0.5 + torch.stack([offset[:, 0] * mirror, offset[:, 1]], 1)
        return template, search, torch.cat([centre, second[:, 2:] / sides], 1), is_there

    def identity_pairs(self, count: int, ready: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Two crops of each target, boxed as loosely as a detector does, and the targets."""
        starts = (self._uniform(count // NEIGHBOURS, 1) * (ready - NEIGHBOURS)).long()
        targets = (starts + torch.arange(NEIGHBOURS, device=self._device)).flatten()
        colours = self._colours(count // NEIGHBOURS, 0.04).repeat_interleave(NEIGHBOURS, 0)
        crops = []
        for view in self._two_views(targets):
            box = self._jittered(self._fields["boxes"][targets, view], 0.06, 0.1)
            mirror = 1 - 2 * (self._uniform(count) < 0.5).float()
            crop = self._cut(targets, view, box, 1.0, EMBEDDING_CROP, mirror)
            crops.append(self._varied(crop, colours, 0.7, 0.12))
        return crops[0], crops[1], targets

    def _uniform(self, *shape: int) -> Tensor:
        return torch.rand(shape, device=self._device)

    def _normal(self, *shape: int) -> Tensor:
        return torch.randn(shape, device=self._device)

    def _axis(self) -> Tensor:
        return torch.arange(4, device=self._device)

    def _two_views(self, targets: Tensor) -> tuple[Tensor, Tensor]:
        """A clear one, and any other."""
        visible = self._fields["visible"][targets]
        clear = (visible + 0.2 * torch.rand_like(visible)).argmax(1)
        return clear, (clear + 1 + (self._uniform(len(clear)) * (VIEWS - 1)).long()) % VIEWS

    def _jittered(
        self,
        boxes: Tensor,
        shift: Tensor | float,
        stretch: Tensor | float,
        zoom: Tensor | float = 0.0,
    ) -> Tensor:
        count = len(boxes)
        centre = boxes[:, :2] + 1.5 * shift * boxes[:, 2:] * self._normal(count, 2).clamp(-2, 2)
        growth = stretch * self._normal(count, 2) + zoom * self._normal(count, 1)
        return torch.cat([centre, boxes[:, 2:] * growth.exp()], 1)

    def _cut(
        self,
        targets: Tensor,
        views: Tensor,
        boxes: Tensor,
        context: float,
        size: tuple[int, int],
        mirror: Tensor,
    ) -> Tensor:
        sides = context * boxes[:, 2:]
        scale = torch.diag_embed(torch.stack([sides[:, 0] * mirror, sides[:, 1]], 1))
        return _sampled(
            self._fields["tiles"][targets, views].permute(0, 3, 1, 2).float(),
            torch.cat([scale, 2 * boxes[:, :2, None] - 1], 2),
            size,
            "reflection",
        )

    def _colours(self, count: int, grey_share: float) -> Tensor:
        """A matrix for all views of a target, which makes it another one."""
        mixing = 0.2 * self._normal(count, 3, 3)
        mixing = torch.eye(3, device=self._device) + mixing - mixing.mean(2, keepdim=True)
        return torch.where(self._uniform(count, 1, 1) < grey_share, 1 / 3, mixing)

    def _varied(
        self, crops: Tensor, colours: Tensor, moved: Tensor | float, hidden: float
    ) -> Tensor:
        """These shares get another crop's surroundings, and its target in front of theirs."""
        count, _, height, width = crops.shape
        scale = torch.diag_embed((0.25 * self._normal(count, 1)).exp().expand(-1, 2))
        way = functional.normalize(self._normal(count, 2, 1), dim=1)
        reach = (0.9 + 0.5 * self._uniform(count, 1, 1)) / (SEARCH_CONTEXT if width > 64 else 1)
        stranger = _sampled(
            crops.roll(NEIGHBOURS, 0), torch.cat([scale, way * reach], 2), (width, height), "zeros"
        )
        around = crops.roll(2 * NEIGHBOURS + 1, 0)[:, :3].roll((height // 2, width // 2), (2, 3))
        is_moved = (self._uniform(count) < moved).view(-1, 1, 1, 1)
        image = torch.lerp(crops[:, :3], around, is_moved * (1 - crops[:, 3:] / 255))
        is_hidden = self._uniform(count, 1, 1, 1) < hidden
        image = torch.lerp(image, stranger[:, :3], is_hidden * stranger[:, 3:] / 255)
        gains = (0.16 * self._normal(count, 1, 1) + 0.025 * self._normal(count, 1, 3)).exp()
        shade = functional.interpolate(
            (0.1 * self._normal(count, 1, 3, 3)).exp(), (height, width), mode="bilinear"
        )
        image = ((colours * gains) @ image.flatten(2)).view_as(image) * shade
        return (image + 5 * self._normal(count, 1, 1, 1)).clamp(0, 255).permute(0, 2, 3, 1)


def _sampled(images: Tensor, affine: Tensor, size: tuple[int, int], padding: str) -> Tensor:
    across, down = ((2 * torch.arange(n, device=images.device) + 1) / n - 1 for n in size)
    rows = affine[:, None, None]
    grid = rows[..., 0] * across[:, None] + rows[..., 1] * down[:, None, None] + rows[..., 2]
    return functional.grid_sample(images, grid, padding_mode=padding, align_corners=False)
