"""A constant-velocity Kalman filter for a box: its centre, and the logarithms of its sides.

The four axes are independent. Noise on the centre is in box sizes, so that it suits any target.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from movdet_ros.core.boxes import EDGE, Box
from movdet_ros.motion.plane import carried_box

# Each pair holds standard deviations: of the centre in box sizes, and of the sides' logarithms.
FIRST_SPEED = 2.0, 0.3  # A new track's rates, per second.
BRISK = 1.5  # Box sizes a second. What is faster can also brake and turn harder.
# Parallax is unknown, so this share of the shift that the camera gives a box may be wrong.
CAMERA_ERROR = 0.15
UNKNOWN_CAMERA = 1.0  # Box sizes a second by which an unmeasured camera may shift a box.
# Of a measured velocity: in box sizes a second, and as a share of itself.
VELOCITY_ERROR = 1.0, 0.2
GROWTH_SECONDS = 1.5  # Without measurements, a box's growth fades in this time.
# Errors follow Student's t: a box on a part or on a crowd is rare, but not impossible.
DEGREES = 4.0
_STILL = np.eye(3)


class ProcessNoise(NamedTuple):
    acceleration: tuple[float, float]  # The change of the rates in one second.
    wander: tuple[float, float]  # That of the values, beside what the rates give.


# An agile estimate keeps up with a mover that turns. A steady one says better where a hidden
# mover will be.
AGILE, STEADY = ProcessNoise((1.5, 0.5), (0.4, 0.3)), ProcessNoise((0.4, 0.15), (0.1, 0.2))


# The columns of an estimate's `axes`.
VALUE, RATE, VARIANCE, COVARIANCE, RATE_VARIANCE = range(5)


def coordinates(box: Box) -> tuple[float, float, float, float]:
    return *box.centre, math.log(box.w), math.log(box.h)


def deviations(box: Box, error: float) -> tuple[float, float, float, float]:
    """Of a measurement whose `error` is a share of the box's sides."""
    side = box.side
    return error * math.sqrt(box.w * side), error * math.sqrt(box.h * side), 2 * error, 1.5 * error


class Estimate:
    """`axes` has a row each for x, y and the logarithms of width and height. It never changes."""

    __slots__ = "axes", "box"

    def __init__(self, axes: np.ndarray) -> None:
        self.axes, self.box = axes, Box(*_box_of(axes))

    @classmethod
    def at(cls, box: Box, error: float, velocity: tuple[float, float] | None = None) -> Estimate:
        axes, units = np.zeros((4, 5)), np.array([box.side, box.side, 1, 1])
        axes[:, VALUE], axes[:, VARIANCE] = coordinates(box), (error * units) ** 2
        axes[:, RATE_VARIANCE] = (np.repeat(FIRST_SPEED, 2) * units) ** 2
        # The prior widens to a measured velocity, or a fast mover's would be taken for an outlier.
        axes[:2, RATE_VARIANCE] += np.square(velocity or (0, 0))
        return cls(axes).with_velocity(velocity)

    @property
    def velocity(self) -> tuple[float, float]:
        """Pixels a second, without the camera's own motion."""
        return self.axes.item(0, RATE), self.axes.item(1, RATE)

    def predicted(
        self, seconds: float, camera: np.ndarray | None, noise: ProcessNoise = STEADY
    ) -> Estimate:
        """`camera` is the homography from the last frame, or None if it could not be measured."""
        is_known = camera is not None
        return Estimate(
            _predicted(self.axes, seconds, _STILL if camera is None else camera, is_known, *noise)
        )

    def updated(self, box: Box, error: float) -> Estimate:
        return Estimate(_updated(self.axes, coordinates(box), deviations(self.box, error), VALUE))

    def with_velocity(self, velocity: tuple[float, float] | None) -> Estimate:
        if velocity is None:
            return self
        deviation = VELOCITY_ERROR[0] * self.box.side + VELOCITY_ERROR[1] * math.hypot(*velocity)
        rates = float(velocity[0]), float(velocity[1])
        return Estimate(_updated(self.axes, rates, (deviation, deviation), RATE))

    def completed(self, box: Box, size: tuple[int, int]) -> tuple[Estimate, Box]:
        """Of a box that the frame's edge cuts, only the inner side tells where the target is.

        Returns the estimate, grown to hold what is now in view, and the box at that size.
        """
        axes, whole, expected = self.axes.copy(), list(box), self.box
        for axis, limit in enumerate(size):
            start, seen, own = box[axis], box[axis + 2], expected[axis + 2]
            outward = int(start + seen > limit * (1 - EDGE)) - int(start < limit * EDGE)
            if outward:
                full = whole[axis + 2] = max(seen, own)
                whole[axis] = start - (full - seen) * (outward < 0)
                axes[axis, VALUE] += outward * (full - own) / 2
                axes[axis + 2, :2] = math.log(full), 0
        return Estimate(axes), Box(*whole)

    def mahalanobis_squared(self, box: Box, error: float) -> float:
        """The squared Mahalanobis distance of the box's centre."""
        variances = self.axes[:2, VARIANCE] + np.square(deviations(self.box, error)[:2])
        return float(((box.centre - self.axes[:2, VALUE]) ** 2 / variances).sum())


