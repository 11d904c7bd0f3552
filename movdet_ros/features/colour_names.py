"""Colour as soft membership of eleven basic colours, which light changes less than BGR."""

from __future__ import annotations

import cv2
import numpy as np
from numba import njit
from scipy.special import softmax

BASIC_COLOURS_RGB = (
    (20, 20, 20),
    (125, 125, 125),
    (230, 230, 230),
    (180, 40, 40),
    (225, 130, 40),
    (220, 205, 70),
    (70, 135, 65),
    (60, 100, 170),
    (120, 65, 145),
    (220, 145, 165),
    (115, 80, 55),
)
SOFTNESS = 16.0  # In CIELAB units.


def _lab(rgb: np.ndarray) -> np.ndarray:
    lab = cv2.cvtColor((rgb / 255).astype(np.float32).reshape(-1, 1, 3), cv2.COLOR_RGB2Lab)
    return lab * np.array([0.7, 1, 1], np.float32)


def _membership_table() -> np.ndarray:
    blue, green, red = np.mgrid[4:256:8, 4:256:8, 4:256:8]
    gaps = _lab(np.stack([red, green, blue], -1)) - _lab(np.array(BASIC_COLOURS_RGB))[:, 0]
    shares = softmax(-0.5 * (gaps**2).sum(axis=2) / SOFTNESS**2, axis=1)
    return (shares - shares.mean(axis=1, keepdims=True)).astype(np.float32).reshape(32, 32, 32, -1)


_MEMBERSHIP = _membership_table()


def colour_names(image: np.ndarray, cell: int) -> np.ndarray:
    """Mean memberships (H / cell, W / cell, 11) of a BGR image, less their own mean."""
    return _cell_means(image, cell, _MEMBERSHIP)


@njit(cache=True, nogil=True, fastmath=True)
def _cell_means(image: np.ndarray, cell: int, table: np.ndarray) -> np.ndarray:
    rows, cols = image.shape[0] // cell, image.shape[1] // cell
    means = np.zeros((rows, cols, 11), np.float32)
    share = np.float32(4 / cell**2)
    # Every second pixel of every second row is enough for a cell's mean.
    for y in range(0, rows * cell, 2):
        for col in range(cols):
            out = means[y // cell, col]
            for x in range(col * cell + (y // 2) % 2, (col + 1) * cell, 2):
                names = table[image[y, x, 0] >> 3, image[y, x, 1] >> 3, image[y, x, 2] >> 3]
                for k in range(11):
                    out[k] += share * names[k]
    return means
