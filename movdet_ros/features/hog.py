"""Felzenszwalb's 31-channel HOG: 18 signed and 9 unsigned orientations, and 4 texture energies."""

from __future__ import annotations

import numpy as np
from numba import njit

CHANNELS = 31
CELL = 4
_CLIP = np.float32(0.2)
# Where one direction ends and the next begins, within a quadrant.
_SLOPES = tuple(np.tan(np.radians([10, 30, 50, 70])).astype(np.float32))


def hog(image: np.ndarray, cell: int = CELL) -> np.ndarray:
    """Features (H / cell, W / cell, 31) of a BGR `uint8` image.

    Each channel is one plane in memory, since only long flat loops vectorise.
    """
    height, width = (side // cell * cell for side in image.shape[:2])
    votes = _cell_histograms(*_gradients(_colour_planes(image, height, width), width), cell)
    return _normalised(votes).transpose(1, 2, 0)


@njit(cache=True, nogil=True)
def _colour_planes(image: np.ndarray, height: int, width: int) -> np.ndarray:
    """Three flat planes, with the first and the last row repeated."""
    planes = np.empty((3, height + 2, width), np.uint8)
    for y in range(height + 2):
        line = image[min(max(y - 1, 0), height - 1)].reshape(-1)
        blue, green, red = planes[0, y], planes[1, y], planes[2, y]
        for x in range(width):
            blue[x], green[x], red[x] = line[3 * x], line[3 * x + 1], line[3 * x + 2]
    return planes.reshape(3, -1)


@njit(cache=True, nogil=True, fastmath=True)
def _gradients(planes: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Magnitude, and the nearest of 18 directions, of each pixel's steepest colour channel."""
    count = planes.shape[1] - 2 * width
    has_neighbours = np.ones(count, np.float32)
    has_neighbours[::width] = has_neighbours[width - 1 :: width] = 0
    across, down = np.zeros(count, np.float32), np.zeros(count, np.float32)
    power = np.zeros(count, np.float32)
    for channel in range(3):
        above = planes[channel]
        left, right, below = above[width - 1 :], above[width + 1 :], above[2 * width :]
        for i in range(count):
            dx = (np.float32(right[i]) - np.float32(left[i])) * has_neighbours[i]
            dy = np.float32(below[i]) - np.float32(above[i])
            own, best, best_dx, best_dy = dx * dx + dy * dy, power[i], across[i], down[i]
            across[i], down[i] = (dx if own > best else best_dx), (dy if own > best else best_dy)
            power[i] = max(own, best)
    directions = np.empty(count, np.uint8)
    for i in range(count):
        k = np.int32(0)
        for slope in _SLOPES:
            k = np.int32(k + (abs(down[i]) > slope * abs(across[i])))
        k = np.int32(9 - k) if across[i] < 0 else k
        directions[i] = np.int32(18 - k) if (down[i] < 0) & (k > 0) else k
        power[i] = np.sqrt(power[i])
    return power.reshape(-1, width), directions.reshape(-1, width)


@njit(cache=True, nogil=True, fastmath=True)
def _cell_histograms(magnitudes: np.ndarray, directions: np.ndarray, cell: int) -> np.ndarray:
    """Votes (18, rows, cols), shared bilinearly between cells. A rim of one takes the spill."""
    height, width = magnitudes.shape
    rows, cols = height // cell + 2, width // cell + 2
    votes = np.zeros(18 * rows * cols, np.float32)
    place = (np.arange(max(height, width)) + 0.5) / cell + 0.5
    first = place.astype(np.uint32)
    share = (place - first).astype(np.float32)
    # Unsigned indices spare the test for negative ones.
    one, line, plane = np.uint64(1), np.uint64(cols), np.uint64(rows * cols)
    for y in range(height):
        row, lower = first[y] * line, share[y]
        for x in range(width):
            at = directions[y, x] * plane + row + first[x]
            right = magnitudes[y, x] * share[x]
            left = magnitudes[y, x] - right
            votes[at] += left - left * lower
            votes[at + one] += right - right * lower
            votes[at + line] += left * lower
            votes[at + line + one] += right * lower
    return votes.reshape(18, rows, cols)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _normalised(votes: np.ndarray) -> np.ndarray:
    rows, cols = votes.shape[1] - 2, votes.shape[2] - 2
    count = rows * cols
    bins, energy = np.empty((27, count), np.float32), np.zeros(count, np.float32)
    for k in range(18):
        for y in range(rows):
            source, goal = votes[k, y + 1, 1:], bins[k, y * cols :]
            for x in range(cols):
                goal[x] = source[x]
    for k in range(9):
        one_way, other_way, both = bins[k], bins[k + 9], bins[k + 18]
        for i in range(count):
            both[i] = one_way[i] + other_way[i]
            energy[i] += both[i] * both[i]
    norms = _block_norms(energy.reshape(rows, cols))
    features = np.zeros((CHANNELS, count), np.float32)
    for block in range(4):
        top, left = divmod(block, 2)
        norm, texture = norms[top : top + rows, left : left + cols].flatten(), features[27 + block]
        for k in range(27):
            source, goal, weight = bins[k], features[k], np.float32(18**-0.5 if k < 18 else 0)
            for i in range(count):
                clipped = min(source[i] * norm[i], _CLIP)
                goal[i] += np.float32(0.5) * clipped
                texture[i] += weight * clipped
    return features.reshape(CHANNELS, rows, cols)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _block_norms(energy: np.ndarray) -> np.ndarray:
    """One over the norm of the four cells around each corner of a cell."""
    rows, cols = energy.shape
    norms = np.empty((rows + 1, cols + 1), np.float32)
    for y in range(rows + 1):
        upper, lower = energy[max(y - 1, 0)], energy[min(y, rows - 1)]
        for x in range(cols + 1):
            left, right = max(x - 1, 0), min(x, cols - 1)
            norms[y, x] = upper[left] + upper[right] + lower[left] + lower[right]
    return np.float32(1) / np.sqrt(norms + np.float32(1))
