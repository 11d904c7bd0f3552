"""What the sensors give at one time. Nodes, bags, videos and the Python API all build this."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from movdet_ros.core.camera import Camera, have_one_shape
from movdet_ros.core.errors import InputError
from movdet_ros.core.frame import Frame

# Metres. No depth camera sees further, so such values are millimetres, or mean "unknown".
FARTHEST = 250.0


@dataclass(frozen=True, eq=False)
class Observation:
    """`seconds` is stream time, which always rises.

    `depth` is float32 metres along the optical axis, registered to the frame, with 0 for unknown.
    It comes only with a `camera`. `pose` is 4x4, from the optical frame to a fixed world frame.
    """

    frame: Frame
    seconds: float
    depth: np.ndarray | None = None
    camera: Camera | None = None
    pose: np.ndarray | None = None


def checked_depth(depth: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """A copy with 0 for every hole, for a frame of this size."""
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
    metres = depth.astype(np.float32)
    cv2.patchNaNs(metres, 0)
    sample = metres[::8, ::8]
    if np.any(np.isfinite(sample) & (sample > FARTHEST)) and not np.any(
        (sample > 0) & (sample <= FARTHEST)
    ):
        raise InputError(f"all depth is beyond {FARTHEST:g} m; it must be in metres")
    return cv2.threshold(np.maximum(metres, 0), FARTHEST, 0, cv2.THRESH_TOZERO_INV)[1]


def checked_camera(camera: Camera | np.ndarray, size: tuple[int, int]) -> Camera:
    return (
        camera if isinstance(camera, Camera) else Camera(_matrix(camera, 3, "camera")).checked(size)
    )


def checked_pose(pose: np.ndarray) -> np.ndarray:
    matrix = _matrix(pose, 4, "pose")
    turn = matrix[:3, :3]
    is_rigid = abs(turn @ turn.T - np.eye(3)).max() < 0.01 and np.linalg.det(turn) > 0
    if not (is_rigid and np.allclose(matrix[3], (0, 0, 0, 1))):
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
