"""Gives tracks their bearings, and with a range their positions, and makes movers obstacles."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from movdet_ros.core.reports import Obstacle, PipelineResult, Place, TrackId, TrackReport
from movdet_ros.core.sight import NO_RANGE, Sight
from movdet_ros.motion.ego_motion import EgoMotion
from movdet_ros.motion.odometer import Odometer, WorldAnchor
from movdet_ros.numerics.matrices import inverted
from movdet_ros.tracking.spatial.beams import BeamRanger
from movdet_ros.tracking.spatial.kalman_3d import POSITION, VELOCITY
from movdet_ros.tracking.spatial.mover_filter import (
    BEHIND,
    CENTRE_ERROR,
    MoverFilter,
    size_of,
    spread,
)
from movdet_ros.tracking.spatial.obstacle_memory import (
    COAST_SECONDS,
    Sighting,
    is_still_there,
    nearest_distance,
)
from movdet_ros.tracking.spatial.range_check import RangeCheck
from movdet_ros.tracking.spatial.rangers import ranger_of
from movdet_ros.tracking.spatial.ranging import Gap, Range, Ranger
from movdet_ros.tracking.spatial.target import Bearing, Target, bearings_of

# Seconds for which a position outlives its range, for a track in view and for a lost one.
BLIND_SECONDS, HIDDEN_SECONDS = 1.0, 5.0
# Seconds without depth after which a predicted position is too uncertain for a planner.
HOLE_SECONDS = 0.25
SAME_PLACE = 0.5  # Metres. A lost mover so near to a followed one is that one.


@dataclass
class Mover:
    """`gap` says why it last had no range. Its `filter` ends a while after its `last` range."""

    name: TrackId
    detected_at: float
    filter: MoverFilter | None = None
    last: Sighting | None = None
    range: Range | None = None  # In the latest frame.
    guess: Sighting | None = None  # Where one that has never had a range was last put.
    gap: Gap | None = Gap.OTHER


class Present(NamedTuple):
    """`pose` is the camera's in the odometer's frame, and `to_goal` leads from that to outputs."""

    motion: EgoMotion
    ranger: Ranger | None
    is_new: bool
    pose: np.ndarray
    to_goal: np.ndarray


class Locator:
    """Filters run in the odometer's frame, so a jump of the world frame moves nothing in them."""

    def __init__(self) -> None:
        self._check: RangeCheck | None = None
        self._unreported = (f"unreported {number}" for number in itertools.count())
        self._ranged_at = -math.inf
        self._reach = 0.0
        self._forget()

    def _forget(self) -> None:
        self._odometer, self._anchor, self._before = Odometer(), WorldAnchor(), np.eye(4)
        self._movers: dict[int, Mover] = {}
        self._beams: BeamRanger | None = None

    def locate(
        self, motion: EgoMotion, result: PipelineResult, targets: Iterable[Target], hold_time: float
    ) -> PipelineResult:
        """`targets` are all confirmed tracks, reported or not."""
        seen = motion.now.observation
        if seen.camera is None and self._check is None:
            return result
        ranger, size = ranger_of(seen), seen.frame.size
        if ranger:
            self._check = self._check or RangeCheck()
        # Without a range sensor, only the reported tracks need anything.
        wanted = [
            target._replace(box=target.box.clipped(*size))
            for target in targets
            if self._check or target.id is not None
        ]
        sight = self._sight(ranger, motion, wanted)
        if seen.camera is None:
            self._forget()
            return replace(result, sight=Sight("there is no usable calibration", is_ranged=False))
        bearings, axes = (
            bearings_of([target.box for target in wanted], seen.camera),
            seen.camera.axes,
        )
        fields: dict[TrackId | None, dict[str, Any]] = {
            target.id: {"place": Place(bearing.ray, axes=axes)}
            for target, bearing in zip(wanted, bearings, strict=True)
            if bearing.is_calibrated
        }
        pose, obstacles = seen.pose, []
        if seen.seconds - self._ranged_at <= BLIND_SECONDS:
            now, pose = self._advance(motion, ranger)
            for target, bearing in zip(wanted, bearings, strict=True):
                fields.setdefault(target.id, {}).update(self._follow(target, bearing, now))
            obstacles = self._obstacles(wanted, bearings, now, hold_time)
        else:
            self._forget()

        def located(tracks: list[TrackReport]) -> list[TrackReport]:
            return [replace(track, **fields.get(track.id, {})) for track in tracks]

        return replace(
            result,
            tracks=located(result.tracks),
            lost=located(result.lost),
            others=located(result.others),
            sight=sight,
            pose=pose,
            axes=axes,
            obstacles=obstacles,
        )

    def _sight(self, ranger: Ranger | None, motion: EgoMotion, targets: list[Target]) -> Sight:
        """Judged by the range sensor alone."""
        if self._check is None:
            return NO_RANGE
        fault, seconds = self._check.fault(ranger, motion, targets), motion.now.seconds
        if ranger and not fault:
            self._ranged_at = seconds
        return Sight(fault, is_ranged=seconds - self._ranged_at <= BLIND_SECONDS)

    def _advance(
        self, motion: EgoMotion, ranger: Ranger | None
    ) -> tuple[Present, np.ndarray | None]:
        """Also returns the camera's pose in the world frame."""
        seen, odometer, check = motion.now.observation, self._odometer, self._check
        assert check and seen.camera
        if ranger:
            self._beams = ranger if isinstance(ranger, BeamRanger) else None
        self._before = odometer.key_pose
        odometer.update(motion, self._beams.camera_step if self._beams else None)
        world_pose = self._anchor.world_pose(seen, odometer.pose)
        in_frame = np.eye(4)
        in_frame[:3, :3] = seen.camera.axes
        to_goal = (in_frame if world_pose is None else world_pose) @ inverted(odometer.pose)
        is_new = check.is_new if self._beams else motion.is_key
        if self._beams and ranger and ranger.age > 0:
            then = self._anchor.own_at(seen.seconds - ranger.age)
            ranger = self._beams.moved(inverted(odometer.pose) @ then)
        usable = ranger if check.is_usable(seen.seconds) and not motion.is_corrupt else None
        return Present(motion, usable, is_new, odometer.pose, to_goal), world_pose

    def _follow(self, target: Target, bearing: Bearing, now: Present) -> dict[str, Any]:
        """Measures and filters one target. Returns the fields of its report."""
        seen, pose, ray = now.motion.now.observation, now.pose, bearing.ray
        assert seen.camera
        if target.serial not in self._movers:
            self._movers[target.serial] = Mover(next(self._unreported), target.detected_at)
        mover, fields = self._movers[target.serial], {}
        mover.name = mover.name if target.id is None else target.id
        mover.detected_at = target.detected_at
        if mover.filter:
            mover.filter.kalman.predict(seen.seconds)
        found = mover.range = self._measure(mover, target, bearing, now)
        if found and now.ranger:
            sides = bearing.sides * found.distance
            covariance = spread(ray, found.deviation, CENTRE_ERROR * sides)
            fields["place"] = Place(ray, ray * found.distance, covariance, seen.camera.axes)
            if now.is_new or not mover.filter:
                mover.filter = mover.filter or MoverFilter()
                mover.filter.add_range(found, now.ranger.age, target, bearing, now.motion, pose)
        own = mover.filter
        if own and now.motion.step and target.state.flag:
            poses = pose, self._before
            if self._beams and mover.gap is None and target.state.update:
                own.add_growth(target.box, ray, now.motion, poses)
            elif found and not self._beams:
                own.add_shift(found.distance, target.box, ray, now.motion, poses)
        if own and found:
            surface, velocity = (pose @ (*ray * found.distance, 1))[:3], own.kalman.state[VELOCITY]
            mover.last = Sighting(
                seen.seconds, found.distance, bearing.sides, surface, velocity, seen.seconds
            )
        patience = BLIND_SECONDS if target.state.flag else HIDDEN_SECONDS
        if not own or seen.seconds - own.measured_at > patience:
            mover.filter = None
            return fields
        turn, state = now.to_goal[:3, :3], own.kalman.state
        return fields | {
            "position": turn @ state[POSITION] + now.to_goal[:3, 3],
            "velocity": turn @ state[VELOCITY],
            "size": own.size.copy(),
            "covariance": turn @ own.covariance(target, ray, seen.frame.size, pose) @ turn.T,
        }

    def _measure(
        self, mover: Mover, target: Target, bearing: Bearing, now: Present
    ) -> Range | None:
        assert self._check
        if not (now.ranger and target.state.flag):
            return None
        if not bearing.is_rangeable:
            mover.gap = Gap.UNKNOWN
            return None
        if now.ranger.is_sparse and not now.is_new and mover.range and mover.filter:
            return mover.range
        expected = mover.last.distance if mover.last else None
        box, age, camera = target.box, now.ranger.age, now.motion.now.observation.camera
        if mover.filter:
            expected = mover.filter.distance(now.pose, age)
        if mover.filter and expected and age and camera:
            # Back to where the mover was when the beams met it.
            shift = -age * mover.filter.kalman.state[VELOCITY] @ now.pose[:3, :2]
            box = box.shifted(*(shift * camera.matrix.diagonal()[:2] / max(expected, 0.5)))
        found = now.ranger.measure(box, expected, is_clear=target.state.update)
        if isinstance(found, Range) and self._check.is_older_than(target):
            found = Gap.UNKNOWN
        if isinstance(found, Gap):
            mover.gap = found
            return None
        mover.gap, self._reach = None, max(self._reach, found.distance)
        return found

    def _obstacles(
        self, targets: list[Target], bearings: list[Bearing], now: Present, hold_time: float
    ) -> list[Obstacle]:
        """Also forgets the movers that are gone. Until the end, all is in the odometer's frame."""
        seen, pairs = now.motion.now.observation, zip(targets, bearings, strict=True)
        followed = {
            t.serial: self._followed(self._movers[t.serial], bearing, now)
            for t, bearing in pairs
            if t.state.flag
        }
        obstacles, tracked = list(followed.values()), {target.serial for target in targets}
        for serial, mover in list(self._movers.items()):
            if serial in followed:
                continue
            last = mover.last or mover.guess
            if (
                last
                and seen.seconds - mover.detected_at <= max(hold_time, COAST_SECONDS)
                and seen.seconds - last.present_at < COAST_SECONDS
                and all(math.dist(last.surface, o.position) > SAME_PLACE for o in followed.values())
                and is_still_there(last, now.ranger, seen, now.pose)
            ):
                velocity = last.velocity * (seen.seconds - last.seconds < COAST_SECONDS)
                size = size_of(last.sides * last.distance)
                centre = last.surface + BEHIND * size[0] * now.pose[:3, 2]
                obstacles.append(Obstacle(mover.name, centre, velocity, size))
            elif serial not in tracked:
                del self._movers[serial]
        turn, shift = now.to_goal[:3, :3], now.to_goal[:3, 3]
        return [
            replace(each, position=turn @ each.position + shift, velocity=turn @ each.velocity)
            for each in obstacles
        ]

    def _followed(self, mover: Mover, bearing: Bearing, now: Present) -> Obstacle:
        seconds, own, last, pose = now.motion.now.seconds, mover.filter, mover.last, now.pose
        patience = {Gap.TOO_NEAR: -1.0, Gap.UNKNOWN: HOLE_SECONDS}
        if own and seconds - own.measured_at <= patience.get(mover.gap or Gap.OTHER, math.inf):
            state = own.kalman.state
            return Obstacle(mover.name, state[POSITION], state[VELOCITY], own.size)
        distance = nearest_distance(bearing, mover.gap or Gap.OTHER, last, seconds, self._reach)
        surface, size = (pose @ (*bearing.ray * distance, 1))[:3], size_of(bearing.sides * distance)
        if last:
            last.surface, last.present_at = surface, seconds
        else:
            mover.guess = Sighting(seconds, distance, bearing.sides, surface, np.zeros(3), seconds)
        centre = surface + BEHIND * size[0] * (pose[:3, :3] @ bearing.ray)
        velocity = own.kalman.state[VELOCITY] if own else np.zeros(3)
        return Obstacle(mover.name, centre, velocity, size, is_measured=False)
