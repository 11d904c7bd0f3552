"""Tells what moves by itself from what only seems to, because the camera travels past it."""

from __future__ import annotations

import math
from functools import cached_property

import cv2
import numpy as np

from movdet_ros.boxes import Box
from movdet_ros.camera_motion import (
    CameraMotion,
    Effort,
    corner_shifts,
    matched_points,
    transformed,
)

FEWEST_POINTS, FEWEST_ON_TARGET = 16, 8
ON_TARGET = Effort(corners=30, levels=3, both_ways=True)
STILL_PIXELS, OFF_PLANE_PIXELS, OFF_PLANE_SHARE = 0.3, 0.7, 0.2
SHAKE_MEMORY, PARALLAX_MEMORY = 1.0, 0.7
INDEPENDENT_SHARE = 0.33


class CameraWatch:
    """Decides from a stream's frame pairs whether the camera shakes, drifts, or meets parallax."""

    def __init__(self) -> None:
        self.shakes = self.drifts = self.has_parallax = False
        self._shifts: np.ndarray | None = None
        self._stir = self._jerk = 0.0
        self._seconds = self._parallax_at = -math.inf

    def update(self, motion: CameraMotion, seconds: float, shape: tuple[int, ...]) -> None:
        shifts = corner_shifts(motion.homography, shape)
        keep = math.exp((self._seconds - seconds) / SHAKE_MEMORY)
        jerk = 0 * shifts if self._shifts is None else shifts - self._shifts
        self._shifts, self._seconds = shifts, seconds
        self._stir = keep * self._stir + float(np.linalg.norm(shifts))
        self._jerk = keep * self._jerk + float(np.linalg.norm(jerk))
        # A shaking camera stirs the picture as well, but in another way in each frame.
        self.shakes = self._jerk > 0.7 * self._stir
        moved = np.linalg.norm(motion.later - motion.earlier, axis=1)
        all_moved = len(moved) >= FEWEST_POINTS and np.mean(moved < STILL_PIXELS) < 0.2
        self.drifts = bool(all_moved and not self.shakes)
        off_plane = np.linalg.norm(motion.misfit(), axis=1) > OFF_PLANE_PIXELS
        if self.drifts and off_plane.mean() > OFF_PLANE_SHARE:
            self._parallax_at = seconds
        self.has_parallax = seconds - self._parallax_at < PARALLAX_MEMORY


class PairGeometry:
    """Tests targets against the camera's motion. `aligned` is the earlier grey image, warped."""

    def __init__(self, motion: CameraMotion, aligned: np.ndarray, grey: np.ndarray) -> None:
        self._motion, self._aligned, self._grey = motion, aligned, grey

    def creeps(self, window: Box, mask: np.ndarray) -> bool:
        """A lone object above flat ground shifts against it, but by less than the ground moves."""
        if self._parallax_bound < OFF_PLANE_PIXELS:
            return False
        tried, starts, ends = self._points(window, mask)
        if not tried or len(ends) < min(tried / 2, FEWEST_ON_TARGET):
            return False
        return bool(np.percentile(np.linalg.norm(ends - starts, axis=1), 60) < self._parallax_bound)

    def is_independent(self, window: Box, mask: np.ndarray) -> bool:
        """Whether the target leaves its epipolar lines, as nothing still does at any depth.

        With too little to tell, the doubt is against it.
        """
        _, starts, ends = self._points(window, mask)
        if len(ends) < FEWEST_ON_TARGET or self._fundamental is None:
            return False
        origins = transformed(starts, np.linalg.inv(self._motion.homography))
        lines = cv2.computeCorrespondEpilines(origins, 1, self._fundamental)[:, 0]
        off_line = abs((lines[:, :2] * ends).sum(axis=1) + lines[:, 2])
        flow = np.median(np.linalg.norm(self._motion.later - self._motion.earlier, axis=1))
        # Lens distortion bends the lines, more so away from the centre.
        middle = np.array(self._grey.shape[::-1]) / 2
        lens = 0.6 + 3 * ((ends - middle) ** 2).sum(axis=1) / (middle @ middle)
        tolerance = lens * (0.5 + 0.08 * flow) + 0.1 * np.linalg.norm(ends - starts, axis=1)
        return bool(np.mean(off_line > tolerance) >= INDEPENDENT_SHARE)

    def _points(self, window: Box, mask: np.ndarray) -> tuple[int, np.ndarray, np.ndarray]:
        """How many corners the target has, and the starts and ends of those found again."""
        patch = self._grey[window.pixels()]
        corners = cv2.goodFeaturesToTrack(
            patch, ON_TARGET.corners, 0.02, 3, mask=mask.view(np.uint8)
        )
        if corners is None:
            return 0, np.empty((0, 2)), np.empty((0, 2))
        ends = corners[:, 0] + np.array(window[:2], np.float32)
        return len(ends), *matched_points(self._aligned, self._grey, ends, ON_TARGET, window=11)

    @cached_property
    def _parallax_bound(self) -> float:
        """Panning and zooming keep the frame's shape. Its warping marks a travelling camera."""
        height, width = self._grey.shape
        shifts = corner_shifts(self._motion.homography, self._grey.shape) @ (1, 1j)
        corners = np.array([0, width, 1j * height, width + 1j * height])
        warping = shifts - np.polyval(np.polyfit(corners, shifts, 1), corners)
        return float(0.25 * abs(shifts).max() + abs(warping).max())

    @cached_property
    def _fundamental(self) -> np.ndarray | None:
        earlier, later = self._motion.earlier, self._motion.later
        if len(later) < FEWEST_POINTS:
            return None
        rough, agree = cv2.findFundamentalMat(earlier, later, cv2.FM_RANSAC, 0.5, 0.999)
        if rough is None or agree.sum() < 12:
            return None
        agree = agree.ravel().astype(bool)
        return cv2.findFundamentalMat(earlier[agree], later[agree], cv2.FM_8POINT)[0]
