"""Draws batches from the shards, and varies them on the device."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import torch

from movdet_ros.detection.cues import MIRROR_ORDER, MIRROR_SIGNS
from training.shards import COLS, RECORD, ROWS

COLOUR_MIXING, CUE_SCALING, CROP = 0.25, 0.07, 4
MAPS = "image", "cues", "cover", "owners"
Batch = dict[str, torch.Tensor]


def open_shard(path: Path) -> np.ndarray:
    """Its records as rows of bytes."""
    return np.asarray(np.load(path, mmap_mode="r")).view(np.uint8).reshape(-1, RECORD.itemsize)


def batches(
    shards: Sequence[Callable[[], Path]], size: int, seed: int, rendering_steps: int
) -> Callable[[int], torch.Tensor]:
    """The records of each step, as bytes. They depend on nothing else, so a resumed run goes the
    same way. Each of `shards` waits for its file. They join in evenly over `rendering_steps`."""

    opened = cache(lambda number: open_shard(shards[number]()))

    def batch(step: int) -> torch.Tensor:
        rng = np.random.default_rng((seed, step))
        ready = min(len(shards) * (step + 1) // (rendering_steps + 1) + 1, len(shards))
        pinned = torch.cuda.is_available()
        rows = torch.empty((size, RECORD.itemsize), dtype=torch.uint8, pin_memory=pinned)
        # The newer shards have been seen less, so they come more often.
        for row, share in zip(rows.numpy(), np.sqrt(rng.random(size)), strict=True):
            shard = opened(int(share * ready))
            row[:] = shard[rng.integers(len(shard))]
        return rows

    return batch


def fields(rows: torch.Tensor) -> Batch:
    """From records as bytes."""
    batch = {}
    for name, (kind, start, *_) in (RECORD.fields or {}).items():
        field = rows[:, start : start + kind.itemsize].clone()
        batch[name] = field.view(getattr(torch, kind.base.name)).unflatten(1, kind.shape)
    return batch


class Varied:
    """Every second example is mirrored. All are cropped, their cues are scaled and their colours
    mixed, so that the network cannot know a scene again."""

    def __init__(self, device: torch.device) -> None:
        self._order = torch.tensor(MIRROR_ORDER, device=device)
        self._signs = torch.from_numpy(MIRROR_SIGNS.ravel()).to(device)

    def __call__(self, batch: Batch) -> Batch:
        count, device = len(batch["cues"]), batch["cues"].device
        batch = cropped(self.mirrored(batch), torch.randint(CROP + 1, (2,), device=device))
        gain = 1 + CUE_SCALING * torch.randn(count, 1, 1, 1, device=device)
        batch["cues"] = batch["cues"] * gain
        mixing = COLOUR_MIXING * torch.randn(count, 3, 3, device=device)
        mixing -= mixing.mean(1, keepdim=True)  # Grey stays grey.
        pixels = batch["image"].flatten(1, 2).float()
        batch["image"] = torch.baddbmm(pixels, pixels, mixing).clamp(0, 255).view_as(batch["image"])
        return batch

    def mirrored(self, batch: Batch) -> Batch:
        for name in MAPS:
            batch[name][::2] = batch[name][::2].flip(2)
        batch["cues"][::2] = batch["cues"][::2].index_select(3, self._order) * self._signs
        batch["boxes"][::2, :, ::2] = COLS - batch["boxes"][::2, :, ::2].flip(2)
        return batch


def cropped(batch: Batch, corner: torch.Tensor) -> Batch:
    """`corner` is the first cell's x and y. Each side loses `CROP` cells."""
    for name in MAPS:
        per_cell = batch[name].shape[1] // ROWS
        for axis, start, side in ((2, corner[0], COLS), (1, corner[1], ROWS)):
            kept = torch.arange(per_cell * (side - CROP), device=corner.device) + per_cell * start
            batch[name] = batch[name].index_select(axis, kept)
    batch["boxes"] = batch["boxes"] - corner.repeat(2)
    batch["boxes"][..., ::2].clamp_(0, COLS - CROP)
    batch["boxes"][..., 1::2].clamp_(0, ROWS - CROP)
    return batch
