"""What a laser scanner or a lidar gives for one frame."""

from __future__ import annotations

from dataclasses import dataclass, field

import cv2
import numpy as np

from movdet_ros.core.errors import InputError

# Metres. No robot's sensor sees further, so such values are millimetres, or mean "unknown".
FARTHEST = 250.0
MOST_POINTS = 2_500_000
# Metres. A return from nearer is the sensor's own housing, a cover, or a mark for "invalid".
HOUSING = 0.1


@dataclass(frozen=True, eq=False)
class Points:
    """`returns` (N, 3) are float32 metres in the optical frame; rows may be NaN.

    `open_ends` are the far ends of the beams that met nothing. `age` is how many seconds before
    the frame they were measured; they are in the optical frame as it stood then.
    """

    returns: np.ndarray
    open_ends: np.ndarray = field(default_factory=lambda: np.empty((0, 3), np.float32))
    age: float = 0.0
    scan: Scan | None = None  # What they were made from.

    def moved(self, transform: np.ndarray) -> Points:
        """In another frame. A matrix product would wake the BLAS pool."""

        def move(points: np.ndarray) -> np.ndarray:
            if not len(points):
                return points
            return np.asarray(cv2.transform(points[None], transform[:3])[0])

        return Points(move(self.returns), move(self.open_ends), self.age, self.scan)


@dataclass(frozen=True, eq=False)
class Scan:
    """The fields of a `LaserScan`. `mount` leads from its frame to the optical frame."""

    ranges: np.ndarray
    angle_min: float
    angle_increment: float
    range_min: float
    range_max: float
    mount: np.ndarray

    def points(self, age: float = 0.0, time_increment: float = 0.0) -> Points:
        """`age` is that of the first beam."""
        ranges = self.ranges
        angles = self.angle_min + self.angle_increment * np.arange(len(ranges))
        beams = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles]).astype(np.float32)
        # Before REP 117, "no return" was the maximum or more.
        reach = np.float32(min(self.range_max, FARTHEST / 2))
        is_open = ranges >= reach
        has_return = (ranges >= max(self.range_min, HOUSING)) & ~is_open
        age -= time_increment * int(np.argmax((beams * self.mount[2, :3]).sum(axis=1)))
        returns = beams[has_return] * ranges[has_return, None]
        return Points(returns, beams[is_open] * reach, age, self).moved(self.mount)


def check_count(count: int) -> None:
    if count > MOST_POINTS:
        raise InputError(f"there are {count} points; the limit is {MOST_POINTS}")


def checked_points(points: Points | np.ndarray) -> Points:
    if isinstance(points, Points):
        return points
    if not isinstance(points, np.ndarray):
        raise InputError(f"points must be a NumPy array, not {type(points).__name__}")
    if points.dtype.kind != "f" or points.shape[1:] != (3,):
        raise InputError(
            f"points must be a float array (N, 3) of metres, not {points.dtype} {points.shape}"
        )
    check_count(len(points))
    with np.errstate(over="ignore"):
        returns = points.astype(np.float32)
    reach = abs(returns[:: len(returns) // 64 + 1]).max(axis=1, initial=0)
    reach = reach[np.isfinite(reach) & (reach > 0)]
    if len(reach) and reach.min() > FARTHEST:
        raise InputError(f"all points are beyond {FARTHEST:g} m; they must be in metres")
    return Points(returns)
