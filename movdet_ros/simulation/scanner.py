"""A level laser scanner in a rendered world."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from movdet_ros.core.points import Scan
from movdet_ros.numerics.matrices import inverted
from movdet_ros.simulation.rendering.parts import placed
from movdet_ros.simulation.rendering.stage import RAYS, Lens, Rays, Stage, looking

SECTOR, SECTORS, BEAMS = np.pi / 3, 3, 120  # Half a turn, with beams half a degree apart.
STEP = SECTOR / BEAMS
ANGLES = (np.arange(BEAMS) - (BEAMS - 1) / 2) * STEP  # Of a sector, to the right.
RANGE_MIN, RANGE_MAX, NOISE = 0.1, 25.0, 0.01  # Metres.


@dataclass(frozen=True)
class _Fan(Lens):
    def rays(self) -> Rays:  # type: ignore[override]
        across = np.tile(np.tan(ANGLES, dtype=np.float32).repeat(RAYS), (RAYS, 1))
        return across, np.zeros_like(across)


def scan_of(
    stage: Stage, seconds: float, scanner: np.ndarray, camera: np.ndarray, rng: np.random.Generator
) -> Scan:
    """`scanner` is the pose of a frame with x ahead and z up, and `camera` an optical frame's."""
    sectors = []
    for yaw in (np.arange(SECTORS) - (SECTORS - 1) / 2) * SECTOR:
        depth = stage.depth(seconds, scanner @ looking((0, 0, 0), yaw), _Fan(BEAMS, 1, 1.0))[0]
        sectors.append((depth / np.cos(ANGLES))[::-1])
    ranges = np.concatenate(sectors)
    ranges = np.where(ranges > 0, ranges + rng.normal(0, NOISE, len(ranges)), np.inf)
    first, mount = -(len(ranges) - 1) / 2 * STEP, inverted(camera) @ scanner
    return Scan(ranges.astype(np.float32), first, STEP, RANGE_MIN, RANGE_MAX, mount)


def below(camera: np.ndarray, height: float, ahead: float = 0.0) -> np.ndarray:
    """The pose of a level scanner at this height, which faces as the camera does."""
    heading = np.arctan2(camera[1, 2], camera[0, 2])
    return np.asarray(placed((*camera[:2, 3], height), heading) @ placed((ahead, 0, 0)))
