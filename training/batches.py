"""Draws batches from the shards, and varies them on the device."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import torch

from movdet_ros.detection.cues import MIRROR_ORDER, MIRROR_SIGNS
from training.shards import COLS, RECORD

COLOUR_MIXING = 0.25
Batch = dict[str, torch.Tensor]


def batches(
    shards: Sequence[Callable[[], Path]], size: int, seed: int, rendering_steps: int
) -> Callable[[int], torch.Tensor]:
    """The records of each step, as bytes. They depend on nothing else, so a resumed run goes the
    same way. Each of `shards` waits for its file. They join in evenly over `rendering_steps`."""

    @cache
    def opened(number: int) -> np.ndarray:
        records = np.load(shards[number](), mmap_mode="r")
        return np.asarray(records).view(np.uint8).reshape(-1, RECORD.itemsize)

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


class Varied:
    """From records to their fields. Every second example is mirrored, and the picture's colours
    are mixed, so that the network cannot know a scene again by its features."""

    def __init__(self, device: torch.device) -> None:
        self._order = torch.tensor(MIRROR_ORDER, device=device)
        self._signs = torch.from_numpy(MIRROR_SIGNS.ravel()).to(device)

    def __call__(self, rows: torch.Tensor) -> Batch:
        batch = {}
        for name, (kind, start, *_) in (RECORD.fields or {}).items():
            field = rows[:, start : start + kind.itemsize].clone()
            batch[name] = field.view(getattr(torch, kind.base.name)).unflatten(1, kind.shape)
        for name in ("image", "cues", "cover", "owners"):
            batch[name][::2] = batch[name][::2].flip(2)
        batch["cues"][::2] = batch["cues"][::2].index_select(3, self._order) * self._signs
        batch["boxes"][::2, :, ::2] = COLS - batch["boxes"][::2, :, ::2].flip(2)
        mixing = COLOUR_MIXING * torch.randn(len(rows), 3, 3, device=rows.device)
        mixing -= mixing.mean(1, keepdim=True)  # Grey stays grey.
        pixels = batch["image"].flatten(1, 2).float()
        batch["image"] = torch.baddbmm(pixels, pixels, mixing).clamp(0, 255).view_as(batch["image"])
        return batch
