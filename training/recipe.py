"""All that decides a training's result, and where its parts are kept."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import movdet_ros

PACKAGE = Path(movdet_ros.__file__).parent
# The code that examples come from, and the code that learns from them.
RENDERING = (
    *(PACKAGE / "motion").glob("*.py"),
    *(PACKAGE / "simulation" / "rendering").glob("*.py"),
    *(PACKAGE / "detection").glob("*cues.py"),
    *(
        Path(__file__).with_name(f"{name}.py")
        for name in (
            "cameras",
            "clips",
            "scenes",
            "sensors",
            "sets",
            "shards",
            "sprites",
            "weather",
        )
    ),
)
LEARNING = (
    *(PACKAGE / "detection" / f"{name}.py" for name in ("backbone", "network")),
    *(Path(__file__).with_name(f"{name}.py") for name in ("batches", "fit", "loss", "optimiser")),
)


def digest(*files: Path, text: str = "") -> str:
    contents = b"".join(file.read_bytes() for file in sorted(files))
    return hashlib.sha256(contents + text.encode()).hexdigest()[:12]


class Recipe(NamedTuple):
    """The fit ends at step `until` of its schedule of `steps`. `rate` scales the learning rates.

    `init` is the recipe of the weights that it starts from, with their file's digest. `hard`
    is the share of the shards that have the hard themes, and `keep` that of the first weights
    in the result.
    """

    seed: int
    shards: int
    steps: int
    batch: int
    until: int
    rate: float = 1.0
    init: Mapping[str, object] | None = None
    hard: float = 0.0
    keep: float = 0.0

    def folder(self, cache: Path) -> Path:
        """All recipes of one seed share their examples, until the code that makes them changes."""
        return cache / f"seed-{self.seed}-{digest(*RENDERING)}"

    def checkpoint(self, cache: Path, presets: list[str]) -> Path:
        """A training goes on only from its own state."""
        return (
            self.folder(cache)
            / f"{digest(*LEARNING, text=repr((self._replace(keep=0.0), presets)))}.checkpoint"
        )
