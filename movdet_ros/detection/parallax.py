"""Tells what moves by itself from what only seems to, because the camera travels past it."""

from __future__ import annotations

from functools import cached_property

import cv2
import numpy as np

from movdet_ros.core.boxes import Box
from movdet_ros.detection.camera_watch import FEWEST_POINTS, OFF_PLANE_PIXELS, STILL_PIXELS
from movdet_ros.motion.camera_motion import (
    CameraMotion,
    Effort,
    corner_shifts,
    matched_points,
    transformed,
)

ON_TARGET = Effort(corners=30, levels=3, both_ways=True)
FEWEST_ON_TARGET, FEWEST_FOR_A_SHIFT = 8, 5
INDEPENDENT_SHARE = 0.33
LEAST_SHIFT, LAG_SHARE = 2.0, 0.4
WIDEST = 0.6  # Of the frame. A wider box leaves too little of the scene to judge by.
# A target's shift must be this many times the misfit of its nearest corners, or of all others.
CLEAR_OF_NEIGHBOURS, CLEAR_OF_SCENE, LAG_CLEAR_OF_SCENE = 5, 8, 2
NEIGHBOURS, RIM_PIXELS, MOST_COMPANY = 20, 8, 0.08


class PairGeometry:
    """Tests targets against the camera's motion. `aligned` is the earlier grey image, warped."""

    def __init__(self, motion: CameraMotion, aligned: np.ndarray, grey: np.ndarray) -> None:
        self._motion, self._aligned, self._grey = motion, aligned, grey
        self._backwards = np.linalg.inv(motion.homography)

    def creeps(self, window: Box, mask: np.ndarray) -> bool:
        """A lone object above flat ground shifts against it, but by less than the ground moves."""
        if self._parallax_bound < OFF_PLANE_PIXELS:
            return False
        tried, starts, ends = self._points(window, mask)
        if not tried or len(ends) < min(tried / 2, FEWEST_ON_TARGET):
            return False
        return bool(np.percentile(np.linalg.norm(ends - starts, axis=1), 60) < self._parallax_bound)

    def is_independent(self, box: Box, window: Box, mask: np.ndarray) -> bool:
        """Whether the target moves as nothing still could. With too little to tell, it does not."""
        _, starts, ends = self._points(window, mask)
        if len(ends) < FEWEST_FOR_A_SHIFT:
            return False
        return self._parts_from_scene(box, starts, ends) or self._leaves_lines(starts, ends)

    def _parts_from_scene(self, box: Box, starts: np.ndarray, ends: np.ndarray) -> bool:
        """For a target on its epipolar lines, such as one that the camera pans after."""
        height, width = self._grey.shape
        later, shift = self._motion.later, np.median(ends - starts, axis=0)
        gaps = np.linalg.norm(
            np.maximum(abs(later - box.centre) - np.divide(box[2:], 2), 0), axis=1
        )
        outside = np.flatnonzero(gaps > RIM_PIXELS)
        if len(outside) < FEWEST_POINTS or max(box.h / height, box.w / width) > WIDEST:
            return False
        others = self._misfit[outside[gaps[outside].argsort()]]
        misfit = np.linalg.norm(others, axis=1)
        ground = np.median(starts - transformed(starts, self._backwards), axis=0)
        size = float(np.linalg.norm(shift))
        # What stays at its very pixels is on the camera: a caption, or the robot itself.
        if size < LEAST_SHIFT or np.linalg.norm(ground + shift) < STILL_PIXELS:
            return False
        # What shifts along with other parts of the scene is a layer of it.
        if np.mean(np.linalg.norm(others - shift, axis=1) < size / 4) > MOST_COMPANY:
            return False
        # A still thing in front of the ground would cross the picture faster than it, not slower.
        lags = shift @ ground < -LAG_SHARE * (ground @ ground)
        near, scene = np.median(misfit[:NEIGHBOURS]), np.percentile(misfit, 75)
        if lags and size > max(CLEAR_OF_NEIGHBOURS * near, LAG_CLEAR_OF_SCENE * scene):
            return True
        return bool(size > max(CLEAR_OF_SCENE * scene, self._parallax_bound))

    def _leaves_lines(self, starts: np.ndarray, ends: np.ndarray) -> bool:
        """Whether the target leaves its epipolar lines, as nothing still does at any depth."""
        if len(ends) < FEWEST_ON_TARGET or self._fundamental is None:
            return False
        origins = transformed(starts, self._backwards)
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
    def _misfit(self) -> np.ndarray:
        return self._motion.misfit()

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
