"""The camera's motion as a homography: exact for a camera that turns or zooms, or a flat scene."""

from __future__ import annotations

import cv2
import numpy as np
from numba import njit

from movdet_ros.core.boxes import Box
from movdet_ros.motion.matches import Matches, agreement, damped_step
from movdet_ros.numerics.matrices import inverted, solved

FEWEST_MATCHES = 8
# How far a match may lie off the plane: pixels, plus a share of the flow's length.
TOLERANCE, RELATIVE_TOLERANCE = 0.4, 0.05
STILL_SHARE = 0.85
# Far outside the frame a homography means nothing, and near its horizon it sends boxes to infinity.
MOST_PERSPECTIVE = 3.0
_IDENTITY = np.eye(3).tolist()
_DRAWS = np.random.default_rng(0).random((48, 3))
_RIDGE = np.array([0.01, 0.01, 1e-3, 0.01, 0.01, 1e-3, 0.04, 0.04])


def transformed(points: np.ndarray, homography: np.ndarray) -> np.ndarray:
    """For an array (..., xy)."""
    return cv2.perspectiveTransform(points.reshape(1, -1, 2), homography).reshape(points.shape)


def is_still(homography: np.ndarray) -> bool:
    return homography.tolist() == _IDENTITY


def largest_shift(homography: np.ndarray, size: tuple[int, int]) -> float:
    corners = np.array([(0, 0), (1, 0), (0, 1), (1, 1)], float) * size
    return float(np.linalg.norm(transformed(corners, homography) - corners, axis=1).max())


def carried(box: Box, homography: np.ndarray) -> Box:
    """Where a box that stands still in the world appears after the camera has moved."""
    if is_still(homography):
        return box
    (cx, cy), (top_row, middle_row, last_row) = box.centre, homography.tolist()
    sides = []
    for x, y in ((box.x, cy), (box.x + box.w, cy), (cx, box.y), (cx, box.y + box.h)):
        w = last_row[0] * x + last_row[1] * y + last_row[2]
        if not 1 / MOST_PERSPECTIVE < w / last_row[2] < MOST_PERSPECTIVE:
            return box
        u = top_row[0] * x + top_row[1] * y + top_row[2]
        sides.append(complex(u, middle_row[0] * x + middle_row[1] * y + middle_row[2]) / w)
    left, right, top, bottom = sides
    centre = (left + right + top + bottom) / 4
    return Box.around(centre.real, centre.imag, abs(right - left), abs(bottom - top))


def fit_plane(matches: Matches, size: tuple[int, int]) -> np.ndarray | None:
    """From present pixels to earlier ones, or None if the matches do not tell.

    A camera at rest gets exactly the identity, so that nothing drifts.
    """
    if len(matches.weights) < FEWEST_MATCHES:
        return None
    centre, unit = np.array(size) / 2, max(size) / 2
    now, earlier = (matches.now - centre) / unit, (matches.earlier - centre) / unit
    fitted = _fit(now, earlier, matches.weights, 1 / unit, _DRAWS)
    if is_still(fitted):
        return fitted
    # No camera folds the frame, or changes a part of it to a third or three times its area.
    corners = np.array([(-1, -1), (1, -1), (-1, 1), (1, 1)]) * centre / unit
    areas = np.linalg.det(fitted) / np.maximum(corners @ fitted[2, :2] + 1, 1e-6) ** 3
    to_pixels = np.array([[unit, 0, centre[0]], [0, unit, centre[1]], [0, 0, 1]])
    return to_pixels @ fitted @ inverted(to_pixels) if np.all(abs(areas - 1.67) < 1.33) else None


