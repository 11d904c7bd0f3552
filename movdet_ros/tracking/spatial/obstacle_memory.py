"""Where a planner is told that a mover is, while it has no range or is no longer followed."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from movdet_ros.core.boxes import Box
from movdet_ros.core.observation import Observation
from movdet_ros.tracking.spatial.ranging import Gap, Range, Ranger
from movdet_ros.tracking.spatial.target import LEAST_FORWARD, Bearing

NEAREST = 0.25  # Metres. A mover that is too near to measure is put here.
SMALLEST = 0.25  # Metres along its longer side. A mover's box gives its least distance from this.
APPROACH_SPEED = 1.5  # Metres a second at which a mover is taken to come on while it has no range.
LEAST_REACH = 3.0  # Metres. A sensor that says "nothing in range" sees at least so far.
# Metres. Missing depth at a mover's last position counts as that mover, if it was this near.
NEAR_ZONE = 1.0
COAST_SECONDS = 0.5  # A mover stays for so long after the last sign of it.
# The share of its box that must be at a mover's depth for it to count as present.
LEAST_SHARE = 0.25


@dataclass
class Sighting:
    """A mover's last measured surface, and its velocity, in the odometer's frame.

    `sides` are those of its `Bearing`. It was `present_at` the last time that anything showed it.
    """

    seconds: float
    distance: float
    sides: np.ndarray
    surface: np.ndarray
    velocity: np.ndarray
    present_at: float


def nearest_distance(
    bearing: Bearing, gap: Gap, last: Sighting | None, seconds: float, reach: float
) -> float:
    """Along the bearing's ray. `reach` is the farthest that the sensor has been seen to measure."""
    if gap is Gap.TOO_NEAR:
        return min(NEAREST, last.distance) if last else NEAREST
    least = max(SMALLEST / max(bearing.sides.max(), 1e-3), NEAREST)
    if last is None:
        return max(reach, LEAST_REACH) if gap is Gap.BEYOND else least
    growth = max((bearing.sides / np.maximum(last.sides, 1e-6)).max(), 1)
    kept = float(last.distance / growth)
    if gap is not Gap.UNKNOWN:
        return max(kept, min(NEAREST, last.distance))
    come_on = last.distance - APPROACH_SPEED * (seconds - last.seconds)
    return max(min(kept, come_on), min(least, kept), min(NEAREST, last.distance))


def is_still_there(
    last: Sighting, ranger: Ranger | None, seen: Observation, pose: np.ndarray
) -> bool:
    """For a mover that the tracker has lost, as it may one that stops or fills the view: whether
    the range sensor shows it where it was. `pose` is the camera's in the odometer's frame."""
    assert seen.camera
    point = (last.surface - pose[:3, 3]) @ pose[:3, :3]
    if ranger and point[2] > LEAST_FORWARD * math.hypot(*point):
        half = np.append(last.sides * last.distance / 2, 0)
        first, second = seen.camera.pixels(np.array([point - half, point + half]))
        box = Box(*first, *(second - first)).clipped(*seen.frame.size)
        found = ranger.measure(box, point[2], is_clear=False) if box.area > 1 else Gap.OTHER
        if isinstance(found, Range) and found.stands_out and found.share > LEAST_SHARE:
            last.surface = pose[:3, :3] @ point * (found.distance / point[2]) + pose[:3, 3]
            last.present_at = seen.seconds
        elif found is Gap.TOO_NEAR or (found is Gap.UNKNOWN and point[2] < NEAR_ZONE):
            last.present_at = seen.seconds
    return seen.seconds - last.present_at < COAST_SECONDS
