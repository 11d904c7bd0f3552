"""Colour histograms with 16 levels per channel."""

from __future__ import annotations

import numpy as np
from numba import njit

COLOUR_BINS = 4096


@njit(cache=True, nogil=True)
def colour_bins(image: np.ndarray) -> np.ndarray:
    """The histogram bin of each pixel of a BGR image."""
    bins = np.empty(image.shape[:2], np.uint16)
    for row in range(image.shape[0]):
        for col in range(image.shape[1]):
            blue, green, red = image[row, col, 0], image[row, col, 1], image[row, col, 2]
            bins[row, col] = (blue >> 4 << 8) | (green >> 4 << 4) | (red >> 4)
    return bins


def histogram(bins: np.ndarray) -> np.ndarray:
    return _counts(bins.ravel()).astype(np.float32)


@njit(cache=True, nogil=True)
def _counts(bins: np.ndarray) -> np.ndarray:
    counts = np.zeros(COLOUR_BINS, np.int32)
    for colour in bins:
        counts[colour] += 1
    return counts


def target_share(inside: np.ndarray, everywhere: np.ndarray) -> np.ndarray:
    """P(target | colour) for each bin. Bayes' rule reduces to a ratio of counts."""
    return inside / np.maximum(everywhere, np.float32(1e-3))
