"""The flow's most reliable cells as matched points, and the least squares that the fits share."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numba import njit

from movdet_ros.motion.flow import Flow
from movdet_ros.motion.lens import Lens
from movdet_ros.motion.working_image import CELL
from movdet_ros.numerics.matrices import solved

BLOCKS = 400
LEAST_TRUST, FAIR_TRUST = 0.005, 0.1


class Matches(NamedTuple):
    """Pixels (N, xy) in the present image and the earlier one, with weights in (0, 1)."""

    now: np.ndarray
    earlier: np.ndarray
    weights: np.ndarray

    def where(self, kept: np.ndarray) -> Matches:
        return Matches(*(part[kept] for part in self))

    def undistorted(self, lens: Lens) -> Matches:
        return Matches(lens.undistorted(self.now), lens.undistorted(self.earlier), self.weights)


def best_matches(flow: Flow, watched: np.ndarray | float = 1.0, blocks: int = BLOCKS) -> Matches:
    """One from each block of cells, so that a textured mover cannot outvote the rest."""
    block = max(round((flow.trust.size / blocks) ** 0.5), 1)
    rows = _best_of_blocks(flow.vectors, flow.trust * np.float32(watched), block)
    return Matches(rows[:, :2].copy(), rows[:, 2:4].copy(), rows[:, 4].copy())


@njit(cache=True, nogil=True)
def _best_of_blocks(vectors: np.ndarray, trust: np.ndarray, block: int) -> np.ndarray:
    height, width = trust.shape
    rows, count = np.empty((trust.size, 5)), 0
    for top in range(1, height - 1, block):
        for left in range(1, width - 1, block):
            best = LEAST_TRUST
            for row in range(top, min(top + block, height - 1)):
                for col in range(left, min(left + block, width - 1)):
                    x, y = CELL * col + (CELL - 1) / 2, CELL * row + (CELL - 1) / 2
                    old_x, old_y = x + vectors[row, col, 0], y + vectors[row, col, 1]
                    was_in_view = 0 < old_x < CELL * width - 1 and 0 < old_y < CELL * height - 1
                    if trust[row, col] > best and was_in_view:
                        best = trust[row, col]
                        rows[count] = x, y, old_x, old_y, np.float64(best)
            count += best > LEAST_TRUST
    return rows[:count]


@njit(inline="always")
def agreement(squared_error: float, tolerance: float) -> float:
    """Geman and McClure's weight: 1 for no error, a quarter at the tolerance, soon nothing."""
    return 1 / (1 + squared_error / (tolerance * tolerance)) ** 2


@njit(cache=True, nogil=True, fastmath=True)
def damped_step(
    rows: np.ndarray, errors: np.ndarray, weights: np.ndarray, damping: np.ndarray
) -> np.ndarray:
    """Weighted least squares for `rows.T @ step = errors`, with a ridge for each unknown."""
    count = len(rows)
    normal, right = np.diag(damping), np.zeros(count)
    weighted = np.empty(len(errors))
    for i in range(count):
        total = 0.0
        for k in range(len(errors)):
            weighted[k] = rows[i, k] * weights[k]
            total += weighted[k] * errors[k]
        right[i] = total
        for j in range(i + 1):
            total = 0.0
            for k in range(len(errors)):
                total += weighted[k] * rows[j, k]
            normal[i, j] += total
            normal[j, i] = normal[i, j]
    return solved(normal, right.reshape(-1, 1)).ravel()
