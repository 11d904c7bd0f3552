"""What one frame's depth says about a box: its distance, and with the flow its velocity."""

from __future__ import annotations

import math
from enum import Enum
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from movdet_ros.core.boxes import Box
from movdet_ros.core.points import FARTHEST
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
FLANK = 0.3  # The background is taken from strips beside a box, of this share of its width.
MOST_HOLES = 0.25  # A box with this share of holes more than its flanks has a target in them.
THINNEST = 0.05  # The least share of a box's depths that can be its target.
BLOCKED = 0.15  # Metres. What is nearer covers the sensor.
LEAST_COVERAGE = 0.25  # The share of the view in which a sensor must have readings.
COLUMNS, ROWS = 40, 30


class Range(NamedTuple):
    """`share` is of the box's readings. It `stands_out` if its flanks lie elsewhere."""

    distance: float
    deviation: float
    share: float = 1.0
    stands_out: bool = True


class Gap(Enum):
    """Why a box has no range."""

    TOO_NEAR = "the sensor says that it is too near"
    BEYOND = "the sensor says that nothing is in range"
    UNKNOWN = "the sensor gives nothing"
    OTHER = "the sensor shows something else, before or behind it"


class Ranger(Protocol):
    """One frame's depth or points, measured `age` seconds before it. Boxes are in its pixels."""

    age: float
    is_sparse: bool

    def measure(self, box: Box, expected: float | None, *, is_clear: bool) -> Range | Gap:
        """Of the target's own surface. Unless the target `is_clear`, only near `expected`."""

    def coverage(self) -> float:
        """The share of the view of which the sensor says anything."""

    def nearness(self) -> np.ndarray:
        """Inverse depth in `COLUMNS` columns, and 0 where it is unknown."""

    def readings(self) -> np.ndarray:
        """Some of its depths, in rows along which the sensor has swept."""


def _is_near(depths: np.ndarray, distance: float) -> np.ndarray:
    return abs(depths - distance) < 0.2 + 0.15 * distance


def median_and_error(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the vectors of one target's cells, for each axis."""
    middle = medians(vectors)
    return middle, SCATTER_SHARE * medians(abs(vectors - middle))


def is_at(depths: np.ndarray, distance: float | np.ndarray) -> np.ndarray:
    """Whether they lie on one surface with that distance."""
    return np.asarray(abs(depths - distance) < 0.1 + 0.05 * distance)


def range_of(own: np.ndarray, count: int, *, stands_out: bool) -> Range:
    """From a target's own depths, among `count` readings of its box."""
    distance = median(own)
    deviation = math.hypot(1.48 * median(abs(own - distance)), DEPTH_ERROR * distance)
    return Range(distance, deviation, len(own) / count, stands_out)


def _distances(readings: np.ndarray) -> np.ndarray:
    return readings[(readings > 0) & (readings < np.inf)]


class DepthRanger:
    age, is_sparse = 0.0, False

    def __init__(self, depth: np.ndarray, size: tuple[int, int]) -> None:
        self._depth, self._scale = depth, (depth.shape[1] / size[0], depth.shape[0] / size[1])
        step = max(min(depth.shape) // 60, 1)
        self._sample = np.ascontiguousarray(depth[::step, ::step])

    def coverage(self) -> float:
        return np.count_nonzero(self._sample > BLOCKED) / self._sample.size

    def nearness(self) -> np.ndarray:
        depth = cv2.resize(self._sample, (COLUMNS, ROWS), interpolation=cv2.INTER_NEAREST)
        return np.asarray((depth > 0) / depth.clip(BLOCKED, FARTHEST), np.float32)

    def readings(self) -> np.ndarray:
        return self._sample

    def measure(self, box: Box, expected: float | None, *, is_clear: bool) -> Range | Gap:
        core = box.grown(CORE)
        readings = self._under(core)
        samples = _distances(readings)
        if np.count_nonzero(readings == -np.inf) > MOST_HOLES * readings.size:
            return Gap.TOO_NEAR
        missing = 1 - len(samples) / max(readings.size, 1)
        gap = Gap.OTHER
        if missing > 0.5:
            is_beyond = np.count_nonzero(readings == np.inf) > readings.size / 2
            gap = Gap.BEYOND if is_beyond else Gap.UNKNOWN
        if len(samples) < FEWEST_DEPTHS:
            return gap
        flanks = [
            self._under(Box(box.x + start * box.w, core.y, FLANK * box.w, core.h))
            for start in (-FLANK - 0.1, 1.1)
        ]
        flanks = [flank for flank in flanks if flank.size]
        beside = [_distances(flank) for flank in flanks]

        def flanks_at(distance: float) -> int:
            return sum(2 * np.count_nonzero(is_at(each, distance)) > len(each) for each in beside)

        own = samples[:0] if expected is None else samples[_is_near(samples, expected)]
        if len(own) < 0.15 * len(samples) and (is_clear or expected is None):
            # A thin target leaves much of its box to the background, so lean to the nearer depths.
            distance = quantile(samples, 1 / 3)
            own = samples[_is_near(samples, distance)]
            if flanks_at(distance):
                nearer = samples[samples < own.min()]
                nearer = nearer[_is_near(nearer, median(nearer))]
                is_enough = len(nearer) >= max(THINNEST * len(samples), FEWEST_DEPTHS)
                usual = 1 - sum(map(len, beside)) / sum(flank.size for flank in flanks)
                if is_enough and not flanks_at(median(nearer)):
                    own = nearer
                elif missing > usual + MOST_HOLES or distance > (expected or np.inf):
                    return gap  # It is the background, seen past a target that gives no depth.
            elif distance == own.min() == _distances(self._sample).max(initial=0) and any(
                map(len, beside)
            ):
                return Gap.UNKNOWN  # One value, behind all else, is a driver's mark.
        if len(own) < FEWEST_DEPTHS:
            return gap
        found = range_of(own, readings.size, stands_out=True)
        return found._replace(stands_out=flanks_at(found.distance) < max(len(beside), 1))

    def _under(self, box: Box) -> np.ndarray:
        area = box.rescaled(*self._scale)
        step = max(round(area.side / 24), 1)
        return self._depth[area.pixels()][::step, ::step]


def measure_shift(
    motion: EgoMotion, box: Box, distance: float, earlier_distance: float | None = None
) -> tuple[np.ndarray, np.ndarray] | None:
    """Points of the target now and in the last key frame, each in its own optical frame.

    With an `earlier_distance` the target is taken to be flat, and no depth is needed.
    """
    now, step = motion.now, motion.step
    if not step or now.camera is None:
        return None
    rows, cols = step.flow.trust.shape
    size = now.observation.frame.size
    area = box.grown(CORE).clipped(*size).rescaled(cols / size[0], rows / size[1]).pixels()
    row, col = np.mgrid[area]
    places = np.dstack([col, row]) * CELL + 0.5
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


def _sampled(inverse_depth: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    at = (pixels / 2 - 0.25).astype(np.float32)
    nearest, between = (
        sampled(inverse_depth, at, how) for how in (cv2.INTER_NEAREST, cv2.INTER_LINEAR)
    )
    # On a slope the nearest pixel would feign an approach, and across an edge a blend is nowhere.
    return np.where(abs(between - nearest) < SLOPE * nearest, between, nearest)
