"""Trains the network on the shards. It saves its state as it goes, and resumes from it."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from torch import nn

from movdet_ros.media.files import replacing
from training.loss import losses
from training.optimiser import Muon
from training.shards import FEATURE_STEP

BATCH = 12
KERNEL_RATE, OTHER_RATE = 0.012, 0.004
WARM_UP_STEPS, FALLING_SHARE, SAVE_EVERY = 60, 0.7, 250
Batch = dict[str, torch.Tensor]


def batches(shards: Sequence[np.ndarray], seed: int) -> Callable[[int], Batch]:
    """The batch of each step. It depends on nothing else, so a resumed run goes the same way."""
    places = np.array(
        [(number, row) for number, shard in enumerate(shards) for row in range(len(shard))]
    )
    names = [name for name in shards[0].dtype.names or () if name != "jpeg"]

    def batch(step: int) -> Batch:
        epoch, start = divmod(step, len(places) // BATCH)
        order = np.random.default_rng((seed, epoch)).permutation(len(places))
        records = [shards[number][row] for number, row in places[order[start * BATCH :][:BATCH]]]
        return {
            name: torch.from_numpy(np.stack([record[name] for record in records])) for name in names
        }

    return batch


def fit(
    network: nn.Module,
    batch_of: Callable[[int], Batch],
    steps: int,
    checkpoint: Path,
    rate: float = 1.0,
) -> None:
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    named = dict(network.named_parameters())
    kernels = {name for name, value in named.items() if value.ndim == 4 and "head" not in name}
    optimisers = [
        Muon([value for name, value in named.items() if name in kernels], KERNEL_RATE),
        torch.optim.AdamW(
            [value for name, value in named.items() if name not in kernels],
            OTHER_RATE,
            weight_decay=0,
        ),
    ]
    parts, first = [network, *optimisers], 0
    if checkpoint.exists():
        first, states = torch.load(checkpoint, map_location=device)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)  # type: ignore[attr-defined]
    total, began = torch.zeros(3, device=device), time.perf_counter()
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(batch_of, first)
        for step in range(first, steps):
            batch = {name: values.to(device) for name, values in coming.result().items()}
            coming = reader.submit(batch_of, step + 1)
            torch.manual_seed(step)
            share = rate * min((step + 1) / WARM_UP_STEPS, 1, (1 - step / steps) / FALLING_SHARE)
            cues, shallow, deep = (
                batch[name].permute(0, 3, 1, 2).float() for name in ("cues", "shallow", "deep")
            )
            output = network(cues, shallow.mul_(FEATURE_STEP), deep.mul_(FEATURE_STEP))
            terms = losses(output, batch["cover"], batch["owners"], batch["boxes"])
            network.zero_grad()
            terms.sum().backward()
            nn.utils.clip_grad_norm_(network.parameters(), 10)
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = share * optimiser.defaults["lr"]
                optimiser.step()
            total += terms.detach()
            if (step + 1) % SAVE_EVERY == 0 or step + 1 == steps:
                with replacing(checkpoint) as scratch:
                    torch.save((step + 1, [part.state_dict() for part in parts]), scratch)  # type: ignore[attr-defined]
                mask, box, doubt = (total / (step % SAVE_EVERY + 1)).tolist()
                print(
                    f"step {step + 1} of {steps}, {time.perf_counter() - began:.0f} s: "
                    f"mask {mask:.3f}, box {box:.3f}, IoU {doubt:.3f}",
                    flush=True,
                )
                total.zero_()
