"""Trains the network on the batches. It saves its state as it goes, and resumes from it."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch
from torch import nn

from movdet_ros.detection.backbone import Backbone
from movdet_ros.detection.network import MotionNetwork
from movdet_ros.networks.compute import ComputeSettings
from movdet_ros.networks.device import choose_placement
from movdet_ros.networks.replay import Replayed
from movdet_ros.outputs.files import replacing
from training.batches import Batch, Varied, fields, open_shard
from training.loss import losses
from training.optimiser import Muon
from training.recipe import Recipe

KERNEL_RATE, OTHER_RATE = 0.012, 0.004
# An example costs `accurate` several times as much, and its features have less to learn.
BATCH_SHARES = {"default": 1.0, "accurate": 0.5}
NORM_EXAMPLES = 640  # That a batch norm's statistics are averaged over.
WARM_UP_STEPS, FALLING_SHARE, SAVE_EVERY = 60, 0.7, 1000


class Learner:
    """A network with its backbone and its optimisers. Nothing in a step waits for the device."""

    def __init__(self, network: MotionNetwork, device: torch.device) -> None:
        self.network, self._on_gpu = network, device.type == "cuda"
        layout: Any = {"memory_format": torch.channels_last}
        network.to(device, **layout).train()
        dtype = torch.float16 if self._on_gpu else torch.float32
        fast = choose_placement(ComputeSettings(device.type)).dtype != torch.float32
        self._autocast = torch.autocast(device.type, torch.bfloat16, fast, cache_enabled=False)
        self._backbone = Backbone(network.preset).requires_grad_(False).to(device, dtype, **layout)
        named = dict(network.named_parameters())
        kernels = [name for name, value in named.items() if value.ndim == 4 and "head" not in name]
        rates = [torch.zeros((), device=device) for _ in range(2)]
        self._optimisers: list[Any] = [
            Muon([named.pop(name) for name in kernels], rates[0]),
            torch.optim.AdamW(named.values(), rates[1], weight_decay=0, capturable=self._on_gpu),
        ]
        self.parts = [network, *self._optimisers]

    def step(self, batch: Batch, share: torch.Tensor) -> torch.Tensor:
        """At this share of the full learning rates. Returns the losses."""
        count = math.ceil(len(batch["cues"]) * BATCH_SHARES[self.network.preset])
        terms = self._losses({name: field[:count] for name, field in batch.items()})
        self.network.zero_grad()
        terms.sum().backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), 10)
        for optimiser, rate in zip(self._optimisers, (KERNEL_RATE, OTHER_RATE), strict=True):
            optimiser.param_groups[0]["lr"].copy_(rate * share)
            optimiser.step()
        return terms.detach()

    @torch.no_grad()
    def validate(self, rows: torch.Tensor) -> float:
        self.network.eval()
        total = sum(len(part) * self._losses(fields(part)).sum() for part in rows.split(50))
        self.network.train()
        return float(total) / len(rows)

    def _losses(self, batch: Batch) -> torch.Tensor:
        features = [maps.float() for maps in self._backbone(batch["image"])]
        with self._autocast:
            output = self.network(batch["cues"].permute(0, 3, 1, 2), *features)
        return losses(output.float(), batch["cover"], batch["owners"], batch["boxes"])


def fit(
    networks: Sequence[MotionNetwork],
    batch_of: Callable[[int], torch.Tensor],
    validation: Callable[[], Path],
    recipe: Recipe,
    checkpoint: Path,
) -> None:
    """All networks learn from the same batches. `validation` waits for a shard that none sees."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    learners, varied, first = [Learner(each, device) for each in networks], Varied(device), 0
    steps, until = recipe.steps, recipe.until
    for layer in (layer for network in networks for layer in network.modules()):
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = min(recipe.batch / NORM_EXAMPLES, 1)
    parts = [part for learner in learners for part in learner.parts]
    if checkpoint.exists():
        first, states = torch.load(checkpoint, map_location=device)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
        print(f"Going on after step {first} of {steps}, from {checkpoint}", flush=True)

    def learn(rows: torch.Tensor, share: torch.Tensor) -> list[torch.Tensor]:
        batch = varied(fields(rows))
        return [torch.stack([learner.step(batch, share) for learner in learners])]

    replayed, began = Replayed(learn, learns=True), time.perf_counter()
    total = torch.zeros(len(learners), 3)
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(batch_of, first)
        for step in range(first, until):
            rows, coming = coming.result(), reader.submit(batch_of, step + 1)
            torch.manual_seed(step)
            share = min((step + 1) / WARM_UP_STEPS, 1, (1 - step / steps) / FALLING_SHARE)
            total += replayed(device, rows, torch.tensor(recipe.rate * share))[0].cpu()
            if (step + 1) % SAVE_EVERY == 0 or step + 1 == until:
                with replacing(checkpoint) as scratch:
                    torch.save((step + 1, [part.state_dict() for part in parts]), scratch)
                unseen = torch.tensor(open_shard(validation()), device=device)
                means = (total / (step % SAVE_EVERY + 1)).tolist()
                for learner, (mask, box, doubt) in zip(learners, means, strict=True):
                    print(
                        f"step {step + 1} of {steps}, {time.perf_counter() - began:.0f} s, "
                        f"{learner.network.preset}: mask {mask:.3f}, box {box:.3f}, IoU {doubt:.3f}"
                        f"; in all {mask + box + doubt:.3f}, "
                        f"validation {learner.validate(unseen):.3f}",
                        flush=True,
                    )
                total.zero_()
