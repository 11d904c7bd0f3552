"""`LaserScan` and `PointCloud2` as points, from rclpy or a bag reader."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from movdet_ros.core.errors import InputError
from movdet_ros.core.points import FARTHEST, HOUSING, Points, Scan, check_count

RANGE_TYPES = {"scan": "sensor_msgs/msg/LaserScan", "points": "sensor_msgs/msg/PointCloud2"}
MOST_BEAMS = 100_000
LONGEST_SWEEP = 0.5  # Seconds.
COORDINATE_TYPES = {7: "f4", 8: "f8"}  # By PointField's constants.


def name_of(message: Any) -> str:
    return "scan" if hasattr(message, "ranges") else "points"


def bytes_of(message: Any) -> int:
    return 4 * len(message.ranges) if name_of(message) == "scan" else len(message.data)


def decode_points(message: Any, mount: np.ndarray) -> Points:
    """`mount` leads from its frame to the optical frame. `age` counts back from its stamp."""
    return _scan(message, mount) if name_of(message) == "scan" else _cloud(message).moved(mount)


def _scan(scan: Any, mount: np.ndarray) -> Points:
    count, step = len(scan.ranges), scan.angle_increment
    if not 0 < count <= MOST_BEAMS:
        raise InputError(f"scan has {count} ranges; it needs 1 to {MOST_BEAMS}")
    span = scan.angle_max - scan.angle_min
    if not (abs(scan.angle_min) < 13 and 0 < abs(step) * (count - 1) < 7):
        raise InputError("scan's angle_min and angle_increment must be radians, for one turn")
    if not abs(span / step + 1 - count) <= 2 + 0.02 * count:
        raise InputError(f"scan has {count} ranges, but its angles are for {span / step + 1:.0f}")
    if not 0 <= scan.range_min < scan.range_max:
        raise InputError("scan's range_max must be above its range_min")
    ranges = np.array(scan.ranges, np.float32)
    own = Scan(ranges, scan.angle_min, step, scan.range_min, scan.range_max, mount)
    is_timed = 0 < scan.time_increment * count < LONGEST_SWEEP
    return own.points(0.0, scan.time_increment if is_timed else 0.0)


def _cloud(cloud: Any) -> Points:
    width, height, step = cloud.width, cloud.height, cloud.point_step
    check_count(width * height)
    if not width * height:
        return Points(np.empty((0, 3), np.float32))
    row_step = cloud.row_step if height > 1 else width * step
    if row_step < width * step or len(cloud.data) < (height - 1) * row_step + width * step:
        raise InputError(
            f"points has {len(cloud.data)} bytes in rows of {row_step}, "
            f"too few for {width}x{height} points of {step}"
        )
    fields, points = {f.name: f for f in cloud.fields}, np.empty((3, height, width), np.float32)
    for axis, name in zip(points, "xyz", strict=True):
        if name not in fields or fields[name].datatype not in COORDINATE_TYPES:
            raise InputError(f"points needs the fields x, y and z as floats; it has {list(fields)}")
        dtype = np.dtype("<>"[bool(cloud.is_bigendian)] + COORDINATE_TYPES[fields[name].datatype])
        if fields[name].offset + dtype.itemsize > step:
            raise InputError(f"points' field {name} does not lie within its point_step")
        with np.errstate(all="ignore"):
            axis[:] = np.ndarray(
                axis.shape, dtype, cloud.data, fields[name].offset, (row_step, step)
            )
    reach = abs(points).max(axis=0).ravel()
    kept = np.flatnonzero((reach > HOUSING) & (reach < FARTHEST))
    if not len(kept) and np.any((reach >= FARTHEST) & (reach < math.inf)):
        raise InputError(f"all points are beyond {FARTHEST:g} m; they must be in metres")
    return Points(points.reshape(3, -1).take(kept, axis=1).T)
