"""The camera's pose in a frame of our own, which drifts slowly but never jumps."""

from __future__ import annotations

import numpy as np

from movdet_ros.motion.ego_motion import EgoMotion
from movdet_ros.numerics.matrices import inverted
from movdet_ros.numerics.transforms import scaled

LEVER = 4.0  # Metres. A turn counts as the shift that it gives a point so far away.
# Two measures of one step agree within these metres, plus these for each of its seconds.
SLACK, SLACK_SPEED = 0.05, 2.0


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

    def update(self, motion: EgoMotion) -> None:
        given, seconds = motion.now.observation.pose, motion.now.seconds
        if self._key:
            elapsed = seconds - self._key[0]
            odometry = (
                None if given is None or self._key[1] is None else inverted(self._key[1]) @ given
            )
            seen = motion.step.rigid.transform if motion.step and motion.step.rigid else None
            step = self._believed(seen, odometry, elapsed)
            self.pose = self.key_pose @ step
            if motion.is_key:
                self._last = step, elapsed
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
            is_plausible = odometry is not None and _apart(odometry, expected) < 2 * slack
            return odometry if odometry is not None and is_plausible else expected
        if odometry is None or _apart(seen, odometry) < slack / 2:
            return seen
        return min(seen, odometry, key=lambda step: _apart(step, expected))
