"""ROS time stamps as whole nanoseconds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

NANOSECONDS = 1_000_000_000


def stamp_of(header: Any) -> int:
    return int(header.stamp.sec * NANOSECONDS + header.stamp.nanosec)


def nearest_frame(times: Sequence[tuple[int, float]], stamp: int) -> tuple[int, float]:
    """Of frames' stamps with their stream times. Of two that are as near, the later."""
    return min(reversed(times), key=lambda entry: abs(entry[0] - stamp))
