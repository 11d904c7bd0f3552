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
PINHOLE_MODELS = ("plumb_bob", "rational_polynomial", "radtan", "pinhole", "none", "")
FISHEYE_MODELS = ("equidistant", "fisheye")
PINHOLE_COUNTS = 4, 5, 8, 12, 14  # The numbers of coefficients that OpenCV takes.
# Bounds that no real camera reaches: focal lengths in frame sides, the ratio of the two, and any
# number of a calibration.
FOCAL_RANGE, MOST_ASPECT, LARGEST = (0.05, 500.0), 8.0, 1e7
MOST_MISFIT = 1.0  # Pixels between a point and its direction's image.
FISHEYE_ANGLES = np.linspace(0, np.pi, 1024)
# Ahead, left and up, as columns in the optical frame.
BODY_AXES = np.array([[0.0, -1, 0], [0, 0, -1], [1, 0, 0]])


def have_one_shape(first: tuple[float, float], second: tuple[float, float]) -> bool:
    """Whether one size (width, height) can be a scaled copy of the other."""
    own, other = first[0] * second[1], first[1] * second[0]
    return abs(own - other) <= SHAPE_TOLERANCE * own


@dataclass(frozen=True, eq=False)
class Camera:
    """`matrix` is K, with (0, 0) at the first pixel's centre. `projection` is that of P.

    `has_body_frame` says that the images' frame_id names a frame with x ahead and z up.
    """

    matrix: np.ndarray
    distortion: np.ndarray = field(default_factory=lambda: np.zeros(5))
    is_fisheye: bool = False
    projection: np.ndarray | None = None
    has_body_frame: bool = False

    def __post_init__(self) -> None:
        try:
            matrix, distortion = np.array(self.matrix, float), np.array(self.distortion, float)
        except (TypeError, ValueError):
            raise InputError("a calibration must be made of numbers") from None
        if matrix.shape != (3, 3):
            raise InputError(f"the camera's matrix must be 3x3, not {matrix.shape}")
        if not (np.isfinite(matrix).all() and np.isfinite(distortion).all()):
            raise InputError("the calibration is not finite")
        (fx, skew, _), (below, fy, _), last_row = matrix.tolist()
        if min(fx, fy) <= 0:
            raise InputError("the camera is not calibrated: its focal length is not above zero")
        if max(abs(matrix).max(), abs(distortion).max(initial=0)) > LARGEST:
            raise InputError(f"the calibration holds a number above {LARGEST:g}")
        if abs(skew) > 0.02 * fx or below or last_row != [0, 0, 1]:
            raise InputError("the camera's matrix must be fx 0 cx, 0 fy cy, 0 0 1")
        object.__setattr__(self, "matrix", matrix)
        object.__setattr__(self, "distortion", _coefficients(distortion.ravel(), self.is_fisheye))

    @classmethod
    def from_info(cls, info: Any, size: tuple[int, int], *, rectified: bool = False) -> Camera:
        """From a `CameraInfo` of ROS 1 or 2. The frame may be a scaled copy of its binned area."""
        k, d, p = _numbers(info)
        matrix, model = k.reshape(3, 3), info.distortion_model.strip().lower()
        projection = p.reshape(3, 4)[:, :3]
        if rectified:
            matrix, d, model = projection, np.zeros(5), ""
        if model not in PINHOLE_MODELS + FISHEYE_MODELS:
            raise InputError(
                f"camera_info's distortion model {info.distortion_model!r} is unknown; "
                "rectify the images and set rectified"
            )
        to_frame, full = _to_frame(info, size)
        matrix = matrix if matrix.any() else projection
        matrix[2, 2] = 1  # Some drivers fill in only the four numbers that vary.
        whole = cls(matrix, d, model in FISHEYE_MODELS)._centred(full)
        own = to_frame @ projection if np.all(abs(projection) < LARGEST) else None
        return cls(to_frame @ matrix, d, whole.is_fisheye, own).plausible(size)

    def checked(self, size: tuple[int, int]) -> Camera:
        """Itself, if it can be the calibration of a whole image of this size."""
        return self._centred(size).plausible(size)

    def _centred(self, size: tuple[int, int]) -> Camera:
        """A principal point far off the middle belongs to another size of image."""
        centre = self.matrix[:2, 2]
        if np.any(abs(centre / size - 0.5) > 0.22):
            raise InputError(
                f"the calibration's centre ({centre[0]:.0f}, {centre[1]:.0f}) "
                f"does not fit the {size[0]}x{size[1]} image"
            )
        return self

    def plausible(self, size: tuple[int, int]) -> Camera:
        """Itself, if it can be the calibration of a frame of this size, which may be a crop."""
        (fx, _, cx), (_, fy, cy), _ = self.matrix.tolist()
        least, most = (share * max(size) for share in FOCAL_RANGE)
        if not least <= min(fx, fy) <= max(fx, fy) <= min(most, MOST_ASPECT * min(fx, fy)):
            raise InputError(
                f"the calibration's focal lengths ({fx:.4g}, {fy:.4g}) "
                f"do not fit the {size[0]}x{size[1]} image"
            )
        if max(abs(cx - size[0] / 2) / fx, abs(cy - size[1] / 2) / fy) > np.pi:
            raise InputError(f"the calibration's centre ({cx:.4g}, {cy:.4g}) is far off the image")
        if self.distortion.any():
            middle = np.array([[0.35, 0.35], [0.65, 0.65]]) * size
            if np.isnan(self.directions(middle)).any():
                raise InputError("the calibration's distortion cannot be undone within the image")
        return self

    @property
    def axes(self) -> np.ndarray:
        """The rotation from the optical frame to the frame that the images name."""
        return BODY_AXES.T if self.has_body_frame else np.eye(3)

    def rays(self, points: np.ndarray) -> np.ndarray:
        """(x / z, y / z, 1) for points (N, xy) that count from the frame's corner, as boxes do.

        They are not checked. `directions` are, and reach beyond 90 degrees.
        """
        given = (points - 0.5)[:, None].astype(float), self.matrix, self.distortion
        if self.is_fisheye:
            slopes = cv2.fisheye.undistortPoints(*given)
        else:
            slopes = cv2.undistortPointsIter(*given, np.eye(3), np.eye(3), CONVERGED)
        return np.column_stack([slopes[:, 0], np.ones(len(points))])

    def directions(self, points: np.ndarray) -> np.ndarray:
        """Unit vectors for such points, and NaN where the lens's model has no answer."""
        plain = (points - 0.5 - self.matrix[:2, 2]) / self.matrix.diagonal()[:2]
        if self.is_fisheye:
            radius, radii = np.hypot(*plain.T), self._fisheye_radii(FISHEYE_ANGLES)
            rising = int(np.argmin(np.append(np.diff(radii) > 0, False))) + 1
            angle = np.interp(radius, radii[:rising], FISHEYE_ANGLES[:rising], right=np.nan)
            across = plain * (np.sin(angle) / np.maximum(radius, 1e-12))[:, None]
            return np.column_stack([across, np.cos(angle)])
        if self.distortion.any():
            rays = self.rays(points)
            rays[~(np.hypot(*(self.pixels(rays) - points).T) < MOST_MISFIT)] = np.nan
        else:
            rays = np.ones((len(points), 3))
            rays[:, :2] = plain
        return np.asarray(rays / np.sqrt((rays * rays).sum(axis=1, keepdims=True)))

    def pixels(self, points: np.ndarray) -> np.ndarray:
        """Where points (N, xyz) before the camera appear, counted from the frame's corner."""
        if not self.is_fisheye:
            zero = np.zeros(3)
            found = cv2.projectPoints(points, zero, zero, self.matrix, self.distortion)[0]
            return np.asarray(found[:, 0] + 0.5)
        across = np.maximum(np.hypot(points[:, 0], points[:, 1]), 1e-12)
        scale = self._fisheye_radii(np.arctan2(across, points[:, 2])) / across
        return (
            points[:, :2] * scale[:, None] * self.matrix.diagonal()[:2] + self.matrix[:2, 2] + 0.5
        )

    def _fisheye_radii(self, angles: np.ndarray) -> np.ndarray:
        return np.asarray(angles * np.polyval([*self.distortion[::-1], 1], angles**2))


