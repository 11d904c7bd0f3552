"""Movers as points for a planner: each one's outline, swept along its velocity."""

from __future__ import annotations

import math
import zlib

import numpy as np

from movdet_ros.core.camera import BODY_AXES
from movdet_ros.core.reports import Obstacle, PipelineResult, TrackId

POINT = np.dtype([*((name, "<f4") for name in ("x", "y", "z", "vx", "vy", "vz")), ("id", "<u4")])
SPACING = 0.1  # Metres, where the limits below allow.
MOST_AROUND, MOST_STEPS = 32, 30
# Heights of the rings above the mover's centre, as shares of its height.
LEVELS = np.array([-0.35, 0.0, 0.35])


def number_of(name: TrackId) -> int:
    """For messages whose ids are 32-bit numbers. A name gets a large one."""
    return (
        name
        if isinstance(name, int) and name < 1 << 30
        else zlib.crc32(str(name).encode()) >> 2 | 1 << 30
    )


def axes_of(result: PipelineResult) -> np.ndarray:
    """The rotation along whose columns the tracks' sizes lie. In the world frame it is upright."""
    if result.pose is None:
        return np.asarray(result.axes @ BODY_AXES)
    x, y = result.pose[:2, 0]
    heading = math.atan2(x, -y)
    cos, sin = math.cos(heading), math.sin(heading)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def obstacle_points(result: PipelineResult, seconds: float) -> np.ndarray:
    axes = axes_of(result)
    clouds = [_swept(mover, axes, seconds) for mover in result.obstacles]
    return np.concatenate([np.empty(0, POINT), *clouds])


def _swept(mover: Obstacle, axes: np.ndarray, seconds: float) -> np.ndarray:
    count = min(max(math.ceil(math.pi * mover.size[:2].mean() / SPACING), 8), MOST_AROUND)
    angle, level = np.meshgrid(np.arange(count) * 2 * np.pi / count, LEVELS)
    outline = np.dstack([np.cos(angle) / 2, np.sin(angle) / 2, level]).reshape(-1, 3) * mover.size
    steps = min(math.ceil(np.linalg.norm(mover.velocity) * seconds / SPACING), MOST_STEPS)
    way = np.outer(np.linspace(0, seconds, steps + 1), mover.velocity)
    points = (mover.position + way[:, None] + outline @ axes.T).reshape(-1, 3)
    cloud = np.empty(len(points), POINT)
    for name, values in zip(
        POINT.names or (), (*points.T, *mover.velocity, number_of(mover.id)), strict=True
    ):
        cloud[name] = values
    return cloud
