"""A camera's calibration for one size of frame. Its optical frame is x right, y down, z forward."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from movdet_ros.core.errors import InputError

SHAPE_TOLERANCE = 0.02
# OpenCV's usual five iterations leave the corners of a wide lens several pixels off.
CONVERGED = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-3


def have_one_shape(first: tuple[float, float], second: tuple[float, float]) -> bool:
    """Whether one size (width, height) can be a scaled copy of the other."""
    own, other = first[0] * second[1], first[1] * second[0]
    return abs(own - other) <= SHAPE_TOLERANCE * own


@dataclass(frozen=True, eq=False)
class Camera:
    """`matrix` is K, with (0, 0) at the first pixel's centre. `projection` is that of P."""

    matrix: np.ndarray
    distortion: np.ndarray = field(default_factory=lambda: np.zeros(5))
    is_fisheye: bool = False
    projection: np.ndarray | None = None

    def __post_init__(self) -> None:
        if not (np.isfinite(self.matrix).all() and np.isfinite(self.distortion).all()):
            raise InputError("the calibration is not finite")
        if min(self.matrix[0, 0], self.matrix[1, 1]) <= 0:
            raise InputError("the camera is not calibrated: its focal length is not above zero")
        if len(self.distortion) not in ((4,) if self.is_fisheye else (4, 5, 8, 12, 14)):
            raise InputError(f"camera_info has {len(self.distortion)} distortion coefficients")

    @classmethod
    def from_info(cls, info: Any, size: tuple[int, int]) -> Camera:
        """From a `CameraInfo` of ROS 1 or 2. The frame may be a scaled copy of its area."""
        k, d, p = (
            np.array(getattr(info, n if hasattr(info, n) else n.upper()), float) for n in "kdp"
        )
        roi, projection = info.roi, p.reshape(3, 4)[:, :3]
        area = roi.width or info.width or size[0], roi.height or info.height or size[1]
        if not have_one_shape(area, size):
            raise InputError(
                f"camera_info is for {area[0]}x{area[1]}, but the image is {size[0]}x{size[1]}"
            )
        sx, sy = size[0] / area[0], size[1] / area[1]
        to_frame = np.array(
            [
                [sx, 0, (0.5 - roi.x_offset) * sx - 0.5],
                [0, sy, (0.5 - roi.y_offset) * sy - 0.5],
                [0, 0, 1],
            ]
        )
        is_fisheye = info.distortion_model in ("equidistant", "fisheye")
        matrix = k.reshape(3, 3) if k.any() else projection
        camera = cls(
            to_frame @ matrix, d if d.size else np.zeros(4), is_fisheye, to_frame @ projection
        )
        return camera if roi.width else camera.checked(size)

    def checked(self, size: tuple[int, int]) -> Camera:
        """A principal point far off the middle belongs to another size of image."""
        centre = self.matrix[:2, 2]
        if np.any(abs(centre / size - 0.5) > 0.22):
            raise InputError(
                f"the calibration's centre ({centre[0]:.0f}, {centre[1]:.0f}) "
                f"does not fit the {size[0]}x{size[1]} image"
            )
        return self

    def rectified(self) -> Camera:
        """The camera of images that have been rectified."""
        return Camera(self.matrix if self.projection is None else self.projection)

    def rays(self, points: np.ndarray) -> np.ndarray:
        """(x / z, y / z, 1) for points (N, xy) that count from the frame's corner, as boxes do."""
        given = (points - 0.5)[:, None].astype(float), self.matrix, self.distortion
        if self.is_fisheye:
            slopes = cv2.fisheye.undistortPoints(*given)
        else:
            slopes = cv2.undistortPointsIter(*given, np.eye(3), np.eye(3), CONVERGED)
        return np.column_stack([slopes[:, 0], np.ones(len(points))])
