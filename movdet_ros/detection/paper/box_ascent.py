"""The detector paper's box optimisation (Eq. 9-13), on an integral image."""

from __future__ import annotations

import cv2
import numpy as np
from numba import njit

from movdet_ros.core.boxes import Box

SETTLED = 0.01  # A step below this many pixels leaves the box "unchanged".


def ascend(
    target: np.ndarray,
    start: Box,
    *,
    size_reward: float,
    rate: float,
    disturbance: float,
    iterations: int,
    resize: bool = True,
) -> Box:
    """Climbs Eq. 13: the mean of `target` in the box, plus a reward for its size.

    As printed, Eq. 9-12 descend, and use one-sided differences, which push every box up and to
    the left. This adds the central difference.
    """
    sums = cv2.integral(target, sdepth=cv2.CV_64F)
    box = np.array([*start.centre, start.w, start.h])
    _climb(sums, box, size_reward, rate, disturbance, iterations, 4 if resize else 2)
    return Box.around(*box)


@njit(cache=True, nogil=True)
def _climb(
    sums: np.ndarray,
    box: np.ndarray,
    size_reward: float,
    rate: float,
    disturbance: float,
    iterations: int,
    free: int,
) -> None:
    height, width = sums.shape[0] - 1, sums.shape[1] - 1
    step = np.zeros(4)
    for _ in range(iterations):
        for axis in range(free):
            ahead, behind = box.copy(), box.copy()
            ahead[axis] += disturbance
            behind[axis] -= disturbance
            gain = _score(sums, ahead, size_reward) - _score(sums, behind, size_reward)
            step[axis] = rate * gain / (2 * disturbance)
        box += step
        box[2], box[3] = min(max(box[2], 2.0), width), min(max(box[3], 2.0), height)
        if np.abs(step).max() < SETTLED:
            break


@njit(cache=True, nogil=True)
def _score(sums: np.ndarray, box: np.ndarray, size_reward: float) -> float:
    w, h = max(box[2], 1.0), max(box[3], 1.0)
    left, top, right, bottom = box[0] - w / 2, box[1] - h / 2, box[0] + w / 2, box[1] + h / 2
    total = _at(sums, right, bottom) - _at(sums, left, bottom)
    total += _at(sums, left, top) - _at(sums, right, top)
    return float(total / (w * h) + size_reward * (w + h) / (sums.shape[0] + sums.shape[1] - 2))


@njit(cache=True, nogil=True)
def _at(sums: np.ndarray, x: float, y: float) -> float:
    """The integral up to a point between pixels, which bilinear interpolation gives exactly."""
    x, y = min(max(x, 0.0), sums.shape[1] - 1.001), min(max(y, 0.0), sums.shape[0] - 1.001)
    col, row = int(x), int(y)
    upper = sums[row, col] + (x - col) * (sums[row, col + 1] - sums[row, col])
    lower = sums[row + 1, col] + (x - col) * (sums[row + 1, col + 1] - sums[row + 1, col])
    return float(upper + (y - row) * (lower - upper))