@njit(cache=True, nogil=True, error_model="numpy")
def _fit(
    now: np.ndarray, earlier: np.ndarray, weights: np.ndarray, pixel: float, draws: np.ndarray
) -> np.ndarray:
    best = np.eye(3)
    at_rest = _squared_errors(best, now, earlier)
    tolerance = TOLERANCE * pixel + RELATIVE_TOLERANCE * np.sqrt(np.median(at_rest))
    most = _support(at_rest, now, weights, tolerance)
    for draw in draws:
        three = (draw * len(now)).astype(np.int64)
        rows = np.concatenate((now[three], np.ones((3, 1))), axis=1)
        (ax, ay), (bx, by) = rows[1, :2] - rows[0, :2], rows[2, :2] - rows[0, :2]
        if abs(ax * by - ay * bx) > 0.05:
            affine = np.eye(3)
            affine[:2] = solved(rows, earlier[three]).T
            support = _support(_squared_errors(affine, now, earlier), now, weights, tolerance)
            if support > most:
                best, most = affine, support
    for _ in range(6):
        errors = _squared_errors(best, now, earlier)
        # Under parallax no plane fits well, and a wide tolerance gives a steady mean of them.
        spread = min(1.5 * np.sqrt(np.percentile(errors, 40)), 4 * tolerance)
        best = _improved(best, now, earlier, weights, max(spread, tolerance / 2))
    # Water and leaves can outvote the shore, but many points exactly at rest are no accident.
    fitted = _support(_squared_errors(best, now, earlier), now, weights, tolerance / 3)
    still = _support(at_rest, now, weights, tolerance / 3)
    return np.eye(3) if still > STILL_SHARE * fitted else best


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _squared_errors(h: np.ndarray, now: np.ndarray, earlier: np.ndarray) -> np.ndarray:
    errors = np.empty(len(now))
    for i in range(len(now)):
        x, y = now[i, 0], now[i, 1]
        scale = 1 / (h[2, 0] * x + h[2, 1] * y + 1)
        dx = earlier[i, 0] - (h[0, 0] * x + h[0, 1] * y + h[0, 2]) * scale
        dy = earlier[i, 1] - (h[1, 0] * x + h[1, 1] * y + h[1, 2]) * scale
        errors[i] = dx * dx + dy * dy
    return errors


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _support(errors: np.ndarray, now: np.ndarray, weights: np.ndarray, tolerance: float) -> float:
    """Votes, times the area that they span: the world is all around, a mover or a bonnet is not."""
    total, sx, sy, sxx, sxy, syy = 1e-9, 0.0, 0.0, 0.0, 0.0, 0.0
    for i in range(len(now)):
        vote, x, y = weights[i] * agreement(errors[i], tolerance), now[i, 0], now[i, 1]
        total, sx, sy = total + vote, sx + vote * x, sy + vote * y
        sxx, sxy, syy = sxx + vote * x * x, sxy + vote * x * y, syy + vote * y * y
    xx, xy, yy = sxx - sx * sx / total, sxy - sx * sy / total, syy - sy * sy / total
    return float(np.sqrt(max(xx * yy - xy * xy, 0.0)))


@njit(cache=True, nogil=True, error_model="numpy")
def _improved(
    h: np.ndarray, now: np.ndarray, earlier: np.ndarray, weights: np.ndarray, tolerance: float
) -> np.ndarray:
    """One step of reweighted least squares on the homography's eight entries."""
    count = len(now)
    rows, errors, votes = np.zeros((8, 2 * count)), np.empty(2 * count), np.empty(2 * count)
    squared = _squared_errors(h, now, earlier)
    for i in range(count):
        x, y = now[i, 0], now[i, 1]
        for axis in range(2):
            k, goal = 2 * i + axis, earlier[i, axis]
            rows[3 * axis, k], rows[3 * axis + 1, k], rows[3 * axis + 2, k] = x, y, 1
            rows[6, k], rows[7, k] = -goal * x, -goal * y
            errors[k] = goal * (h[2, 0] * x + h[2, 1] * y + 1)
            errors[k] -= h[axis, 0] * x + h[axis, 1] * y + h[axis, 2]
            votes[k] = weights[i] * agreement(squared[i], tolerance)
    return h + np.append(damped_step(rows, errors, votes, _RIDGE), 0.0).reshape(3, 3)
