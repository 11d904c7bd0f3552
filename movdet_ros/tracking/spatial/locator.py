"""Gives tracks their bearings, and with depth their positions, velocities and sizes."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from movdet_ros.core.boxes import Box
from movdet_ros.core.reports import PipelineResult, Place, TrackId, TrackReport
from movdet_ros.motion.ego_motion import EgoMotion
from movdet_ros.motion.odometer import Odometer
from movdet_ros.numerics.matrices import inverted
from movdet_ros.tracking.kalman import EDGE
from movdet_ros.tracking.spatial.kalman_3d import POSITION, VELOCITY, Kalman3D
from movdet_ros.tracking.spatial.ranging import (
    FLOW_ERROR,
    RANGE_STEP_ERROR,
    Range,
    measure_range,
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
# Seconds for which a position outlives its depth, for a track in view and for a lost one.
BLIND_SECONDS, HIDDEN_SECONDS = 1.0, 5.0
OUTLIER = 30.0  # A position's squared Mahalanobis distance from its prediction.
MOST_OUTLIERS = 3  # After so many in a row, the filter starts over.
SIZE_RATE = 0.25


@dataclass
class Mover:
    """`size` is its length, width and height."""

    filter: Kalman3D
    size: np.ndarray
    measured_at: float
    outliers: int = 0


def _spread(ray: np.ndarray, along: float, across: np.ndarray) -> np.ndarray:
    """A covariance in the optical frame, from deviations in depth and in x and y."""
    return along**2 * np.outer(ray, ray) + np.diag([across[0] ** 2, across[1] ** 2, 0])


def _cut_sides(box: Box, size: tuple[int, int]) -> np.ndarray:
    """For x and y: whether the frame's edge cuts the box, so that its centre is not the mover's."""
    start, margin = np.array(box[:2]), EDGE * np.array(size)
    return np.asarray((start < margin) | (start + box[2:] > size - margin))


class Locator:
    """Filters run in the odometer's frame, so a jump of the world frame moves nothing in them."""

    def __init__(self) -> None:
        self._odometer = Odometer()
        self._movers: dict[TrackId, Mover] = {}
        self._depth_at, self._before = -math.inf, np.eye(4)

    def locate(self, motion: EgoMotion, result: PipelineResult) -> PipelineResult:
        seen = motion.now.observation
        if seen.camera is None:
            self._movers, self._odometer = {}, Odometer()
            return result
        if seen.depth is not None and seen.depth[::4, ::4].any():
            self._depth_at = seen.seconds
        has_depth = seen.seconds - self._depth_at <= BLIND_SECONDS
        if has_depth:
            self._before = self._odometer.key_pose
            self._odometer.update(motion)
        else:
            self._odometer = Odometer()
        present = {track.id for track in result.reported} if has_depth else set()
        self._movers = {name: mover for name, mover in self._movers.items() if name in present}
        tracks, lost = (
            [self._located(t, motion) for t in group] for group in (result.tracks, result.lost)
        )
        return replace(result, tracks=tracks, lost=lost, has_depth=has_depth, pose=seen.pose)

    def _located(self, track: TrackReport, motion: EgoMotion) -> TrackReport:
        seen, box, mover = motion.now.observation, track.box, self._movers.get(track.id)
        assert seen.camera
        ray, first, last = seen.camera.rays(
            np.array([box.centre, box[:2], np.add(box[:2], box[2:])])
        )
        place, expected, pose = Place(ray), None, self._odometer.pose
        if mover:
            mover.filter.predict(seen.seconds)
            expected = (mover.filter.state[POSITION] - pose[:3, 3]) @ pose[
                :3, 2
            ] - BEHIND * mover.size[0]
        if seen.depth is not None and track.state.flag and not motion.is_corrupt:
            found = measure_range(
                seen.depth, box, seen.frame.size, expected, is_clear=track.state.update
            )
            if found:
                sides = abs(last - first)[:2] * found.distance
                place = Place(
                    ray, ray * found.distance, _spread(ray, found.deviation, CENTRE_ERROR * sides)
                )
                if motion.is_key or not mover:
                    mover = self._movers[track.id] = self._measured(
                        mover, track, motion, ray, found, sides
                    )
        patience = BLIND_SECONDS if track.state.flag else HIDDEN_SECONDS
        if mover and seen.seconds - mover.measured_at > patience:
            del self._movers[track.id]
            mover = None
        if not mover:
            return replace(track, place=place)
        to_goal = inverted(pose) if seen.pose is None else seen.pose @ inverted(pose)
        turn, state = to_goal[:3, :3], mover.filter.state
        distance = math.dist(state[POSITION], pose[:3, 3])
        lasting = _spread(
            ray,
            math.hypot(BEHIND_ERROR * mover.size[0], LASTING_ERROR * distance),
            (LASTING_CENTRE_ERROR + CUT_ERROR * _cut_sides(box, seen.frame.size)) * mover.size[1:],
        )
        covariance = (
            mover.filter.covariance[POSITION, POSITION] + pose[:3, :3] @ lasting @ pose[:3, :3].T
        )
        return replace(
            track,
            place=place,
            position=turn @ state[POSITION] + to_goal[:3, 3],
            velocity=turn @ state[VELOCITY],
            size=mover.size.copy(),
            covariance=turn @ covariance @ turn.T,
        )

    def _measured(
        self,
        mover: Mover | None,
        track: TrackReport,
        motion: EgoMotion,
        ray: np.ndarray,
        found: Range,
        sides: np.ndarray,
    ) -> Mover:
        pose, seconds = self._odometer.pose, motion.now.seconds
        turn, size = pose[:3, :3], np.array([sides.min(), *sides])
        if mover and track.state.update:
            mover.size += SIZE_RATE * (size - mover.size)
        size = mover.size if mover else size
        centre = turn @ ray * (found.distance + BEHIND * size[0]) + pose[:3, 3]
        is_cut = _cut_sides(track.box, motion.now.observation.frame.size).any()
        doubt = 1 if track.state.update and not is_cut else 3
        noise = turn @ _spread(ray, doubt * found.deviation, doubt * CENTRE_ERROR * sides) @ turn.T
        if mover:
            mover.outliers = (mover.outliers + 1) * (
                mover.filter.update(POSITION, centre, noise) > OUTLIER
            )
        if not mover or mover.outliers >= MOST_OUTLIERS:
            mover = Mover(Kalman3D(seconds, centre, noise), size, seconds)
        mover.measured_at = seconds
        if motion.step and (points := measure_shift(motion, track.box, found.distance)):
            present, earlier = (
                p @ at[:3, :3].T + at[:3, 3]
                for p, at in zip(points, (pose, self._before), strict=True)
            )
            elapsed = seconds - motion.step.earlier.seconds
            velocity, scatter = median_and_error((present - earlier) @ turn / elapsed)
            scatter += 0.05 * np.linalg.norm(velocity)
            least = FLOW_ERROR * found.distance / motion.now.focal / elapsed
            noise = np.diag(scatter**2 + least**2) + _spread(
                ray, RANGE_STEP_ERROR * found.distance / elapsed, np.zeros(2)
            )
            mover.filter.update(VELOCITY, turn @ velocity, turn @ noise @ turn.T)
        return mover
