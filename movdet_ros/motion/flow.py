"""Optical flow from each cell of the present image back to an earlier one, in working pixels."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

from movdet_ros.motion.warping import warp
from movdet_ros.motion.working_image import CELL, WorkingImage, halved

# In squared grey levels a pixel. It holds a correction back where there is little texture.
DAMPING = 6.0
NOISE = 1.5  # In the same unit: texture up to this may be the sensor's.


class Flow(NamedTuple):
    """`texture` is the weaker gradient's mean square. `trust` is near 1 where there is much of it
    and the images match well, and near 0 on blank walls, water and whatever was hidden."""

    vectors: np.ndarray
    texture: np.ndarray
    trust: np.ndarray


def overall_shift(now: WorkingImage, earlier: WorkingImage) -> np.ndarray:
    """By phase correlation, which reaches much further than the flow's own search."""
    first, second = (v.cell_grey - np.float32(cv2.mean(v.cell_grey)[0]) for v in (now, earlier))
    shift, strength = cv2.phaseCorrelate(first, second, _taper(first.shape))
    return np.array(shift, np.float32) * np.float32(CELL * (strength > 0.05))


@lru_cache(maxsize=4)
def _taper(shape: tuple[int, int]) -> np.ndarray:
    return cv2.createHanningWindow(shape[::-1], cv2.CV_32F)


def at_exposure_of(model: np.ndarray, grey: np.ndarray) -> np.ndarray:
    (mean, spread), (own_mean, own_spread) = cv2.meanStdDev(model), cv2.meanStdDev(grey)
    gain = (spread.item() + 1) / (own_spread.item() + 1)
    return cv2.addWeighted(grey, gain, grey, 0, mean.item() - gain * own_mean.item())


def at_level_of(model: np.ndarray, image: np.ndarray) -> np.ndarray:
    """For colour, where a gain is all that an exposure changes. Channels come first or last."""
    wanted, own = (each.reshape(len(each), -1) for each in (model, image))
    gain = (3 * cv2.mean(wanted)[0] + 1) / (3 * cv2.mean(own)[0] + 1)
    return cv2.convertScaleAbs(own, alpha=gain).reshape(image.shape)


class FlowEstimator:
    """Dense inverse search (Kroeger et al., 2016), then one Lucas-Kanade step on finer pixels."""

    def __init__(self) -> None:
        self._search = search = cv2.DISOpticalFlow.create()
        search.setFinestScale(0)
        search.setPatchStride(5)
        search.setGradientDescentIterations(6)
        # Refinement costs nearly as much as the search, and finds no more movers.
        search.setVariationalRefinementIterations(0)

    def estimate(self, now: WorkingImage, earlier: WorkingImage, guess: np.ndarray) -> Flow:
        """`guess` is a flow that the search tries besides its own."""
        first, second = now.half_grey, earlier.half_grey
        start = cv2.resize(guess / np.float32(2), first.shape[::-1])
        found = self._search.calc(first, at_exposure_of(first, second), start)
        correction = local_shifts(now.detail, warp(earlier.detail, found, first.shape[1::-1]))  # type: ignore[arg-type]
        return correction._replace(vectors=cv2.scaleAdd(halved(found), 2, correction.vectors))


def local_shifts(image: np.ndarray, other: np.ndarray) -> Flow:
    """The flow between two grey images that are already aligned to about a pixel."""
    return Flow(*_solved(cv2.GaussianBlur(_normal_equations(image, other), (3, 3), 0)))


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _solved(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rows, cols, _ = sums.shape
    shift, one = np.empty((rows, cols, 2), np.float32), np.float32(1)
    texture, trust = np.empty((rows, cols), np.float32), np.empty((rows, cols), np.float32)
    for row in range(rows):
        for col in range(cols):
            xx, xy, yy = sums[row, col, 0], sums[row, col, 1], sums[row, col, 2]
            bx, by, misfit = sums[row, col, 3], sums[row, col, 4], sums[row, col, 5]
            weaker = max(xx + yy - np.sqrt((xx - yy) ** 2 + (xy + xy) ** 2), 0) / 2
            texture[row, col], trust[row, col] = weaker, (weaker / (weaker + misfit + NOISE)) ** 2
            xx, yy = xx + np.float32(DAMPING), yy + np.float32(DAMPING)
            scale = one / (xx * yy - xy * xy)
            shift[row, col, 0] = min(max((yy * bx - xy * by) * scale, -one), one)
            shift[row, col, 1] = min(max((xx * by - xy * bx) * scale, -one), one)
    return shift, texture, trust


@njit(cache=True, nogil=True, fastmath=True)
def _normal_equations(image: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Each cell's means of the products of the gradients and the difference."""
    height, width = image.shape
    sums = np.zeros((height // CELL, width // CELL, 6), np.float32)
    columns = np.zeros((6, width), np.float32)
    xx, xy, yy, bx, by, misfit = (
        columns[0, 1:],
        columns[1, 1:],
        columns[2, 1:],
        columns[3, 1:],
        columns[4, 1:],
        columns[5, 1:],
    )
    for row in range(len(sums)):
        columns[:] = 0
        for y in range(max(CELL * row, 1), min(CELL * (row + 1), height - 1)):
            left, own, right = image[y], image[y, 1:], image[y, 2:]
            above, below, seen = image[y - 1, 1:], image[y + 1, 1:], other[y, 1:]
            for x in range(width - 2):
                dx = np.float32(0.5) * (np.float32(right[x]) - np.float32(left[x]))
                dy = np.float32(0.5) * (np.float32(below[x]) - np.float32(above[x]))
                difference = np.float32(own[x]) - np.float32(seen[x])
                xx[x] += dx * dx
                xy[x] += dx * dy
                yy[x] += dy * dy
                bx[x] += dx * difference
                by[x] += dy * difference
                misfit[x] += difference * difference
        for term in range(6):
            for x in range(sums.shape[1] * CELL):
                sums[row, x // CELL, term] += columns[term, x]
    return sums / np.float32(CELL * CELL)


def length(vectors: np.ndarray) -> np.ndarray:
    return cv2.magnitude(*cv2.split(vectors))
