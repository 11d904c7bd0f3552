"""A target's colours, which tell it from its neighbours where place alone cannot."""

from __future__ import annotations

import numpy as np
from numba import njit

from movdet_ros.core.boxes import Box
from movdet_ros.core.frame import Frame

BANDS, LEVELS = 3, 6
COLUMNS, ROWS = 10, 21  # Of the places that are sampled.


def signature(frame: Frame, box: Box) -> np.ndarray:
    """Colour histograms of the box's top, middle and bottom, which sum to 1 together."""
    return _histograms(frame.image, *box.centre, 0.7 * box.w, 0.9 * box.h)


def likeness(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Bhattacharyya's coefficient, for two signatures or for each pair of two stacks of them."""
    # In this thread: `@` would wake BLAS's pool.
    return np.einsum("ik,jk" if first.ndim > 1 else "k,k", np.sqrt(first), np.sqrt(second))


@njit(cache=True, nogil=True)
def _histograms(image: np.ndarray, cx: float, cy: float, width: float, height: float) -> np.ndarray:
    """Each sample is shared between the nearest bins. The middle columns count most."""
    counts, scale = np.zeros((BANDS, LEVELS, LEVELS, LEVELS), np.float32), (LEVELS - 1) / 32
    colour = np.empty(3)
    for row in range(ROWS):
        y = int(min(max(cy + height * ((row + 0.5) / ROWS - 0.5) - 0.5, 0), image.shape[0] - 2))
        for col in range(COLUMNS):
            x = cx + width * ((col + 0.5) / COLUMNS - 0.5) - 0.5
            left = int(min(max(x, 0), image.shape[1] - 2))
            for c in range(3):
                total = 0.0 + image[y, left, c] + image[y, left + 1, c]
                total += 0.0 + image[y + 1, left, c] + image[y + 1, left + 1, c]
                # The square root gives dark clothes as many bins as light ones.
                colour[c] = np.sqrt(total) * scale
            b, g, r, weight = colour[0], colour[1], colour[2], min(col + 1, COLUMNS - col)
            for corner in range(8):
                i, j, k = int(b) + (corner & 1), int(g) + (corner >> 1 & 1), int(r) + (corner >> 2)
                share = (1 - abs(b - i)) * (1 - abs(g - j)) * (1 - abs(r - k))
                counts[row * BANDS // ROWS, i, j, k] += weight * share
    return counts.ravel() / counts.sum()
