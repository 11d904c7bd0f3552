"""What the flow says about a target: how far it has gone, and how much it has grown."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

from movdet_ros.core.boxes import Box
from movdet_ros.motion.ego_motion import EgoMotion
from movdet_ros.motion.warping import remapped
from movdet_ros.motion.working_image import CELL, grid
from movdet_ros.numerics.matrices import inverted
from movdet_ros.numerics.quantiles import medians
from movdet_ros.tracking.spatial.ranging import CORE, is_near

RANGE_STEP_ERROR = 0.005  # The error of a step in depth, as a share of the distance.
FLOW_ERROR = 0.3  # The least standard deviation of the flow, in working pixels.
# A median's error, as a share of its values' scatter. It is large, as neighbouring cells err alike.
SCATTER_SHARE = 0.6
SLOPE = 0.02  # Depths within half a pixel that differ by a larger share lie across an edge.
TORSO = 0.1  # Legs swing, so growth is measured this share of a box's height further up.


def median_and_error(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the vectors of one target's cells, for each axis."""
    middle = medians(vectors)
    return middle, SCATTER_SHARE * medians(abs(vectors - middle))


def _cells(motion: EgoMotion, box: Box) -> tuple[slice, slice]:
    """Those in a box's middle."""
    size, (width, height) = motion.now.observation.frame.size, motion.now.size
    scale = width / CELL / size[0], height / CELL / size[1]
    return box.grown(CORE).clipped(*size).rescaled(*scale).pixels()


class Growth(NamedTuple):
    """A target taken to be flat. It has become `factor` times larger since the last key frame.

    `rays` are those of one of its points now and then. `scatter` is their error across the view.
    """

    factor: float
    error: float
    rays: np.ndarray
    scatter: float


def measure_growth(motion: EgoMotion, box: Box) -> Growth | None:
    now, step = motion.now, motion.step
    assert step and now.camera is not None
    area = _cells(motion, box.shifted(0, -TORSO * box.h))
    places, trust = grid(now.size, CELL)[area], step.flow.trust[area].astype(float).ravel()
    if trust.size < 9:
        return None
    present, earlier = (
        now.lens.undistorted(each.astype(float).reshape(-1, 2))
        for each in (places, places + step.flow.vectors[area])
    )
    slope, spread, misfit, x, y, dx, dy = fit_growth(present, earlier - present, trust)
    (fx, _, cx), (_, fy, cy), _ = now.camera.tolist()
    rays = [[(x - cx) / fx, (y - cy) / fy, 1], [(x + dx - cx) / fx, (y + dy - cy) / fy, 1]]
    error = math.sqrt((misfit + (FLOW_ERROR / 2) ** 2) / spread)
    scatter = math.hypot(SCATTER_SHARE * math.sqrt(misfit / 2), FLOW_ERROR) / now.focal
    return Growth(1 / (1 + min(max(slope, -0.5), 0.5)), error, np.array(rays), scatter)


@njit(cache=True, nogil=True, error_model="numpy")
def fit_growth(
    places: np.ndarray, shifts: np.ndarray, trust: np.ndarray
) -> tuple[float, float, float, float, float, float, float]:
    """Fits a shift and a scale by reweighted least squares. Returns the scale less 1, the mean
    square of the places' arms and that of the misfits, then the mean place and the mean shift."""
    weights, squares = np.empty(len(trust)), np.zeros(len(trust))
    slope = spread = usual = x = y = dx = dy = 0.0
    for _ in range(6):
        total = x = y = dx = dy = 0.0
        for i in range(len(trust)):
            weights[i] = weight = (trust[i] + 0.01) / (1 + squares[i] / (usual + 0.01)) ** 2
            x, y, total = x + weight * places[i, 0], y + weight * places[i, 1], total + weight
            dx, dy = dx + weight * shifts[i, 0], dy + weight * shifts[i, 1]
        x, y, dx, dy, spread, slope = x / total, y / total, dx / total, dy / total, 1e-6, 0.0
        for i in range(len(trust)):
            u, v, share = places[i, 0] - x, places[i, 1] - y, weights[i] / total
            spread += share * (u * u + v * v)
            slope += share * (u * (shifts[i, 0] - dx) + v * (shifts[i, 1] - dy))
        slope, roots = slope / spread, 0.0
        for i in range(len(trust)):
            u = shifts[i, 0] - dx - slope * (places[i, 0] - x)
            v = shifts[i, 1] - dy - slope * (places[i, 1] - y)
            squares[i] = u * u + v * v
            roots += math.sqrt(math.sqrt(squares[i]))
        # Nearly as robust as a median, and it needs no sorting.
        usual = (roots / len(trust)) ** 4
    return slope, spread, usual, x, y, dx, dy


def measure_shift(
    motion: EgoMotion, box: Box, distance: float
) -> tuple[np.ndarray, np.ndarray] | None:
    """Points of the target now and in the last key frame, each in its own optical frame."""
    now, step = motion.now, motion.step
    if not step or now.camera is None:
        return None
    row, col = np.mgrid[_cells(motion, box)]
    if not row.size or now.inverse_depth is None or step.earlier.inverse_depth is None:
        return None
    places = np.dstack([col, row]) * CELL + 0.5
    before = places + step.flow.vectors[row, col]
    inverses = now.inverse_depth[2 * row, 2 * col], _sampled(step.earlier.inverse_depth, before)
    depths = [1 / np.maximum(each, 1e-6) for each in inverses]
    own = is_near(depths[0], distance) & (abs(depths[1] - distance) < 0.5 + 0.25 * distance)
    if own.sum() < 3:
        return None
    to_rays = inverted(now.camera).T
    present, earlier = (
        np.column_stack([now.lens.undistorted(pixels[own]), np.ones(own.sum())])
        @ to_rays
        * depth[own][:, None]
        for pixels, depth in zip((places, before), depths, strict=True)
    )
    return present, earlier


def _sampled(inverse_depth: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    at = (pixels / 2 - 0.25).astype(np.float32)
    nearest, between = (
        remapped(inverse_depth, at, how) for how in (cv2.INTER_NEAREST, cv2.INTER_LINEAR)
    )
    # Interpolate on slopes, where the nearest pixel gives a false approach, but not across edges.
    return np.where(abs(between - nearest) < SLOPE * nearest, between, nearest)
