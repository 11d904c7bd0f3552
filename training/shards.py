"""Examples on disk, in shards that are each rendered from their own seed."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from movdet_ros.detection.cues import CHANNELS
from movdet_ros.media.files import replacing
from movdet_ros.media.rendering.palette import Palette
from movdet_ros.media.rendering.textures import Textures
from movdet_ros.networks.onnx_session import OnnxSession
from training.cameras import HEIGHT, WIDTH
from training.clips import MOST_MOVERS, Example, examples

EXAMPLES = 250
# Shards from these numbers on hold busy scenes, and busy ones with deep shadows.
FIRST_BUSY, FIRST_SUNNY = 1000, 2000
FEATURE_STEP = 0.25  # MobileNet's features, as bytes.
ROWS, COLS = HEIGHT // 4, WIDTH // 4
# Channels come last, as the convolutions want them.
RECORD = np.dtype(
    [
        ("cues", "i1", (ROWS, COLS, CHANNELS)),
        ("shallow", "i1", (ROWS // 2, COLS // 2, 40)),
        ("deep", "i1", (ROWS // 4, COLS // 4, 112)),
        ("cover", "u1", (ROWS, COLS)),
        ("owners", "u1", (ROWS, COLS)),
        ("boxes", "f4", (MOST_MOVERS, 4)),
        ("jpeg", "u1", 32_000),
    ]
)


def shard_path(folder: Path, number: int) -> Path:
    return folder / f"shard-{number:04}.npy"


def _endless(seed: int, number: int) -> Iterator[Example]:
    textures = Textures(np.random.default_rng((seed, number)), 10)
    for scene in itertools.count():
        yield from examples(
            Palette(np.random.default_rng((seed, number, scene)), textures),
            number >= FIRST_BUSY,
            number >= FIRST_SUNNY,
        )


def write_shard(folder: Path, seed: int, number: int) -> None:
    cv2.setNumThreads(1)
    looks, records = OnnxSession(folder / "looks.onnx", 1), np.zeros(EXAMPLES, RECORD)
    for record, example in zip(records, _endless(seed, number), strict=False):
        record["cues"] = example.cues.transpose(1, 2, 0)
        for name, maps in zip(("shallow", "deep"), looks(example.image[None]), strict=True):
            record[name] = np.rint(maps[0] / FEATURE_STEP).clip(-127, 127).transpose(1, 2, 0)
        for name in ("cover", "owners", "boxes"):
            record[name] = getattr(example, name)
        for quality in (85, 50, 10):
            data = cv2.imencode(".jpg", example.image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
            if len(data) <= len(record["jpeg"]):
                record["jpeg"][: len(data)] = data.ravel()
                break
    with replacing(shard_path(folder, number)) as scratch:
        np.save(scratch, records)
