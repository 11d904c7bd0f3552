"""What the detector asks of its networks, wherever they run."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

import numpy as np

TRAINED = Path(__file__).with_name("weights.safetensors")
Pending = Callable[[], np.ndarray]
Continuation = Callable[[np.ndarray], Pending]


class Runtime(Protocol):
    placement: str

    def begin(self, image: np.ndarray) -> Continuation:
        """May start on a working image's features, which need no cues. Returns at once.

        The result takes the packed cues, starts the network, and returns at once too. What it
        returns waits for the network's maps (6, rows, cols).
        """


def quantised_path(weights: Path) -> Path:
    """Training writes that file too, since the ranges of its layers come from rendered scenes."""
    return weights.with_suffix(".int8.onnx")
