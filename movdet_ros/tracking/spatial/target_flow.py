"""What the flow says about a target: how far it has gone, and how much it has grown."""

from __future__ import annotations

import math

import cv2
import numpy as np

from movdet_ros.core.boxes import Box
from movdet_ros.motion.ego_motion import EgoMotion
from movdet_ros.motion.flow import sampled
from movdet_ros.motion.working_image import CELL
from movdet_ros.numerics.matrices import inverted
from movdet_ros.numerics.quantiles import median, medians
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


def _cells(motion: EgoMotion, box: Box) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows, columns and working pixels of the cells in a box's middle."""
    size, (cols, rows) = motion.now.observation.frame.size, np.divide(motion.now.size, CELL)
    area = box.grown(CORE).clipped(*size).rescaled(cols / size[0], rows / size[1]).pixels()
    row, col = np.mgrid[area]
    return row, col, np.dstack([col, row]) * CELL + 0.5


def measure_growth(motion: EgoMotion, box: Box) -> tuple[float, float] | None:
    """How many times larger the target has become since the last key frame, and the error."""
    assert motion.step
    row, col, places = _cells(motion, box.shifted(0, -TORSO * box.h))
    if row.size < 9:
        return None
    lens, flow = motion.now.lens, motion.step.flow
    now, before = (
        lens.undistorted(each.reshape(-1, 2)) for each in (places, places + flow.vectors[row, col])
    )
    trust = flow.trust[row, col].ravel() + 0.01
    shift = before - now
    misfit = shift - medians(shift)
    for _ in range(3):
        squares = (misfit * misfit).sum(axis=1)
        weights = (trust / (1 + squares / (median(squares) + 0.01)) ** 2)[:, None]
        weights /= weights.sum()
        arms, own = (each - (weights * each).sum(axis=0) for each in (now, shift))
        spread = (weights * arms * arms).sum() + 1e-6
        slope = (weights * arms * own).sum() / spread
        misfit = own - slope * arms
    error = math.sqrt((median(squares) + (FLOW_ERROR / 2) ** 2) / spread)
    return 1 / (1 + min(max(slope, -0.5), 0.5)), error


def measure_shift(
    motion: EgoMotion, box: Box, distance: float, earlier_distance: float | None = None
) -> tuple[np.ndarray, np.ndarray] | None:
    """Points of the target now and in the last key frame, each in its own optical frame.

    With an `earlier_distance` the target is taken to be flat, and no depth is needed.
    """
    now, step = motion.now, motion.step
    if not step or now.camera is None:
        return None
    row, col, places = _cells(motion, box)
    before = places + step.flow.vectors[row, col]
    if not before.size:
        return None
    if earlier_distance is not None:
        depths = [np.full(row.shape, each) for each in (distance, earlier_distance)]
        own = np.ones(row.shape, bool)
    elif now.inverse_depth is None or step.earlier.inverse_depth is None:
        return None
    else:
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
        sampled(inverse_depth, at, how) for how in (cv2.INTER_NEAREST, cv2.INTER_LINEAR)
    )
    # On a slope the nearest pixel would feign an approach, and across an edge a blend is nowhere.
    return np.where(abs(between - nearest) < SLOPE * nearest, between, nearest)
