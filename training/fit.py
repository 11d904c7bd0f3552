"""Trains the network on the batches. It saves its state as it goes, and resumes from it."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch
from torch import nn

from movdet_ros.detection.backbone import Backbone
from movdet_ros.networks.replay import Replayed
from movdet_ros.outputs.files import replacing
from training.batches import Batch, Varied
from training.loss import losses
from training.optimiser import Muon

KERNEL_RATE, OTHER_RATE = 0.012, 0.004
WARM_UP_STEPS, FALLING_SHARE, SAVE_EVERY = 60, 0.7, 500


class Learner:
    """A network with its optimisers. Nothing in a step waits for the device."""

    def __init__(self, network: nn.Module, device: torch.device) -> None:
        network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        named = dict(network.named_parameters())
        kernels = [name for name, value in named.items() if value.ndim == 4 and "head" not in name]
        rates = [torch.zeros((), device=device) for _ in range(2)]
        self._network, self._on_gpu = network, device.type == "cuda"
        self._optimisers: list[Any] = [
            Muon([named.pop(name) for name in kernels], rates[0]),
            torch.optim.AdamW(named.values(), rates[1], weight_decay=0, capturable=self._on_gpu),
        ]
        self.parts = [network, *self._optimisers]

    def step(
        self, batch: Batch, features: Sequence[torch.Tensor], share: torch.Tensor
    ) -> torch.Tensor:
        """At this share of the full learning rates. Returns the losses."""
        with torch.autocast("cuda", torch.bfloat16, self._on_gpu, cache_enabled=False):
            output = self._network(batch["cues"].permute(0, 3, 1, 2), *features)
        terms = losses(output.float(), batch["cover"], batch["owners"], batch["boxes"])
        self._network.zero_grad()
        terms.sum().backward()
        nn.utils.clip_grad_norm_(self._network.parameters(), 10)
        for optimiser, rate in zip(self._optimisers, (KERNEL_RATE, OTHER_RATE), strict=True):
            optimiser.param_groups[0]["lr"].copy_(rate * share)
            optimiser.step()
        return terms.detach()


def fit(
    network: nn.Module, batch_of: Callable[[int], torch.Tensor], steps: int, checkpoint: Path
) -> None:
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    learner, varied, first = Learner(network, device), Varied(device), 0
    dtype = torch.float16 if device.type == "cuda" else torch.float32
    backbone = Backbone().requires_grad_(False).to(device, dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
    if checkpoint.exists():
        first, states = torch.load(checkpoint, map_location=device)
        for part, state in zip(learner.parts, states, strict=True):
            part.load_state_dict(state)

    def learn(rows: torch.Tensor, share: torch.Tensor) -> list[torch.Tensor]:
        batch = varied(rows)
        return [learner.step(batch, [maps.float() for maps in backbone(batch["image"])], share)]

    replayed, total, began = Replayed(learn, learns=True), torch.zeros(3), time.perf_counter()
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(batch_of, first)
        for step in range(first, steps):
            rows, coming = coming.result(), reader.submit(batch_of, step + 1)
            torch.manual_seed(step)
            share = min((step + 1) / WARM_UP_STEPS, 1, (1 - step / steps) / FALLING_SHARE)
            total += replayed(device, rows, torch.tensor(float(share)))[0].cpu()
            if (step + 1) % SAVE_EVERY == 0 or step + 1 == steps:
                with replacing(checkpoint) as scratch:
                    torch.save((step + 1, [part.state_dict() for part in learner.parts]), scratch)
                mask, box, doubt = (total / (step % SAVE_EVERY + 1)).tolist()
                print(
                    f"step {step + 1} of {steps}, {time.perf_counter() - began:.0f} s: "
                    f"mask {mask:.3f}, box {box:.3f}, IoU {doubt:.3f}",
                    flush=True,
                )
                total.zero_()
