"""What the detector asks of its networks, wherever they run."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

import numpy as np

Pending = Callable[[], np.ndarray]
Continuation = Callable[[np.ndarray], Pending]


class Runtime(Protocol):
    placement: str

    def begin(self, image: np.ndarray, *, is_overlapped: bool) -> Continuation:
        """May start on a working image's features, which need no cues. Returns at once.

        The result takes the packed cues, and returns at once too. What it returns waits for the
        network's maps (outputs, rows, cols). Unless the network `is_overlapped` with the caller's
        work, it may start only then, and use the caller's core too.
        """
