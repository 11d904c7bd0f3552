"""The spatial regularisation of C-COT and ECO, which keeps a filter on its target."""

from __future__ import annotations

import math

import numpy as np
from numba import njit


class SpatialPenalty:
    """A periodic bowl that rises from `centre` to `edge` at the target's rim.

    `width` and `height` are shares of the window. The bowl is two cosines, so multiplying by it
    only mixes neighbouring Fourier coefficients, and needs no transform.
    """

    def __init__(self, width: float, height: float, centre: float, edge: float) -> None:
        down, across = (
            (edge - centre) / (2 * (math.pi * min(side / 2, 0.4)) ** 2) for side in (height, width)
        )
        level = centre + down + across
        self._taps = np.array([level, -down / 2, -across / 2], np.float32)
        self.mean = level**2 + (down**2 + across**2) / 2

    def __call__(self, series: np.ndarray) -> np.ndarray:
        """A half series (rows, cols, channels) times the squared bowl, whose mean is `mean`."""
        once = _times_bowl(series.view(np.float32), self._taps)
        return _times_bowl(once, self._taps).view(np.complex64)


@njit(cache=True, nogil=True, fastmath=True)
def _times_bowl(series: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """Complex numbers are interleaved floats, so that the loop vectorises."""
    cells, cols, floats = series.shape
    lines, product = series.reshape(cells, -1), np.empty((cells, cols * floats), np.float32)
    padded = np.empty((cols + 2) * floats, np.float32)
    own, right, beyond = padded[floats:], padded[2 * floats :], padded[(cols + 1) * floats :]
    level, down, across = taps
    for row in range(cells):
        line, above, below, out = lines[row], lines[row - 1], lines[(row + 1) % cells], product[row]
        for i in range(len(line)):
            own[i] = line[i]
        # The columns beyond a half series are the conjugates of their mirror images.
        for i in range(floats):
            sign = np.float32(1 - 2 * (i % 2))
            padded[i], beyond[i] = sign * series[-row, 1, i], sign * series[-row, cells - cols, i]
        for i in range(len(line)):
            out[i] = level * own[i] + down * (above[i] + below[i]) + across * (padded[i] + right[i])
    return product.reshape(series.shape)
