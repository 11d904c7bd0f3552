"""What one frame's depth says about a box, and what any range sensor must say."""

from __future__ import annotations

import math
from enum import Enum
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from movdet_ros.core.boxes import Box
from movdet_ros.core.points import FARTHEST
from movdet_ros.numerics.quantiles import median, quantile

FEWEST_DEPTHS = 6
DEPTH_ERROR = 0.01  # The least standard deviation of a distance, as a share of it.
CORE = 0.6  # Only the middle of a box is measured: this share of its sides.
FLANK = 0.3  # The background is taken from strips beside a box, of this share of its width.
# If a box has this share more holes than the strips beside it, its target gives no depth.
MOST_HOLES = 0.25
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


def is_near(depths: np.ndarray, distance: float) -> np.ndarray:
    return abs(depths - distance) < 0.2 + 0.15 * distance


def is_at(depths: np.ndarray, distance: float | np.ndarray) -> np.ndarray:
    """Whether they lie on one surface with that distance."""
    return np.asarray(abs(depths - distance) < 0.1 + 0.05 * distance)


def lie_at(flanks: list[np.ndarray], distance: float) -> int:
    """How many of the flanks have most of their depths at this distance."""
    return sum(2 * np.count_nonzero(is_at(each, distance)) > len(each) for each in flanks)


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
        own = samples[:0] if expected is None else samples[is_near(samples, expected)]
        if len(own) < 0.15 * len(samples) and (is_clear or expected is None):
            # A thin target leaves much of its box to the background, so lean to the nearer depths.
            distance = quantile(samples, 1 / 3)
            own = samples[is_near(samples, distance)]
            if lie_at(beside, distance):
                nearer = samples[samples < own.min()]
                nearer = nearer[is_near(nearer, median(nearer))]
                is_enough = len(nearer) >= max(THINNEST * len(samples), FEWEST_DEPTHS)
                usual = 1 - sum(map(len, beside)) / sum(flank.size for flank in flanks)
                if is_enough and not lie_at(beside, median(nearer)):
                    own = nearer
                elif missing > usual + MOST_HOLES or distance > (expected or np.inf):
                    return gap  # It is the background, seen past a target that gives no depth.
            elif distance == own.min() == _distances(self._sample).max(initial=0) and any(
                map(len, beside)
            ):
                # A single value beyond all others is a driver's code for "no reading".
                return Gap.UNKNOWN
        if len(own) < FEWEST_DEPTHS:
            return gap
        found = range_of(own, readings.size, stands_out=True)
        return found._replace(stands_out=lie_at(beside, found.distance) < max(len(beside), 1))

    def _under(self, box: Box) -> np.ndarray:
        area = box.rescaled(*self._scale)
        step = max(round(area.side / 24), 1)
        return self._depth[area.pixels()][::step, ::step]
