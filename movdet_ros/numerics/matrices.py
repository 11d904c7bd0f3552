"""Small linear systems, solved in the caller's thread.

NumPy's solver wakes OpenBLAS's pool even for 3x3, which then spins on every core for 0.1 s.
"""

from __future__ import annotations

import cv2
import numpy as np
from numba import njit


def inverted(matrix: np.ndarray) -> np.ndarray:
    """All zeros for a singular one."""
    return cv2.invert(matrix)[1]


@njit(cache=True, nogil=True, error_model="numpy")
def solved(matrix: np.ndarray, right: np.ndarray) -> np.ndarray:
    """For compiled code: Gauss-Jordan with pivoting. `right` has a column per system."""
    size, rows = len(matrix), np.concatenate((matrix, right), axis=1)
    pivot = np.empty(rows.shape[1])
    for col in range(size):
        best = col
        for row in range(col + 1, size):
            best = row if abs(rows[row, col]) > abs(rows[best, col]) else best
        scale = rows[best, col]
        for k in range(len(pivot)):
            pivot[k], rows[best, k] = rows[best, k] / scale, rows[col, k]
        for row in range(size):
            factor = rows[row, col]
            for k in range(len(pivot)):
                rows[row, k] = pivot[k] if row == col else rows[row, k] - factor * pivot[k]
    return rows[:, size:].copy()
