"""What the sensors give at one time. Nodes, bags, videos and the Python API all build this."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from movdet_ros.core.camera import Camera, have_one_shape
from movdet_ros.core.errors import InputError
from movdet_ros.core.frame import Frame
from movdet_ros.core.points import FARTHEST, Points

# Metres. Drivers mark "invalid" with the least or the greatest of 16 bits of millimetres.
LEAST_DEPTH, SATURATED = 0.02, (65.5, 65.54)
FARTHEST_POSE = 1e9


class LatePose(NamedTuple):
    """The newest pose that is known, from `age` seconds before the frame."""

    pose: np.ndarray
    age: float


@dataclass(frozen=True, eq=False)
class Observation:
    """`seconds` is stream time, which always rises.

    `depth` is float32 metres along the optical axis, registered to the frame, with 0 for unknown.
    As in REP 117, -inf is too near to measure and +inf is nothing in range. It and `points` come
    only with a `camera`. `pose` is 4x4, from the optical frame to a fixed world frame.
    """

    frame: Frame
    seconds: float
    depth: np.ndarray | None = None
    camera: Camera | None = None
    pose: np.ndarray | None = None
    points: Points | None = None
    late_pose: LatePose | None = None


def checked_depth(depth: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """A copy with 0 for every hole and every mark of an invalid pixel, for a frame of this size."""
    if not isinstance(depth, np.ndarray) or depth.dtype.kind != "f" or depth.ndim != 2:
        kind = (
            f"{depth.dtype} {depth.shape}"
            if isinstance(depth, np.ndarray)
            else type(depth).__name__
        )
        raise InputError(f"depth must be a float array (H, W) of metres, not {kind}")
    if not depth.size or not have_one_shape((depth.shape[1], depth.shape[0]), size):
        raise InputError(
            f"depth ({depth.shape[1]}x{depth.shape[0]}) is not registered "
            f"with the {size[0]}x{size[1]} image"
        )
    sample = depth[::8, ::8]
    if np.any(np.isfinite(sample) & (sample > FARTHEST)) and not np.any(
        (sample > 0) & (sample <= FARTHEST)
    ):
        raise InputError(f"all depth is beyond {FARTHEST:g} m; it must be in metres")
    is_distance = (depth >= LEAST_DEPTH) & (depth <= FARTHEST)
    is_distance &= (depth < SATURATED[0]) | (depth > SATURATED[1])
    metres = np.zeros(depth.shape, np.float32)
    np.copyto(metres, depth, where=is_distance | np.isinf(depth))
    return metres


def checked_camera(camera: Camera | np.ndarray, size: tuple[int, int]) -> Camera:
    if isinstance(camera, Camera):
        return camera.plausible(size)
    return _camera_of(_matrix(camera, 3, "camera").tobytes(), size)


@lru_cache(maxsize=4)
def _camera_of(matrix: bytes, size: tuple[int, int]) -> Camera:
    return Camera(np.frombuffer(matrix).reshape(3, 3)).checked(size)


def checked_pose(pose: np.ndarray) -> np.ndarray:
    matrix = _matrix(pose, 4, "pose")
    if abs(matrix).max() > FARTHEST_POSE:
        raise InputError(f"pose holds a number above {FARTHEST_POSE:g}")
    turn = matrix[:3, :3]
    is_rigid = abs(turn @ turn.T - np.eye(3)).max() < 0.01 and np.linalg.det(turn) > 0
    if not (is_rigid and abs(matrix[3] - (0, 0, 0, 1)).max() < 1e-5):
        raise InputError("pose must be a rotation and a translation, with 0 0 0 1 as its last row")
    return matrix


def _matrix(values: object, side: int, name: str) -> np.ndarray:
    try:
        matrix = np.array(values, float)
    except (TypeError, ValueError):
        matrix = np.empty(0)
    if matrix.shape != (side, side) or not np.isfinite(matrix).all():
        raise InputError(f"{name} must be a finite {side}x{side} matrix")
    return matrix
