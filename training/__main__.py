"""`python -m training`: renders scenes, trains the detector, and writes its weights.

Run it again after a stop, and it goes on from its cache.
"""

from __future__ import annotations

import argparse
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch
from safetensors.torch import save

from movdet_ros.detection.network import MotionNetwork
from movdet_ros.detection.runtime import TRAINED
from movdet_ros.networks.weights import weights_folder
from movdet_ros.outputs.files import replacing
from training.batches import batches
from training.fit import fit
from training.quantise import quantise
from training.shards import EXAMPLES, RECORD, write_shard

# Two cores must finish within two hours. A GPU and the cores beside it can do far more.
ON_CPU = {"shards": 130, "steps": 10_000, "batch": 12}
ON_GPU = {"shards": 600, "steps": 38_000, "batch": 64}
RENDERING_SHARE = 0.8  # Of the steps. The fit starts on the first shard, and the others join it.


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("--cache", type=Path, default=weights_folder() / "training")
    parser.add_argument("--out", type=Path, default=TRAINED, help="default: the package's weights")
    parser.add_argument("--seed", type=int, default=0)
    megabytes = EXAMPLES * RECORD.itemsize // 10**6
    parser.add_argument("--shards", type=int, help=f"each of {EXAMPLES} examples, {megabytes} MB")
    parser.add_argument("--steps", type=int)
    parser.add_argument("--batch", type=int, help="examples in a step")
    parser.set_defaults(**(ON_GPU if torch.cuda.is_available() else ON_CPU))
    return parser.parse_args()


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
    torch.manual_seed(options.seed)
    network = MotionNetwork()
    # One process per core, so none of them needs a pool of its own.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    pool = ProcessPoolExecutor(None, multiprocessing.get_context("spawn"), os.nice, (19,))
    try:
        shards = [
            pool.submit(write_shard, folder, options.seed, number).result
            for number in range(options.shards)
        ]
        rendering_steps = round(RENDERING_SHARE * options.steps)
        batch_of = batches(shards, options.batch, options.seed, rendering_steps)
        fit(network, batch_of, options.steps, folder / "default.checkpoint")
    finally:
        pool.shutdown(cancel_futures=True)
    export(network, options.out)
    quantise(options.out)


if __name__ == "__main__":
    main()
