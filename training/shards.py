"""Examples on disk, in shards that are each rendered from their own seed."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from movdet_ros.detection.cues import CHANNELS
from movdet_ros.outputs.files import replacing
from movdet_ros.simulation.rendering.palette import Palette
from movdet_ros.simulation.rendering.textures import Textures
from training.cameras import HEIGHT, WIDTH
from training.clips import MOST_MOVERS, TRAVELLING, Example, examples
from training.scenes import TrainingScene

EXAMPLES = 250
VALIDATION = -1  # The number of a shard with some of each theme, from scenes that no other has.
VALIDATION_FROM = 10**6
ROWS, COLS = HEIGHT // 4, WIDTH // 4
# Channels come last, as the convolutions want them.
RECORD = np.dtype(
    [
        ("image", "u1", (HEIGHT, WIDTH, 3)),
        ("cues", "i1", (ROWS, COLS, CHANNELS)),
        ("cover", "u1", (2 * ROWS, 2 * COLS)),
        ("owners", "u1", (ROWS, COLS)),
        ("boxes", "f4", (MOST_MOVERS, 4)),
    ]
)


class Theme(NamedTuple):
    """What a shard shows. `cameras` are kinds of `cameras.random_shoot`, and take turns."""

    cameras: tuple[str | None, ...] = (None,)
    is_busy: bool = False
    is_sunny: bool = False
    has_depth: bool = False
    topic: str | None = None


ANY, BUSY, SUNNY = Theme(), Theme(is_busy=True), Theme(is_busy=True, is_sunny=True)
WALK_WITH_DEPTH, CLOSE_UP = Theme(("walk",), has_depth=True), Theme(("inspect",))
FOLLOW, TRAVEL = Theme(("follow",)), Theme(("walk", "drive"))
WATER = Theme(("follow", "fixed", "follow", "pan"), topic="water")
FAST = Theme(("fixed", "hand", "walk", "fixed", "pan", "follow", "inspect"), topic="fast")
PLAIN = Theme(("follow", "fixed", "pan", "follow", "fly"), topic="plain")
SKY, WIND = Theme(("follow", "fixed", "pan"), topic="sky"), Theme(("fixed",), topic="wind")
ROAD, TOWN = Theme(("drive",), topic="road"), Theme(("drive", "walk"), topic="town")
# Shards take these in turn.
THEMES = (
    *(ANY, BUSY, WALK_WITH_DEPTH, FAST, FOLLOW, SUNNY, TRAVEL, WATER, ANY, Theme(("hand",)), PLAIN),
    *(CLOSE_UP, ROAD, ANY, BUSY, FOLLOW, FAST, Theme(TRAVELLING, has_depth=True), ANY, WATER, WIND),
    *(SUNNY, Theme(("walk", "drive"), is_busy=True), ANY, CLOSE_UP, FOLLOW, SKY, Theme(("walk",))),
    *(WALK_WITH_DEPTH, ANY),
)
HARD_FROM = 10**5  # Shards from this number on take these themes instead.
HARD_THEMES = (
    Theme(("follow", "follow", "fixed", "pan"), topic="harbour"),
    Theme(("fixed",), topic="motorway"),
    Theme(("fixed", "fixed", "pan"), topic="garden"),
    Theme(("follow", "fixed", "follow", "pan", "walk"), topic="large"),
    Theme(("drive",), topic="roadside"),
    Theme(("follow", "pan", "fixed"), topic="shore"),
    # Large followed things and far cars make parallax look like motion, and these undo that.
    *(CLOSE_UP, Theme(("walk", "drive", "drive"), is_busy=True), Theme(("inspect", "hand"))),
    *(TOWN, TOWN._replace(is_sunny=True), TOWN, TOWN, TOWN._replace(cameras=("drive",))),
)


def shard_numbers(count: int, hard_share: float) -> list[int]:
    """The hard themes are spread evenly among the others."""
    usual, hard = itertools.count(), itertools.count(HARD_FROM)
    is_hard = np.diff(np.floor(hard_share * np.arange(count + 1))) > 0
    return [next(hard if each else usual) for each in is_hard]


def theme_of(number: int) -> Theme:
    themes = HARD_THEMES if HARD_FROM <= number < VALIDATION_FROM else THEMES
    return themes[number % len(themes)]


def shard_path(folder: Path, number: int) -> Path:
    return folder / f"shard-{number:04}.npy"


def shard_examples(seed: int, number: int) -> Iterator[Example]:
    """Without end."""
    if number == VALIDATION:
        for other in itertools.count(VALIDATION_FROM):
            yield from itertools.islice(shard_examples(seed, other), 0, 16, 2)
    textures = Textures(np.random.default_rng((seed, number)), 10)
    theme = theme_of(number)
    for index, camera in enumerate(itertools.cycle(theme.cameras)):
        palette = Palette(np.random.default_rng((seed, number, index)), textures)
        scene = TrainingScene(palette, theme.is_busy, theme.is_sunny, camera, theme.topic)
        yield from examples(palette, scene, is_busy=theme.is_busy, needs_depth=theme.has_depth)


def write_shard(folder: Path, seed: int, number: int) -> Path:
    """Unless it is there already."""
    if not (path := shard_path(folder, number)).exists():
        cv2.setNumThreads(1)
        records = np.zeros(EXAMPLES, RECORD)
        for index, example in zip(range(EXAMPLES), shard_examples(seed, number), strict=False):
            records[index] = example._replace(cues=example.cues.transpose(1, 2, 0))
        with replacing(path) as scratch:
            np.save(scratch, records)
    return path
