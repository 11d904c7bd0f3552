"""ROS time stamps as whole nanoseconds."""

from __future__ import annotations

from typing import Any

NANOSECONDS = 1_000_000_000


def stamp_of(header: Any) -> int:
    return int(header.stamp.sec * NANOSECONDS + header.stamp.nanosec)
