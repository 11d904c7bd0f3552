"""`python -m training`: renders scenes, trains the detector, and writes its weights.

Run it again after a stop, and it goes on from its cache.
"""

from __future__ import annotations

import argparse
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save
from tqdm import tqdm

from movdet_ros.detection.network import MotionNetwork
from movdet_ros.detection.runtime import TRAINED
from movdet_ros.detection.torch_runtime import exported
from movdet_ros.media.files import replacing
from movdet_ros.networks.weights import weights_folder
from training.fit import batches, fit
from training.shards import EXAMPLES, FIRST_BUSY, FIRST_SUNNY, shard_path, write_shard


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("--cache", type=Path, default=weights_folder() / "training")
    parser.add_argument("--out", type=Path, default=TRAINED, help="default: the package's weights")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--shards",
        type=int,
        default=144,
        help=f"of {EXAMPLES} examples, 116 MB; a third more are busy",
    )
    parser.add_argument("--steps", type=int, default=18_000)
    return parser.parse_args()


def render(folder: Path, seed: int, count: int) -> list[np.ndarray]:
    with replacing(folder / "looks.onnx") as scratch:
        scratch.write_bytes(exported("looks"))
    busy = [first + n for first in (FIRST_BUSY, FIRST_SUNNY) for n in range(count // 6)]
    missing = [
        number for number in (*range(count), *busy) if not shard_path(folder, number).exists()
    ]
    # One process per core, so none of them needs a pool of its own.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        written = pool.map(partial(write_shard, folder, seed), missing)
        list(tqdm(written, "rendering", len(missing), unit="shard"))
    # Small movers are the hardest to box, so busy scenes come twice in each epoch.
    return [np.load(shard_path(folder, n), mmap_mode="r") for n in (*range(count), *busy, *busy)]


def export(network: MotionNetwork, path: Path) -> None:
    halves = {
        name: (values.half() if values.is_floating_point() else values).cpu().contiguous()
        for name, values in network.state_dict().items()
    }
    with replacing(path) as scratch:
        scratch.write_bytes(save(halves))
    print(f"Wrote {path}")


def main() -> None:
    options = arguments()
    folder = options.cache / f"seed-{options.seed}"
    shards = render(folder, options.seed, options.shards)
    torch.manual_seed(options.seed)
    network = MotionNetwork()
    fit(network, batches(shards, options.seed), options.steps, folder / "default.checkpoint")
    export(network, options.out)


if __name__ == "__main__":
    main()
