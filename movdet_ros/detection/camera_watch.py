"""Decides from a stream's frame pairs whether the camera shakes, drifts, or meets parallax."""

from __future__ import annotations

import math

import numpy as np

from movdet_ros.motion.camera_motion import CameraMotion, corner_shifts

FEWEST_POINTS = 16
STILL_PIXELS, OFF_PLANE_PIXELS = 0.3, 0.7
OFF_PLANE_SHARE, JERKY_SHARE, ONWARD_SHARE = 0.2, 0.7, 0.55
SHAKE_MEMORY, PARALLAX_MEMORY = 1.0, 0.7
# In pixels between compared frames. Beyond it, corners get lost and lenses feign parallax.
MOST_SHIFT = 14.0


class CameraWatch:
    """`longest_gap` is how many seconds apart two frames may be at the camera's present speed."""

    def __init__(self) -> None:
        self.shakes = self.drifts = self.has_parallax = False
        self.longest_gap = math.inf
        self._shifts: np.ndarray | None = None
        self._stir = self._jerk = 0.0
        self._way = np.zeros((4, 2))
        self._seconds = self._parallax_at = -math.inf

    def update(
        self, motion: CameraMotion, seconds: float, gap: float, shape: tuple[int, ...]
    ) -> None:
        """`gap` is the time between the pair's frames."""
        shifts = corner_shifts(motion.homography, shape) / gap
        keep = math.exp((self._seconds - seconds) / SHAKE_MEMORY)
        jerk = 0 * shifts if self._shifts is None else shifts - self._shifts
        self._shifts, self._seconds = shifts, seconds
        self._stir = keep * self._stir + float(np.linalg.norm(shifts))
        self._way = keep * self._way + shifts
        self._jerk = keep * self._jerk + float(np.linalg.norm(jerk))
        # A shaking camera stirs the picture too, but another way in each frame, and in place.
        gets_on = np.linalg.norm(self._way) > ONWARD_SHARE * self._stir
        self.shakes = self._jerk > JERKY_SHARE * self._stir and not gets_on
        moved = np.linalg.norm(motion.later - motion.earlier, axis=1)
        all_moved = len(moved) >= FEWEST_POINTS and np.mean(moved < STILL_PIXELS) < 0.2
        self.drifts = bool(all_moved and not self.shakes)
        self.longest_gap = gap * MOST_SHIFT / float(np.median(moved)) if self.drifts else math.inf
        off_plane = np.linalg.norm(motion.misfit(), axis=1) > OFF_PLANE_PIXELS
        if self.drifts and off_plane.mean() > OFF_PLANE_SHARE:
            self._parallax_at = seconds
        self.has_parallax = seconds - self._parallax_at < PARALLAX_MEMORY
