"""One mover's position, velocity and size, from its ranges and its flow."""

from __future__ import annotations

import math

import numpy as np

from movdet_ros.core.boxes import Box, cut_edges
from movdet_ros.motion.ego_motion import EgoMotion
from movdet_ros.tracking.spatial.kalman_3d import POSITION, VELOCITY, Kalman3D
from movdet_ros.tracking.spatial.ranging import Range
from movdet_ros.tracking.spatial.target import Bearing, Target
from movdet_ros.tracking.spatial.target_flow import (
    FLOW_ERROR,
    RANGE_STEP_ERROR,
    measure_growth,
    measure_shift,
    median_and_error,
)

# Standard deviations of a mover's centre across the view, as shares of its box's sides.
CENTRE_ERROR = 0.1  # Noise, which the filter averages away.
LASTING_CENTRE_ERROR = 0.2  # Bias, since a part of the mover may be hidden.
CUT_ERROR = 0.25  # Further bias, on an axis where the frame's edge cuts the box.
# How far the centre lies behind the visible surface, as a share of the box's shorter side, and the
# standard deviation of that guess.
BEHIND, BEHIND_ERROR = 0.3, 0.35
LASTING_ERROR = 0.025  # The depth camera's bias, as a share of the distance.
OUTLIER = 30.0  # A position's squared Mahalanobis distance from its prediction.
MOST_OUTLIERS = 3  # After so many in a row, the filter starts over.
JUMP = 0.5, 0.12  # Metres, plus a share of the distance.
SIZE_RATE = 0.25
SPEED_ERROR = 0.05  # Of a velocity from the flow, as a share of it.
Poses = tuple[np.ndarray, np.ndarray]  # The camera's, of a key frame and of the last one.


def spread(ray: np.ndarray, along: float, across: np.ndarray | tuple[float, float]) -> np.ndarray:
    """A covariance in the optical frame, from deviations in depth and in x and y."""
    covariance: np.ndarray = ray[:, None] * (along**2 * ray)
    covariance[0, 0] += across[0] ** 2
    covariance[1, 1] += across[1] ** 2
    return covariance


def size_of(sides: np.ndarray) -> np.ndarray:
    """Length, width and height, from the last two."""
    return np.array([min(sides), *sides])


class MoverFilter:
    """In the odometer's frame, in which `pose` is the camera's."""

    def __init__(self) -> None:
        self.size, self.measured_at, self._outliers = np.zeros(3), -math.inf, 0
        self._kalman: Kalman3D | None = None

    @property
    def kalman(self) -> Kalman3D:
        assert self._kalman
        return self._kalman

    def distance(self, pose: np.ndarray, age: float = 0.0) -> float:
        """Of its visible surface, `age` seconds ago."""
        state = self.kalman.state
        centre = state[POSITION] - age * state[VELOCITY]
        return float((centre - pose[:3, 3]) @ pose[:3, 2] - BEHIND * self.size[0])

    def add_range(
        self,
        found: Range,
        age: float,
        target: Target,
        bearing: Bearing,
        motion: EgoMotion,
        pose: np.ndarray,
    ) -> None:
        seconds, turn, kalman = motion.now.seconds, pose[:3, :3], self._kalman
        distance = found.distance
        if kalman and age:
            distance += age * float(kalman.state[VELOCITY] @ pose[:3, 2])
        sides = bearing.sides * found.distance
        if not kalman:
            self.size = size_of(sides)
        elif target.state.update:
            self.size = self.size + SIZE_RATE * (size_of(sides) - self.size)
        centre = turn @ bearing.ray * (distance + BEHIND * self.size[0]) + pose[:3, 3]
        is_cut = any(cut_edges(target.box, motion.now.observation.frame.size))
        doubt = 1 if target.state.update and not is_cut else 3
        own = spread(bearing.ray, doubt * found.deviation, doubt * CENTRE_ERROR * sides)
        noise = turn @ own @ turn.T
        if kalman:
            # Another surface would give a young filter a wild velocity.
            has_jumped = abs(distance - self.distance(pose)) > JUMP[0] + JUMP[1] * distance
            is_outlier = has_jumped or kalman.update(POSITION, centre, noise) > OUTLIER
            self._outliers = (self._outliers + 1) * is_outlier
        if not kalman or self._outliers >= MOST_OUTLIERS:
            self._kalman, self._outliers = Kalman3D(seconds, centre, noise), 0
        self.measured_at = seconds

    def add_shift(
        self, distance: float, box: Box, ray: np.ndarray, motion: EgoMotion, poses: Poses
    ) -> None:
        """A velocity from the flow and two depth images."""
        if not (motion.step and (points := measure_shift(motion, box, distance))):
            return
        elapsed, turn = motion.now.seconds - motion.step.earlier.seconds, poses[0][:3, :3]
        present, earlier = (
            p @ at[:3, :3].T + at[:3, 3] for p, at in zip(points, poses, strict=True)
        )
        velocity, scatter = median_and_error((present - earlier) @ turn / elapsed)
        scatter += SPEED_ERROR * np.linalg.norm(velocity)
        least = FLOW_ERROR * distance / motion.now.focal / elapsed
        along = spread(ray, RANGE_STEP_ERROR * distance / elapsed, (0, 0))
        noise = np.diag(scatter**2 + least**2) + along
        self.kalman.update(VELOCITY, turn @ velocity, turn @ noise @ turn.T)

    def add_growth(self, box: Box, ray: np.ndarray, motion: EgoMotion, poses: Poses) -> None:
        """A velocity from the flow alone: along the ray, it comes from the target's growth."""
        distance = self.distance(poses[0])
        if not (motion.step and distance > 0 and (growth := measure_growth(motion, box))):
            return
        elapsed, turn = motion.now.seconds - motion.step.earlier.seconds, poses[0][:3, :3]
        present = turn @ growth.rays[0] * distance + poses[0][:3, 3]
        earlier = poses[1][:3, :3] @ growth.rays[1] * (distance * growth.factor) + poses[1][:3, 3]
        velocity, scale = (present - earlier) / elapsed, distance / elapsed
        across = scale * growth.scatter + SPEED_ERROR * math.hypot(*velocity)
        noise = spread(ray, scale * growth.error, (across, across))
        self.kalman.update(VELOCITY, velocity, turn @ noise @ turn.T)

    def covariance(
        self, target: Target, ray: np.ndarray, size: tuple[int, int], pose: np.ndarray
    ) -> np.ndarray:
        """Of its centre, with the errors that no filter averages away."""
        left, top, right, bottom = cut_edges(target.box, size)
        is_cut = np.array([left or right, top or bottom])
        distance = math.dist(self.kalman.state[POSITION], pose[:3, 3])
        lasting = spread(
            ray,
            math.hypot(BEHIND_ERROR * self.size[0], LASTING_ERROR * distance),
            (LASTING_CENTRE_ERROR + CUT_ERROR * is_cut) * self.size[1:],
        )
        turn = pose[:3, :3]
        return np.asarray(self.kalman.covariance[POSITION, POSITION] + turn @ lasting @ turn.T)
