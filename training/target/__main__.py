"""`python -m training.target`: trains the tracker's box head and appearance embedding."""

from __future__ import annotations

import argparse
import json
import multiprocessing
import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import nn

from movdet_ros.networks.crops import EMBEDDING_CROP, KEY_CHANNELS, SEARCH_SIDE, TEMPLATE_CELLS
from movdet_ros.networks.export import to_onnx
from movdet_ros.networks.replay import Replayed
from movdet_ros.networks.weights import weights_folder
from movdet_ros.outputs.files import replacing
from training.optimiser import Muon
from training.target.crops import Crops
from training.target.loss import box_losses, identity_loss
from training.target.networks import BoxHead, Embedding
from training.target.views import TARGETS, write_shard

# Of new kernels, of the other new values, and of MobileNet, which must keep what it knows of
# real pictures.
RATES = 0.012, 0.003, 0.0002
WARM_UP_STEPS, FALLING_SHARE, RENDERING_SHARE, REPORT_EVERY = 100, 0.6, 0.8, 250


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m training.target", description=__doc__)
    parser.add_argument("--cache", type=Path, default=weights_folder() / "training-target")
    parser.add_argument("--out", type=Path, default=Path("out/target"), help="a folder")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--shards", type=int, default=400, help=f"each of {TARGETS} targets")
    parser.add_argument("--steps", type=int, default=10_000)
    parser.add_argument("--batch", type=int, default=192, help="pairs in a step")
    return parser.parse_args()


def fit(
    head: BoxHead, embedding: Embedding, shards: Sequence[Callable[[], Path]], steps: int, size: int
) -> None:
    """Each of `shards` waits for its file. They join in evenly while the fit runs."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    on_gpu, crops = device.type == "cuda", Crops(len(shards), device)
    both = nn.ModuleList([head, embedding])
    both.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    groups: list[list[nn.Parameter]] = [[], [], []]
    for name, value in both.named_parameters():
        is_kernel = value.ndim == 4 and "head" not in name and "attention" not in name
        groups[2 if "pretrained" in name else 0 if is_kernel else 1].append(value)
    rates = [torch.zeros((), device=device) for _ in RATES]
    optimisers: list[Any] = [Muon(groups[0], rates[0])]
    optimisers += [
        torch.optim.AdamW(groups[k], rates[k], weight_decay=0, capturable=on_gpu) for k in (1, 2)
    ]

    def learn(ready: torch.Tensor, share: torch.Tensor) -> list[torch.Tensor]:
        template, search, boxes, is_there = crops.search_pairs(size, ready)
        *views, targets = crops.identity_pairs(2 * size, ready)
        with torch.autocast("cuda", torch.bfloat16, on_gpu, cache_enabled=False):
            maps = head(search, head.encode(template)[2])[0]
            first, second = embedding(torch.cat(views)).chunk(2)
        identity = identity_loss(first, second, targets)
        terms = torch.cat([box_losses(maps, boxes, is_there), identity[None]])
        both.zero_grad()
        terms.sum().backward()
        for network in both:
            nn.utils.clip_grad_norm_(network.parameters(), 5)
        for optimiser, rate in zip(optimisers, RATES, strict=True):
            optimiser.param_groups[0]["lr"].copy_(rate * share)
            optimiser.step()
        return [terms.detach()]

    replayed, total = Replayed(learn, learns=True), torch.zeros(3, device=device)
    loaded, began = 0, time.perf_counter()
    for step in range(steps):
        while loaded < min(len(shards) * step / (RENDERING_SHARE * steps) + 4, len(shards)):
            crops.load(loaded, shards[loaded]())
            loaded += 1
        share = min((step + 1) / WARM_UP_STEPS, 1, (1 - step / steps) / FALLING_SHARE)
        total += replayed(device, *torch.tensor([loaded * TARGETS, share], dtype=torch.float32))[0]
        if (step + 1) % REPORT_EVERY == 0 or step + 1 == steps:
            box, score, identity = (total / (step % REPORT_EVERY + 1)).tolist()
            print(
                f"step {step + 1} of {steps}, {time.perf_counter() - began:.0f} s: "
                f"box {box:.3f}, score {score:.3f}, identity {identity:.3f}",
                flush=True,
            )
            total.zero_()
    both.to("cpu", memory_format=torch.contiguous_format)  # type: ignore[call-overload]


def export(head: BoxHead, embedding: Embedding, options: argparse.Namespace) -> None:
    search = {
        "crop": torch.zeros(1, SEARCH_SIDE, SEARCH_SIDE, 3, dtype=torch.uint8),
        "template": torch.zeros(1, KEY_CHANNELS, TEMPLATE_CELLS**2),
    }
    crops = {"crops": torch.zeros(2, *EMBEDDING_CROP[::-1], 3, dtype=torch.uint8)}
    recipe = {name: getattr(options, name) for name in ("seed", "shards", "steps", "batch")}
    for name, data in (
        ("box_head", to_onnx(head, search, {})),
        ("embedding", to_onnx(embedding, crops, {"crops": (0,)})),
    ):
        model = onnx.load_from_string(data)
        onnx.helper.set_model_props(model, {"recipe": json.dumps(recipe)})
        with replacing(path := options.out / f"{name}.onnx") as scratch:
            scratch.write_bytes(model.SerializeToString())
        print(f"Wrote {path}")


def main() -> None:
    options = arguments()
    torch.manual_seed(options.seed)
    torch.backends.cudnn.benchmark = True
    head, embedding = BoxHead(), Embedding()
    # One process per core, so none of them needs a pool of its own.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    pool = ProcessPoolExecutor(None, multiprocessing.get_context("spawn"), os.nice, (19,))
    try:
        folder = options.cache / f"seed-{options.seed}"
        shards = [
            pool.submit(write_shard, folder, options.seed, number).result
            for number in range(options.shards)
        ]
        fit(head, embedding, shards, options.steps, options.batch)
    finally:
        pool.shutdown(cancel_futures=True)
    export(head, embedding, options)


if __name__ == "__main__":
    main()
