"""A constant-velocity Kalman filter for a box: its centre, and the logarithms of its sides.

The four axes are independent. Noise on the centre is in box sizes, so that it suits any target.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from movdet_ros.core.boxes import Box
from movdet_ros.motion.plane import carried

# Each pair holds standard deviations: of the centre in box sizes, and of the sides' logarithms.
FIRST_SPEED = 2.0, 0.3  # A new track's rates, per second.
BRISK = 1.5  # Box sizes a second. What is faster can also brake and turn harder.
# Parallax is unknown, so this share of the shift that the camera gives a box may be wrong.
CAMERA_ERROR = 0.15
UNKNOWN_CAMERA = 1.0  # Box sizes a second by which an unmeasured camera may shift a box.
EDGE = 0.01  # A box that ends within this share of the frame from its edge is cut by it.
# Of a measured velocity: in box sizes a second, and as a share of itself.
VELOCITY_ERROR = 1.0, 0.2
GROWTH_SECONDS = 1.5  # Without measurements, a box's growth fades in this time.
# Errors follow Student's t: a box on a part or on a crowd is rare, but not impossible.
DEGREES = 4.0


class ProcessNoise(NamedTuple):
    acceleration: tuple[float, float]  # The change of the rates in one second.
    wander: tuple[float, float]  # That of the values, beside what the rates give.


# An agile estimate keeps up with a mover that turns. A steady one says better where a hidden
# mover will be.
AGILE, STEADY = ProcessNoise((1.5, 0.5), (0.4, 0.3)), ProcessNoise((0.4, 0.15), (0.1, 0.2))


class Axis(NamedTuple):
    value: float
    rate: float
    variance: float
    covariance: float
    rate_variance: float

    def predicted(self, seconds: float, acceleration: float, extra_variance: float) -> Axis:
        power, spread = acceleration**2 * seconds, self.rate_variance * seconds
        return Axis(
            self.value + self.rate * seconds,
            self.rate,
            self.variance
            + seconds * (2 * self.covariance + spread + power * seconds / 3)
            + extra_variance,
            self.covariance + spread + power * seconds / 2,
            self.rate_variance + power,
        )

    def updated(self, measured: float, deviation: float) -> Axis:
        error = measured - self.value
        distance = error**2 / (self.variance + deviation**2)
        total = self.variance + deviation**2 * max((DEGREES + distance) / (DEGREES + 1), 1)
        gain, rate_gain = self.variance / total, self.covariance / total
        return Axis(
            self.value + gain * error,
            self.rate + rate_gain * error,
            self.variance * (1 - gain),
            self.covariance * (1 - gain),
            self.rate_variance - rate_gain * self.covariance,
        )

    def swapped(self) -> Axis:
        """With value and rate exchanged, so that `updated` takes a measured rate."""
        return Axis(self.rate, self.value, self.rate_variance, self.covariance, self.variance)


def coordinates(box: Box) -> tuple[float, float, float, float]:
    return *box.centre, math.log(box.w), math.log(box.h)


def deviations(box: Box, error: float) -> tuple[float, float, float, float]:
    """Of a measurement whose `error` is a share of the box's sides."""
    side = box.side
    return error * math.sqrt(box.w * side), error * math.sqrt(box.h * side), 2 * error, 1.5 * error


class Estimate(NamedTuple):
    x: Axis
    y: Axis
    log_width: Axis
    log_height: Axis

    @classmethod
    def at(cls, box: Box, error: float) -> Estimate:
        units = box.side, box.side, 1, 1
        return cls(
            *(
                Axis(value, 0.0, (error * unit) ** 2, 0.0, (FIRST_SPEED[index // 2] * unit) ** 2)
                for index, (value, unit) in enumerate(zip(coordinates(box), units, strict=True))
            )
        )

    @property
    def box(self) -> Box:
        width = math.exp(min(max(self.log_width.value, 0), 11))
        height = math.exp(min(max(self.log_height.value, 0), 11))
        return Box(self.x.value - width / 2, self.y.value - height / 2, width, height)

    @property
    def velocity(self) -> tuple[float, float]:
        """Pixels a second, without the camera's own motion."""
        return self.x.rate, self.y.rate

    def predicted(
        self, seconds: float, camera: np.ndarray | None, noise: ProcessNoise = STEADY
    ) -> Estimate:
        """`camera` is the homography from the last frame, or None if it could not be measured."""
        box, axes = self.box, []
        side, fading = box.side, math.exp(-seconds / GROWTH_SECONDS)
        agility = math.hypot(1, min(math.hypot(*self.velocity) / (BRISK * side), 4))
        for index, value in enumerate(coordinates(box if camera is None else carried(box, camera))):
            axis, kind = self[index], index // 2
            unit = 1 if kind else side
            slip = (
                UNKNOWN_CAMERA * seconds * side * (not kind)
                if camera is None
                else CAMERA_ERROR * (value - axis.value)
            )
            axis = Axis(value, axis.rate * fading if kind else axis.rate, *axis[2:])
            axes.append(
                axis.predicted(
                    seconds,
                    noise.acceleration[kind] * agility * unit,
                    slip**2 + (noise.wander[kind] * unit) ** 2 * seconds,
                )
            )
        return Estimate(*axes)

    def updated(self, box: Box, error: float, *, resize: bool = True) -> Estimate:
        parts = zip(self, coordinates(box), deviations(self.box, error), strict=True)
        axes = [axis.updated(value, deviation) for axis, value, deviation in parts]
        return Estimate(*axes) if resize else self._replace(x=axes[0], y=axes[1])

    def with_velocity(self, velocity: tuple[float, float] | None) -> Estimate:
        if velocity is None:
            return self
        deviation = VELOCITY_ERROR[0] * self.box.side + VELOCITY_ERROR[1] * math.hypot(*velocity)
        pairs = zip(self, velocity, strict=False)
        x, y = (axis.swapped().updated(rate, deviation).swapped() for axis, rate in pairs)
        return self._replace(x=x, y=y)

    def completed(self, box: Box, size: tuple[int, int]) -> tuple[Estimate, Box]:
        """Of a box that the frame's edge cuts, only the inner side tells where the target is.

        Returns the estimate, grown to hold what is now in view, and the box at that size.
        """
        axes, whole, expected = list(self), list(box), self.box
        for axis, limit in enumerate(size):
            start, seen, own = box[axis], box[axis + 2], expected[axis + 2]
            outward = int(start + seen > limit * (1 - EDGE)) - int(start < limit * EDGE)
            if outward:
                full = whole[axis + 2] = max(seen, own)
                whole[axis] = start - (full - seen) * (outward < 0)
                axes[axis] = axes[axis]._replace(
                    value=axes[axis].value + outward * (full - own) / 2
                )
                axes[axis + 2] = axes[axis + 2]._replace(value=math.log(full), rate=0.0)
        return Estimate(*axes), Box(*whole)

    def mahalanobis_squared(self, box: Box, error: float) -> float:
        """The squared Mahalanobis distance of the box's centre."""
        parts = zip(self[:2], box.centre, deviations(self.box, error), strict=False)
        return sum(
            (value - axis.value) ** 2 / (axis.variance + noise**2) for axis, value, noise in parts
        )
