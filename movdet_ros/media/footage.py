"""What every source of frames looks like."""

from __future__ import annotations

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

NANOSECONDS = 1_000_000_000


class Shot(NamedTuple):
    """One frame. `number` starts at 1 and skips frames that could not be decoded."""

    number: int
    image: np.ndarray
    stamp_ns: int
    frame_id: str = "camera"

    @property
    def seconds(self) -> float:
        return self.stamp_ns / NANOSECONDS


@dataclass(frozen=True)
class Footage:
    """`shots()` starts from the beginning each time. `count` is None for a live camera."""

    shots: Callable[[], Generator[Shot, None, None]]
    rate: float
    count: int | None
    has_clock: bool = False


def stamp_at(number: int, rate: float) -> int:
    """For footage without a clock. It starts at 1 s, since ROS reads zero as "no time"."""
    return NANOSECONDS + round((number - 1) * NANOSECONDS / rate)