@njit(cache=True)
def _box_of(axes: np.ndarray) -> tuple[float, float, float, float]:
    width = math.exp(min(max(axes[2, VALUE], 0), 11))
    height = math.exp(min(max(axes[3, VALUE], 0), 11))
    return axes[0, VALUE] - width / 2, axes[1, VALUE] - height / 2, width, height


@njit(cache=True)
def _predicted(
    axes: np.ndarray,
    seconds: float,
    camera: np.ndarray,
    is_known: bool,
    acceleration: tuple[float, float],
    wander: tuple[float, float],
) -> np.ndarray:
    box, ahead = _box_of(axes), np.empty_like(axes)
    side, (x, y, width, height) = math.sqrt(box[2] * box[3]), carried_box(box, camera)
    agility = math.hypot(1, min(math.hypot(axes[0, RATE], axes[1, RATE]) / (BRISK * side), 4))
    for index, value in enumerate(
        (x + width / 2, y + height / 2, math.log(width), math.log(height))
    ):
        last, rate, variance, covariance, rate_variance = axes[index]
        kind = index // 2
        unit = 1.0 if kind else side
        slip = (
            CAMERA_ERROR * (value - last)
            if is_known
            else UNKNOWN_CAMERA * seconds * side * (not kind)
        )
        rate *= math.exp(-seconds / GROWTH_SECONDS) if kind else 1
        power, spread = (
            (acceleration[kind] * agility * unit) ** 2 * seconds,
            rate_variance * seconds,
        )
        variance += seconds * (2 * covariance + spread + power * seconds / 3)
        variance += slip**2 + (wander[kind] * unit) ** 2 * seconds
        covariance += spread + power * seconds / 2
        ahead[index] = value + rate * seconds, rate, variance, covariance, rate_variance + power
    return ahead


@njit(cache=True)
def _updated(
    axes: np.ndarray, measured: tuple[float, ...], noise: tuple[float, ...], own: int
) -> np.ndarray:
    """The first axes take a measurement of their column `own`, which is `VALUE` or `RATE`."""
    axes, spreads = axes.copy(), (VARIANCE, RATE_VARIANCE)
    for index in range(len(measured)):
        axis = axes[index]
        error, variance, covariance = (
            measured[index] - axis[own],
            axis[spreads[own]],
            axis[COVARIANCE],
        )
        distance = error**2 / (variance + noise[index] ** 2)
        total = variance + noise[index] ** 2 * max((DEGREES + distance) / (DEGREES + 1), 1)
        gain, other_gain = variance / total, covariance / total
        axis[own] += gain * error
        axis[1 - own] += other_gain * error
        axis[spreads[own]], axis[COVARIANCE] = variance * (1 - gain), covariance * (1 - gain)
        axis[spreads[1 - own]] -= other_gain * covariance
    return axes
