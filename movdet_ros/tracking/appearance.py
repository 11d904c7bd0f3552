"""A target's colours, which tell it from its neighbours where place alone cannot."""

from __future__ import annotations

import numpy as np
from numba import njit

from movdet_ros.core.boxes import Box
from movdet_ros.core.frame import Frame

BANDS, LEVELS = 3, 6
PATCH = 12, 24


def signature(frame: Frame, box: Box) -> np.ndarray:
    """Colour histograms of the box's top, middle and bottom, which sum to 1 together."""
    return _histograms(frame.patch(Box.around(*box.centre, 0.7 * box.w, 0.9 * box.h), PATCH))


def likeness(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Bhattacharyya's coefficient, for two signatures or for each pair of two stacks of them."""
    # In this thread: `@` would wake BLAS's pool.
    return np.einsum("ik,jk" if first.ndim > 1 else "k,k", np.sqrt(first), np.sqrt(second))


@njit(cache=True, nogil=True)
def _histograms(patch: np.ndarray) -> np.ndarray:
    """Each pixel is shared between the nearest bins. The middle columns count most."""
    height, width, _ = patch.shape
    counts, scale = np.zeros((BANDS, LEVELS, LEVELS, LEVELS), np.float32), (LEVELS - 1) / 16.0
    for y in range(height):
        for x in range(width):
            # The square root gives dark clothes as many bins as light ones.
            b, g, r = (
                np.sqrt(patch[y, x, 0] + 0.0) * scale,
                np.sqrt(patch[y, x, 1] + 0.0) * scale,
                np.sqrt(patch[y, x, 2] + 0.0) * scale,
            )
            weight = min(x + 1, width - x)
            for corner in range(8):
                i, j, k = int(b) + (corner & 1), int(g) + (corner >> 1 & 1), int(r) + (corner >> 2)
                share = (1 - abs(b - i)) * (1 - abs(g - j)) * (1 - abs(r - k))
                counts[y * BANDS // height, i, j, k] += weight * share
    return counts.ravel() / counts.sum()
