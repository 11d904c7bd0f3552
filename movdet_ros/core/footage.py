"""What every source of frames looks like."""

from __future__ import annotations

import logging
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from movdet_ros.core.camera import Camera
from movdet_ros.core.points import Points
from movdet_ros.core.stamps import NANOSECONDS

LOG = logging.getLogger(__name__)
DEFAULT_RATE = 30.0


class RecordedFrame(NamedTuple):
    """One frame. `number` starts at 1 and skips frames that could not be decoded."""

    number: int
    image: np.ndarray
    stamp_ns: int
    frame_id: str = "camera"
    depth: np.ndarray | None = None
    camera: Camera | None = None
    pose: np.ndarray | None = None
    points: Points | None = None

    @property
    def seconds(self) -> float:
        return self.stamp_ns / NANOSECONDS


@dataclass
class Footage:
    """`shots()` starts from the beginning each time. `count` is None for a live camera."""

    shots: Callable[[], Generator[RecordedFrame, None, None]]
    rate: float
    count: int | None
    has_clock: bool = False
    has_depth: bool = False
    is_cut: bool = False
    sweeps: str = ""  # "scan" or "points", if its frames have `points`.

    def note_cut(self, name: object, frames: int) -> None:
        self.is_cut = True
        LOG.warning("%s is damaged or cut short; using the %d frames that are whole", name, frames)


def stamp_at(number: int, rate: float) -> int:
    """For footage without a clock. It starts at 1 s, since ROS reads zero as "no time"."""
    return NANOSECONDS + round((number - 1) * NANOSECONDS / rate)
