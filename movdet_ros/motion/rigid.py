"""The motion of a camera with depth: a rigid fit to the flow and to the two depth images."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

from movdet_ros.motion.flow import Flow
from movdet_ros.motion.matches import agreement, damped_step
from movdet_ros.motion.warping import remapped
from movdet_ros.motion.working_image import WorkingImage, grid
from movdet_ros.numerics.matrices import inverted, solved
from movdet_ros.numerics.quantiles import median

POINTS, FEWEST_POINTS = 600, 30
FLOW_TOLERANCE = 0.5  # Pixels.
DEPTH_TOLERANCE = 0.02  # As a share of the scene's median inverse depth.
DEPTH_WEIGHT = 0.12
# Neighbours that differ by more than this share lie across an edge, and have no slope.
EDGE = 0.2


class Rigid(NamedTuple):
    """`transform` takes points of the present optical frame to the earlier one.

    At half the working size: the flow of a still world, and each pixel's inverse depth as the
    earlier image should have seen it. The latter is 0 where depth is unknown.
    """

    transform: np.ndarray
    flow: np.ndarray
    inverse_depth: np.ndarray


def fit_rigid(
    now: WorkingImage, earlier: WorkingImage, flow: Flow, watched: np.ndarray, last: np.ndarray
) -> Rigid | None:
    """Starts from the odometry's step if there is one, and from the `last` transform."""
    if now.inverse_depth is None or earlier.inverse_depth is None or now.camera is None:
        return None
    (fx, _, cx), (_, fy, cy), _ = now.camera.tolist()
    pixels, lens = grid(now.size, 2), now.lens
    across, down = cv2.split(lens.undistorted(pixels))
    rays = [(across - np.float32(cx)) / np.float32(fx), (down - np.float32(cy)) / np.float32(fy)]
    known = np.flatnonzero((now.inverse_depth[::2, ::2] > 0) & watched)
    if len(known) < FEWEST_POINTS:
        return None
    row, col = np.divmod(known[:: (len(known) // POINTS) | 1], flow.texture.shape[1])
    inverse = now.inverse_depth[2 * row, 2 * col]
    goals = lens.undistorted(pixels[2 * row, 2 * col] + flow.vectors[row, col])
    own_rays = (axis[2 * row, 2 * col] for axis in rays)
    points = np.column_stack([*own_rays, inverse, goals, flow.trust[row, col]])
    before, after = earlier.observation.pose, now.observation.pose
    starts = [last] if before is None or after is None else [inverted(before) @ after, last]
    seen = earlier.inverse_depth
    if lens.distorts:
        seen = remapped(seen, lens.distorted(pixels) / 2 - 0.25, cv2.INTER_NEAREST)
    surface = _surface(seen)
    tolerance = DEPTH_TOLERANCE * median(inverse)
    fits = [_fit(points.astype(float), surface, now.camera, start, tolerance) for start in starts]
    transform = max(fits, key=lambda fit: fit[1])[0]
    homogeneous = cv2.merge([*rays, np.ones_like(now.inverse_depth), now.inverse_depth])
    x, y, z = cv2.split(cv2.transform(homogeneous, now.camera @ transform[:3]))
    z = np.maximum(z, np.float32(0.05))
    return Rigid(
        transform, lens.distorted(cv2.merge([x / z, y / z])) - pixels, now.inverse_depth / z
    )


def _surface(inverse: np.ndarray) -> np.ndarray:
    """Smoothed inverse depth and its slopes per working pixel. It is 0 near edges and holes."""
    near = np.ones((5, 5), np.uint8)
    is_smooth = cv2.erode(inverse, near) > (1 - EDGE) * cv2.dilate(inverse, near)
    smooth = cv2.blur(inverse, (3, 3))
    slopes = [cv2.Sobel(smooth, -1, dx, 1 - dx, scale=1 / 16) for dx in (1, 0)]
    return cv2.merge([smooth * is_smooth, *slopes])


@njit(cache=True, nogil=True, error_model="numpy")
def _fit(
    points: np.ndarray, surface: np.ndarray, camera: np.ndarray, start: np.ndarray, tolerance: float
) -> tuple[np.ndarray, float]:
    """Gauss-Newton with a tolerance that narrows. Returns the transform and its votes."""
    count, transform = len(points), start.copy()
    rows, errors, votes = np.zeros((6, 3 * count)), np.zeros(3 * count), np.zeros(3 * count)
    fx, fy, cx, cy = camera[0, 0], camera[1, 1], camera[0, 2], camera[1, 2]
    for slack in (40.0, 16.0, 8.0, 4.0, 2.0, 1.5, 1.0, 1.0):
        votes[:], t = 0, transform
        for i in range(count):
            u, v, inverse, goal_x, goal_y, weight = points[i]
            z = t[2, 0] * u + t[2, 1] * v + t[2, 2] + t[2, 3] * inverse
            if z < 0.05:
                continue
            x = (t[0, 0] * u + t[0, 1] * v + t[0, 2] + t[0, 3] * inverse) / z
            y = (t[1, 0] * u + t[1, 1] * v + t[1, 2] + t[1, 3] * inverse) / z
            inverse, px, py = inverse / z, fx * x + cx, fy * y + cy
            row, col = int(np.rint(py / 2 - 0.25)), int(np.rint(px / 2 - 0.25))
            if not (0 <= row < surface.shape[0] and 0 <= col < surface.shape[1]):
                continue
            # Derivatives by a small turn and shift, of the pixel and of its inverse depth.
            dx = (-x * y, 1 + x * x, -y, inverse, 0.0, -x * inverse)
            dy = (-1 - y * y, x * y, x, 0.0, inverse, -y * inverse)
            dz = (-y * inverse, x * inverse, 0.0, 0.0, 0.0, -inverse * inverse)
            seen, slope_x, slope_y = surface[row, col]
            k = 3 * i
            errors[k], errors[k + 1] = (
                (goal_x - px) / FLOW_TOLERANCE,
                (goal_y - py) / FLOW_TOLERANCE,
            )
            there = seen + slope_x * (px - 2 * col - 0.5) + slope_y * (py - 2 * row - 0.5)
            errors[k + 2] = (there - inverse) / tolerance
            for j in range(6):
                rows[j, k], rows[j, k + 1] = (
                    fx * dx[j] / FLOW_TOLERANCE,
                    fy * dy[j] / FLOW_TOLERANCE,
                )
                rows[j, k + 2] = (dz[j] - slope_x * fx * dx[j] - slope_y * fy * dy[j]) / tolerance
            votes[k] = votes[k + 1] = weight * agreement(errors[k] ** 2 + errors[k + 1] ** 2, slack)
            votes[k + 2] = DEPTH_WEIGHT * (seen > 0) * agreement(errors[k + 2] ** 2, slack)
        transform = _moved(damped_step(rows, errors, votes, np.full(6, 100.0))) @ transform
    return transform, votes.sum()


@njit(cache=True, nogil=True)
def _moved(step: np.ndarray) -> np.ndarray:
    """A small turn and shift as a transform, by Cayley's formula."""
    a, b, c = step[:3] / 2
    half, transform = np.array([[0, -c, b], [c, 0, -a], [-b, a, 0]]), np.eye(4)
    transform[:3, :3], transform[:3, 3] = (
        solved(np.eye(3) - half, np.eye(3) + half),
        step[3:],
    )
    return transform
