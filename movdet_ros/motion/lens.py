"""Takes a lens's distortion out of points, so that every fit of motion sees a pinhole camera.

Images, flows, boxes and masks stay in the pixels that the camera gave, and so keep their corners.
"""

from __future__ import annotations

from functools import lru_cache

import cv2
import numpy as np
from numba import njit

from movdet_ros.core.camera import Camera

STEP = 4  # Pixels between the table's entries.
LONGEST_STEP = 3.0  # Entries. Newton's method would overshoot on a fisheye's steep rim.
STEEPEST = 5.0  # A pinhole cannot show rays much beyond this slope, which is 79 degrees.


class Lens:
    """For points (..., xy). `table` holds the pinhole's pixel for every `STEP`th pixel, and is
    None without distortion."""

    def __init__(self, table: np.ndarray | None = None) -> None:
        self._table, self.distorts = table, table is not None

    def undistorted(self, points: np.ndarray) -> np.ndarray:
        return self._through_table(points, False)

    def distorted(self, points: np.ndarray) -> np.ndarray:
        return self._through_table(points, True)

    def moved(self, points: np.ndarray, homography: np.ndarray) -> np.ndarray:
        """Where a homography between the pinhole's images takes the camera's own pixels."""
        straight = self.undistorted(points).reshape(1, -1, 2)
        return self.distorted(cv2.perspectiveTransform(straight, homography).reshape(points.shape))

    def _through_table(self, points: np.ndarray, backwards: bool) -> np.ndarray:
        if self._table is None:
            return points
        found = _looked_up(self._table, points.reshape(-1, 2).astype(float), backwards)
        return found.reshape(points.shape).astype(points.dtype)


PINHOLE = Lens()


def lens_of(camera: Camera | None, matrix: np.ndarray | None, size: tuple[int, int]) -> Lens:
    """`matrix` is the camera's for an image of this size."""
    if camera is None or matrix is None or not (camera.is_fisheye or camera.distortion.any()):
        return PINHOLE
    return _lens(tuple(matrix.ravel()), tuple(camera.distortion), camera.is_fisheye, size)


@lru_cache(maxsize=8)
def _lens(
    entries: tuple[float, ...],
    distortion: tuple[float, ...],
    is_fisheye: bool,
    size: tuple[int, int],
) -> Lens:
    matrix = np.reshape(entries, (3, 3))
    focal, centre = matrix.diagonal()[:2], matrix[:2, 2]
    pixels = np.dstack(np.meshgrid(*(np.arange(0.0, side + STEP, STEP) for side in size)))
    rays = Camera(matrix, np.array(distortion), is_fisheye).rays(pixels.reshape(-1, 2) + 0.5)
    slopes, plain = rays[:, :2].reshape(pixels.shape), (pixels - centre) / focal
    radius = np.linalg.norm(plain, axis=2, keepdims=True) + 1e-9
    # Where the model fails, the table goes on outwards, so that it can still be inverted.
    fails = ~(np.linalg.norm(slopes, axis=2) < STEEPEST) | ((slopes * plain).sum(axis=2) < 0)
    slopes[fails] = (plain * (STEEPEST / radius + 1))[fails]
    return Lens(slopes * focal + centre)


@njit(cache=True, nogil=True, error_model="numpy")
def _looked_up(table: np.ndarray, points: np.ndarray, backwards: bool) -> np.ndarray:
    """Backwards by Newton's method from the middle. Beyond the table its last slopes go on."""
    found, (rows, cols) = np.empty_like(points), table.shape[:2]
    x, y = cols / 2, rows / 2
    for i in range(len(points)):
        if not backwards:
            x, y = points[i, 0] / STEP, points[i, 1] / STEP
        elif not (0 < x < cols and 0 < y < rows):
            x, y = cols / 2, rows / 2
        for _ in range(60):
            u, ux, uy = _interpolated(table, x, y, 0)
            v, vx, vy = _interpolated(table, x, y, 1)
            if not backwards:
                break
            du, dv, area = points[i, 0] - u, points[i, 1] - v, max(ux * vy - uy * vx, 1e-3)
            dx, dy = (vy * du - uy * dv) / area, (ux * dv - vx * du) / area
            share = 1 / max((abs(dx) + abs(dy)) / LONGEST_STEP, 1)
            x, y = x + share * dx, y + share * dy
            if abs(dx) + abs(dy) < 0.05:
                break
        found[i, 0], found[i, 1] = (x * STEP, y * STEP) if backwards else (u, v)
    return found


@njit(inline="always")
def _interpolated(table: np.ndarray, x: float, y: float, axis: int) -> tuple[float, float, float]:
    """The value, and its slopes along x and y."""
    col, row = min(max(int(x), 0), table.shape[1] - 2), min(max(int(y), 0), table.shape[0] - 2)
    corner, x, y = table[row, col, axis], x - col, y - row
    across, down = table[row, col + 1, axis] - corner, table[row + 1, col, axis] - corner
    twist = table[row + 1, col + 1, axis] - corner - across - down
    return corner + across * x + (down + twist * x) * y, across + twist * y, down + twist * x
