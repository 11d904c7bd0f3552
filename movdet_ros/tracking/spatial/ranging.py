"""What one frame's depth says about a box: its distance, and with the flow its velocity."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from movdet_ros.core.boxes import Box
from movdet_ros.motion.ego_motion import EgoMotion
from movdet_ros.motion.flow import sampled
from movdet_ros.motion.working_image import CELL
from movdet_ros.numerics.matrices import inverted
from movdet_ros.numerics.quantiles import median, medians, quantile

FEWEST_DEPTHS = 6
DEPTH_ERROR = 0.01  # The least standard deviation of a distance, as a share of it.
RANGE_STEP_ERROR = 0.005  # The same for its change between two key frames.
FLOW_ERROR = 0.3  # The least standard deviation of the flow, in working pixels.
# A median's error, as a share of its values' scatter. It is large, as neighbouring cells err alike.
SCATTER_SHARE = 0.6
SLOPE = 0.02  # Depths within half a pixel that differ by a larger share lie across an edge.
CORE = 0.6  # Only the middle of a box is measured: this share of its sides.


class Range(NamedTuple):
    distance: float
    deviation: float


def _is_near(depths: np.ndarray, distance: float) -> np.ndarray:
    return abs(depths - distance) < 0.2 + 0.15 * distance


def median_and_error(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the vectors of one target's cells, for each axis."""
    middle = medians(vectors)
    return middle, SCATTER_SHARE * medians(abs(vectors - middle))


def measure_range(
    depth: np.ndarray, box: Box, size: tuple[int, int], expected: float | None, *, is_clear: bool
) -> Range | None:
    """Of the target's own surface. Unless the target `is_clear`, only near the `expected` depth."""
    core = box.grown(CORE).rescaled(depth.shape[1] / size[0], depth.shape[0] / size[1])
    step = max(round(core.side / 24), 1)
    samples = depth[core.pixels()][::step, ::step]
    samples = samples[samples > 0]
    if len(samples) < FEWEST_DEPTHS:
        return None
    own = samples[:0] if expected is None else samples[_is_near(samples, expected)]
    if len(own) < 0.15 * len(samples) and (is_clear or expected is None):
        # A thin target leaves much of its box to the background, so lean to the nearer depths.
        own = samples[_is_near(samples, quantile(samples, 1 / 3))]
    if len(own) < FEWEST_DEPTHS:
        return None
    distance = median(own)
    return Range(
        distance, float(np.hypot(1.48 * median(abs(own - distance)), DEPTH_ERROR * distance))
    )


def measure_shift(
    motion: EgoMotion, box: Box, distance: float
) -> tuple[np.ndarray, np.ndarray] | None:
    """Points of the target now and in the last key frame, each in its own optical frame."""
    now, step = motion.now, motion.step
    if (
        not step
        or now.inverse_depth is None
        or step.earlier.inverse_depth is None
        or now.camera is None
    ):
        return None
    rows, cols = step.flow.trust.shape
    size = now.observation.frame.size
    area = box.grown(CORE).clipped(*size).rescaled(cols / size[0], rows / size[1]).pixels()
    row, col = np.mgrid[area]
    places = np.dstack([col, row]) * CELL + 0.5
    before = places + step.flow.vectors[row, col]
    if not before.size:
        return None
    at = (before / 2 - 0.25).astype(np.float32)
    nearest, between = (
        sampled(step.earlier.inverse_depth, at, how)
        for how in (cv2.INTER_NEAREST, cv2.INTER_LINEAR)
    )
    # On a slope the nearest pixel would feign an approach, and across an edge a blend is nowhere.
    was = np.where(abs(between - nearest) < SLOPE * nearest, between, nearest)
    inverses = now.inverse_depth[2 * row, 2 * col], was
    depths = [1 / np.maximum(each, 1e-6) for each in inverses]
    own = _is_near(depths[0], distance) & (abs(depths[1] - distance) < 0.5 + 0.25 * distance)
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
