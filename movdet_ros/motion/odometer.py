"""The camera's pose in a frame of our own, which drifts slowly but never jumps."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable

import numpy as np

from movdet_ros.core.observation import Observation
from movdet_ros.motion.ego_motion import EgoMotion
from movdet_ros.motion.plane import is_still
from movdet_ros.numerics.matrices import inverted
from movdet_ros.numerics.transforms import scaled

LEVER = 4.0  # Metres. A turn counts as the shift that it gives a point so far away.
# Two measures of one step agree within these metres, plus these for each of its seconds.
SLACK, SLACK_SPEED = 0.05, 2.0
# Seconds for which our own odometry stands in for the robot's, and for which the robot's must
# then be back, without a longer gap than the second, before it is taken again.
BRIDGED_SECONDS, STEADY_GAP = 2.0, 1.1
# A key frame's step from its flow, given a guess at it.
StepMeter = Callable[[EgoMotion, np.ndarray], "np.ndarray | None"]


def _apart(first: np.ndarray, second: np.ndarray) -> float:
    turn = np.linalg.norm(first[:3, :3] - second[:3, :3]) / 2**0.5
    return float(np.linalg.norm(first[:3, 3] - second[:3, 3]) + LEVER * turn)


class Odometer:
    """Each step comes from the images and their depth, or from the given poses.

    Where those two disagree, one of them has failed or the world frame has jumped. Then the step
    that is more like the last one is taken.
    """

    def __init__(self) -> None:
        self.pose = self.key_pose = np.eye(4)
        self._key: tuple[float, np.ndarray | None] | None = None
        self._last: tuple[np.ndarray, float] | None = None
        self._doubted: tuple[np.ndarray, float] | None = None

    def update(self, motion: EgoMotion, meter: StepMeter | None = None) -> None:
        """`meter` is asked only where there is neither depth nor odometry."""
        given, seconds = motion.now.observation.pose, motion.now.seconds
        if self._key:
            elapsed = seconds - self._key[0]
            odometry = (
                None if given is None or self._key[1] is None else inverted(self._key[1]) @ given
            )
            seen = motion.step.rigid.transform if motion.step and motion.step.rigid else None
            if motion.step and seen is None and odometry is None:
                if motion.valid and is_still(motion.step.homography):
                    seen = np.eye(4)
                elif meter:
                    seen = meter(motion, self._last[0] if self._last else np.eye(4))
            step = self._believed(seen, odometry, elapsed)
            self.pose = self.key_pose @ step
            if motion.is_key:
                self._last = step, elapsed
                self._doubted = (
                    None if odometry is None or step is odometry else (odometry, elapsed)
                )
        if motion.is_key or not self._key:
            self._key, self.key_pose = (seconds, given), self.pose

    def _believed(
        self, seen: np.ndarray | None, odometry: np.ndarray | None, elapsed: float
    ) -> np.ndarray:
        slack = SLACK + SLACK_SPEED * elapsed
        if self._last is None:
            return next(step for step in (seen, odometry, np.eye(4)) if step is not None)
        expected = scaled(self._last[0], elapsed / self._last[1])
        if seen is None:
            # A jump of the world frame lasts one step. Two similar steps are a sudden start or
            # stop.
            guesses = [expected]
            if self._doubted:
                guesses.append(scaled(self._doubted[0], elapsed / self._doubted[1]))
            is_plausible = odometry is not None and any(
                _apart(odometry, guess) < 2 * slack for guess in guesses
            )
            return odometry if odometry is not None and is_plausible else expected
        if odometry is None or _apart(seen, odometry) < slack / 2:
            return seen
        return min(seen, odometry, key=lambda step: _apart(step, expected))


class WorldAnchor:
    """Keeps the outputs in one frame while the robot's odometry is slow, late or briefly missing.

    The newest pose that is known is carried to the present by our own odometry.
    """

    def __init__(self) -> None:
        self._history: deque[tuple[float, np.ndarray]] = deque()
        self._to_world: np.ndarray | None = None
        self._known_at = self._usable_from = -math.inf
        self._is_used = True

    def world_pose(self, seen: Observation, own: np.ndarray) -> np.ndarray | None:
        """`own` is the odometer's pose for this observation."""
        seconds = seen.seconds
        self._history.append((seconds, own))
        while seconds - self._history[0][0] > BRIDGED_SECONDS:
            self._history.popleft()
        pose, age = seen.late_pose or (seen.pose, 0.0)
        if pose is not None and age <= BRIDGED_SECONDS:
            self._known_at = seconds - age
            self._to_world = pose @ inverted(self.own_at(seconds - age) if age else own)
        if self._to_world is None:
            return None
        if seconds - self._known_at > (BRIDGED_SECONDS if self._is_used else STEADY_GAP):
            self._usable_from = seconds + BRIDGED_SECONDS
        self._is_used = seconds >= self._usable_from
        if not self._is_used:
            return None
        return self._to_world @ own if seen.pose is None else seen.pose

    def own_at(self, seconds: float) -> np.ndarray:
        """The odometer's pose at a recent time."""
        later = self._history[-1]
        for earlier in reversed(self._history):
            if earlier[0] <= seconds < later[0]:
                share = (seconds - earlier[0]) / (later[0] - earlier[0])
                return np.asarray(earlier[1] @ scaled(inverted(earlier[1]) @ later[1], share))
            later = earlier
        return later[1]