def calibration_key(info: Any) -> tuple[object, ...]:
    """Equal for two `CameraInfo` messages that differ only in their headers."""
    sizes = info.width, info.height, info.binning_x, info.binning_y
    return np.concatenate(_numbers(info)).tobytes(), info.distortion_model, sizes, info.roi


def _numbers(info: Any) -> list[np.ndarray]:
    """K, D and P, whose names are capitals in ROS 1."""
    return [np.array(getattr(info, n if hasattr(info, n) else n.upper()), float) for n in "kdp"]


def _coefficients(given: np.ndarray, is_fisheye: bool) -> np.ndarray:
    """Drivers pad them with zeros, or leave zeros out."""
    counts = (4,) if is_fisheye else PINHOLE_COUNTS
    if given[counts[-1] :].any():
        model = "an equidistant" if is_fisheye else "a pinhole"
        raise InputError(f"{model} lens has at most {counts[-1]} coefficients, not {len(given)}")
    count = next((count for count in counts if count >= len(given)), counts[-1])
    return np.concatenate([given, np.zeros(count)])[:count]


def _to_frame(info: Any, size: tuple[int, int]) -> tuple[np.ndarray, tuple[int, int]]:
    """The matrix from the calibrated pixels to the frame's, and the calibrated size."""
    roi, bins = info.roi, (info.binning_x or 1, info.binning_y or 1)
    full = info.width or size[0] * bins[0], info.height or size[1] * bins[1]
    area = roi.width or full[0], roi.height or full[1]
    if roi.x_offset + area[0] > full[0] or roi.y_offset + area[1] > full[1]:
        raise InputError(f"camera_info's roi does not lie within its {full[0]}x{full[1]} pixels")
    binned = area[0] / bins[0], area[1] / bins[1]
    if not have_one_shape(binned, size):
        raise InputError(
            f"camera_info is for {binned[0]:.0f}x{binned[1]:.0f}, "
            f"but the image is {size[0]}x{size[1]}"
        )
    sx, sy = size[0] / area[0], size[1] / area[1]
    left, top = (0.5 - roi.x_offset) * sx - 0.5, (0.5 - roi.y_offset) * sy - 0.5
    return np.array([[sx, 0, left], [0, sy, top], [0, 0, 1]]), full
