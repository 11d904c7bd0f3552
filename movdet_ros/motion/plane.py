"""The camera's motion as a homography: exact for a camera that turns or zooms, or a flat scene."""

from __future__ import annotations

import cv2
import numpy as np
from numba import njit

from movdet_ros.core.boxes import Box
from movdet_ros.motion.matches import Matches, agreement, damped_step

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
    return box if is_still(homography) else Box(*carried_box(tuple(map(float, box)), homography))


@njit(cache=True, error_model="numpy")
def carried_box(box: tuple[float, ...], h: np.ndarray) -> tuple[float, float, float, float]:
    """`carried`, for compiled code."""
    left, top, width, height = box
    cx, cy, sides = left + width / 2, top + height / 2, np.empty(4, np.complex128)
    for side, (x, y) in enumerate(((left, cy), (left + width, cy), (cx, top), (cx, top + height))):
        w = h[2, 0] * x + h[2, 1] * y + h[2, 2]
        if not 1 / MOST_PERSPECTIVE < w / h[2, 2] < MOST_PERSPECTIVE:
            return left, top, width, height
        u, v = h[0, 0] * x + h[0, 1] * y + h[0, 2], h[1, 0] * x + h[1, 1] * y + h[1, 2]
        sides[side] = complex(u / w, v / w)
    centre, width, height = sides.mean(), abs(sides[1] - sides[0]), abs(sides[3] - sides[2])
    return centre.real - width / 2, centre.imag - height / 2, width, height


def fit_plane(matches: Matches, size: tuple[int, int]) -> np.ndarray | None:
    """From present pixels to earlier ones, or None if the matches do not tell.

    A camera at rest gets exactly the identity, so that nothing drifts.
    """
    if len(matches.weights) < FEWEST_MATCHES:
        return None
    fitted = _fit_in_pixels(*matches, size, _DRAWS)
    return fitted if fitted[2, 2] else None


@njit(cache=True, nogil=True, error_model="numpy")
def _fit_in_pixels(
    now: np.ndarray,
    earlier: np.ndarray,
    weights: np.ndarray,
    size: tuple[int, int],
    draws: np.ndarray,
) -> np.ndarray:
    """All zeros if no camera can have made the best fit."""
    centre, unit = np.array(size) / 2, max(size) / 2
    h = _fit((now - centre) / unit, (earlier - centre) / unit, weights, 1 / unit, draws)
    if (h == np.eye(3)).all():
        return h
    # No camera folds the frame, or changes a part of it to a third or three times its area.
    area = (np.cross(h[0], h[1]) * h[2]).sum()
    for x in (-centre[0], centre[0]):
        for y in (-centre[1], centre[1]):
            if not abs(area / max((x * h[2, 0] + y * h[2, 1]) / unit + 1, 1e-6) ** 3 - 1.67) < 1.33:
                return np.zeros((3, 3))
    for axis in range(2):
        h[axis] = unit * h[axis] + centre[axis] * h[2]
    for axis in range(2):
        h[:, axis] /= unit
        h[:, 2] -= centre[axis] * h[:, axis]
    return h


@njit(cache=True, nogil=True, error_model="numpy")
def _fit(
    now: np.ndarray, earlier: np.ndarray, weights: np.ndarray, pixel: float, draws: np.ndarray
) -> np.ndarray:
    best = np.eye(3)
    at_rest = _squared_errors(best, now, earlier)
    tolerance = TOLERANCE * pixel + RELATIVE_TOLERANCE * np.sqrt(np.median(at_rest))
    most = _support(at_rest, now, weights, tolerance)
    affine = np.eye(3)
    for draw in draws:
        i, j, k = int(draw[0] * len(now)), int(draw[1] * len(now)), int(draw[2] * len(now))
        ax, ay = now[j, 0] - now[i, 0], now[j, 1] - now[i, 1]
        bx, by = now[k, 0] - now[i, 0], now[k, 1] - now[i, 1]
        area = ax * by - ay * bx
        if abs(area) > 0.05:
            for axis in range(2):
                a, b = earlier[j, axis] - earlier[i, axis], earlier[k, axis] - earlier[i, axis]
                along_x, along_y = (a * by - b * ay) / area, (b * ax - a * bx) / area
                offset = earlier[i, axis] - along_x * now[i, 0] - along_y * now[i, 1]
                affine[axis] = along_x, along_y, offset
            support = _support(_squared_errors(affine, now, earlier), now, weights, tolerance)
            if support > most:
                best, most = affine.copy(), support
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
    """Votes, times the area that they span, since the background spans more than a mover or a
    bonnet."""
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
