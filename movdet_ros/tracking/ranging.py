"""What one frame's depth says about a box: its distance, and with the flow its velocity."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from movdet_ros.core.boxes import Box
from movdet_ros.core.matrices import inverted
from movdet_ros.core.quantiles import median, quantile
from movdet_ros.motion.ego_motion import EgoMotion
from movdet_ros.motion.working_image import CELL

FEWEST_DEPTHS = 6
DEPTH_ERROR = 0.01  # Of the distance.
FLOW_ERROR = 0.3  # Working pixels.
CORE = 0.6  # Of the box's sides.


class Range(NamedTuple):
    distance: float
    deviation: float


def _is_near(depths: np.ndarray, distance: float) -> np.ndarray:
    return abs(depths - distance) < 0.2 + 0.15 * distance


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
    row, col = (index.ravel() for index in np.mgrid[area])
    places = np.column_stack([col, row]) * CELL + 0.5
    before = places + step.flow.vectors[row, col]
    at = np.rint(before / 2 - 0.25).astype(int).clip(0, (2 * cols - 1, 2 * rows - 1))
    inverses = now.inverse_depth[2 * row, 2 * col], step.earlier.inverse_depth[at[:, 1], at[:, 0]]
    depths = [1 / np.maximum(each, 1e-6) for each in inverses]
    own = _is_near(depths[0], distance) & (abs(depths[1] - distance) < 0.5 + 0.25 * distance)
    if own.sum() < 3:
        return None
    to_rays = inverted(now.camera).T
    present, earlier = (
        np.column_stack([pixels[own], np.ones(own.sum())]) @ to_rays * depth[own, None]
        for pixels, depth in zip((places, before), depths, strict=True)
    )
    return present, earlier
