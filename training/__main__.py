"""`python -m training`: renders scenes, trains the detector's networks, and writes their weights.

Run it again after a stop, and it goes on from its cache.
"""

from __future__ import annotations

import argparse
import multiprocessing
import os
import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch

from movdet_ros.core.errors import MovdetError
from movdet_ros.detection.network import SHAPES, MotionNetwork
from movdet_ros.detection.torch_runtime import trained_network
from movdet_ros.detection.weights_file import Trained, read_trained, shipped
from movdet_ros.networks.weights import weights_folder
from movdet_ros.outputs.files import replacing
from training.batches import batches
from training.fit import fit
from training.quantise import quantised
from training.recipe import Recipe, digest
from training.shards import EXAMPLES, RECORD, VALIDATION, shard_numbers, write_shard

# Two cores must finish within two hours. A GPU and the cores beside it can do far more.
ON_CPU = {"presets": ["default"], "shards": 130, "steps": 10_000, "batch": 12}
ON_GPU = {"presets": list(SHAPES), "shards": 380, "steps": 16_000, "batch": 64}
RENDERING_SHARE = 0.9  # Of the steps. The fit starts on the first shard, and the others join it.


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def arguments(words: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("--cache", type=Path, default=weights_folder() / "training")
    goal = parser.add_mutually_exclusive_group()
    goal.add_argument("--out", type=Path, default=Path("out/weights"), help="a folder")
    goal.add_argument("--ship", action="store_true", help="overwrite the package's own weights")
    parser.add_argument("--presets", nargs="+", choices=SHAPES)
    parser.add_argument("--init", type=Path, help="weights to start from, for one preset")
    parser.add_argument("--seed", type=int, default=0)
    size = f"each of {EXAMPLES} examples, {EXAMPLES * RECORD.itemsize // 10**6} MB"
    parser.add_argument("--shards", type=_positive, help=size)
    parser.add_argument("--steps", type=_positive)
    parser.add_argument("--batch", type=_positive, help="examples in a step")
    parser.add_argument("--until", type=_positive, help="end the schedule early, at this step")
    parser.add_argument("--rate", type=float, default=1.0, help="a share of the learning rates")
    parser.add_argument("--hard", type=float, default=0.0, help="the share of hard themes")
    parser.add_argument("--keep", type=float, default=0.0, help="the share of --init in the result")
    parser.set_defaults(**(ON_GPU if torch.cuda.is_available() else ON_CPU))
    options = parser.parse_args(words)
    if options.init and len(options.presets) > 1:
        parser.error("--init needs --presets with the one preset that its weights are for")
    if options.seed < 0 or not 0 < options.rate <= 10 or (options.until or 0) > options.steps:
        parser.error("--seed must be 0 or more, --rate from 0 to 10, and --until at most --steps")
    if not (0 <= options.hard <= 1 and 0 <= options.keep <= bool(options.init)):
        parser.error("--hard and --keep must be from 0 to 1, and --keep needs --init")
    return options


def _first_network(preset: str, options: argparse.Namespace) -> MotionNetwork:
    torch.manual_seed(options.seed)
    if options.init:
        return trained_network(read_trained(options.init, preset))
    return MotionNetwork(preset)


def _blend(network: MotionNetwork, first: MotionNetwork, share: float) -> None:
    """A short fit forgets some of a long one. The mean of the two sets of weights has most of what
    each has learnt (Wortsman et al., 2022)."""
    for own, other in zip(network.state_dict().values(), first.state_dict().values(), strict=True):
        if own.is_floating_point():
            own.lerp_(other.to(own.device), share)


def _write(network: MotionNetwork, recipe: Recipe, validation: Path, path: Path) -> None:
    tensors = {
        name: (values.half() if values.is_floating_point() else values).cpu().contiguous().numpy()
        for name, values in network.state_dict().items()
    }
    trained = Trained(network.preset, recipe._asdict(), tensors)
    # Nearly all of `accurate`'s time is its backbone's.
    if network.preset == "default":
        trained = trained._replace(quantised=quantised(trained, validation))
    with replacing(path) as scratch:
        scratch.write_bytes(trained.as_bytes())
    print(f"Wrote {path}")


def main(words: Sequence[str] | None = None) -> None:
    options = arguments(words)
    networks = [_first_network(preset, options) for preset in options.presets]
    init = options.init and {
        **read_trained(options.init, options.presets[0]).recipe,
        "digest": digest(options.init),
    }
    sizes = options.shards, options.steps, options.batch, options.until or options.steps
    recipe = Recipe(options.seed, *sizes, options.rate, init, options.hard, options.keep)
    folder = recipe.folder(options.cache)
    print(f"{recipe}, with examples in {folder}", flush=True)
    # One process per core, so none of them needs a pool of its own.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    pool = ProcessPoolExecutor(None, multiprocessing.get_context("spawn"), os.nice, (19,))
    try:
        validation, *shards = (
            pool.submit(write_shard, folder, recipe.seed, number).result
            for number in (VALIDATION, *shard_numbers(recipe.shards, recipe.hard))
        )
        batch_of = batches(shards, recipe.batch, recipe.seed, round(RENDERING_SHARE * recipe.steps))
        checkpoint = recipe.checkpoint(options.cache, options.presets)
        fit(networks, batch_of, validation, recipe, checkpoint)
    finally:
        pool.shutdown(cancel_futures=True)
    for network in networks:
        _blend(network, _first_network(network.preset, options), recipe.keep)
        own = shipped(network.preset)
        _write(network, recipe, validation(), own if options.ship else options.out / own.name)


if __name__ == "__main__":
    try:
        main()
    except MovdetError as error:
        sys.exit(f"error: {error}")
