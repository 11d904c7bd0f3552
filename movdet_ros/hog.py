"""Felzenszwalb's 31-channel HOG: 18 signed and 9 unsigned orientations, and 4 texture energies."""

from __future__ import annotations

import numpy as np
from numba import njit

CHANNELS = 31
CELL = 4
_CLIP = np.float32(0.2)


def _orientation_table() -> np.ndarray:
    """The nearest of 18 directions for every gradient that 8-bit pixels can have."""
    dy, dx = np.mgrid[-255:256, -255:256]
    return (np.round(np.arctan2(dy, dx) * 9 / np.pi) % 18).astype(np.uint8)


_ORIENTATIONS = _orientation_table()


def hog(image: np.ndarray, cell: int = CELL) -> np.ndarray:
    """Features (H / cell, W / cell, 31) of a BGR `uint8` image."""
    return _normalised(_cell_histograms(image, cell, _ORIENTATIONS))


@njit(cache=True, nogil=True, fastmath=True)
def _cell_histograms(image: np.ndarray, cell: int, orientations: np.ndarray) -> np.ndarray:
    """Gradient votes, shared bilinearly between cells. A rim of one cell takes the spill."""
    rows, cols = image.shape[0] // cell, image.shape[1] // cell
    height, width = rows * cell, cols * cell
    votes = np.zeros((rows + 2, cols + 2, 18), np.float32)
    place = (np.arange(max(height, width)) + 0.5) / cell + 0.5
    first = place.astype(np.uint32)
    share = (place - first).astype(np.float32)
    lines = image.reshape(image.shape[0], -1)
    across, down = np.zeros(3 * width, np.int32), np.zeros(3 * width, np.int32)
    power = np.zeros(3 * width, np.int32)
    for y in range(height):
        above, below = lines[max(y - 1, 0)], lines[min(y + 1, height - 1)]
        left, right, inner = lines[y], lines[y, 6:], across[3:]
        for i in range(3 * width - 6):
            inner[i] = np.int32(right[i]) - np.int32(left[i])
        for i in range(3 * width):
            down[i] = np.int32(below[i]) - np.int32(above[i])
            power[i] = across[i] * across[i] + down[i] * down[i]
        upper, lower = votes[first[y]], votes[first[y] + 1]
        for x in range(width):
            # The colour channel with the strongest gradient speaks for the pixel.
            blue = np.uint32(3 * x)
            green, red = blue + np.uint32(1), blue + np.uint32(2)
            best = green if power[green] > power[blue] else blue
            best = red if power[red] > power[best] else best
            direction = orientations[np.uint32(down[best] + 255), np.uint32(across[best] + 255)]
            magnitude = np.sqrt(np.float32(power[best]))
            low = magnitude * share[y]
            high = magnitude - low
            near, far = first[x], first[x] + np.uint32(1)
            upper[near, direction] += high - high * share[x]
            upper[far, direction] += high * share[x]
            lower[near, direction] += low - low * share[x]
            lower[far, direction] += low * share[x]
    return votes


@njit(cache=True, nogil=True, fastmath=True)
def _normalised(votes: np.ndarray) -> np.ndarray:
    rows, cols = votes.shape[0] - 2, votes.shape[1] - 2
    energy = np.zeros((rows + 2, cols + 2), np.float32)
    for y in range(rows + 2):
        for x in range(cols + 2):
            source = votes[min(max(y, 1), rows), min(max(x, 1), cols)]
            for k in range(9):
                energy[y, x] += (source[k] + source[k + 9]) ** 2
    blocks = energy[:-1, :-1] + energy[1:, :-1] + energy[:-1, 1:] + energy[1:, 1:]
    norms = np.float32(1) / np.sqrt(blocks + np.float32(1))
    features = np.empty((rows, cols, CHANNELS), np.float32)
    half, texture = np.float32(0.5), np.float32(18**-0.5)
    for y in range(rows):
        for x in range(cols):
            source, out = votes[y + 1, x + 1], features[y, x]
            n0, n1, n2, n3 = norms[y, x], norms[y, x + 1], norms[y + 1, x], norms[y + 1, x + 1]
            t0 = t1 = t2 = t3 = np.float32(0)
            for k in range(18):
                v = source[k]
                a, b = min(v * n0, _CLIP), min(v * n1, _CLIP)
                c, d = min(v * n2, _CLIP), min(v * n3, _CLIP)
                out[k] = half * (a + b + c + d)
                t0, t1, t2, t3 = t0 + a, t1 + b, t2 + c, t3 + d
            for k in range(9):
                v = source[k] + source[k + 9]
                out[18 + k] = half * (
                    min(v * n0, _CLIP)
                    + min(v * n1, _CLIP)
                    + min(v * n2, _CLIP)
                    + min(v * n3, _CLIP)
                )
            out[27], out[28] = texture * t0, texture * t1
            out[29], out[30] = texture * t2, texture * t3
    return features
