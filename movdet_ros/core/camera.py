"""Bearings and positions of tracks in the camera's optical frame: x right, y down, z forward."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from movdet_ros.core.boxes import Box
from movdet_ros.core.errors import InputError
from movdet_ros.core.reports import TrackReport

FEWEST_DEPTHS = 6
CENTRE_ERROR = 0.1  # Of the box's sides.
DEPTH_ERROR = 0.01  # Of the distance.


@dataclass(frozen=True)
class Place:
    """`ray` has z = 1. `extent` is the box's width and height at that distance.

    `position` and its 3x3 `covariance` are in metres, and None without a measured depth.
    """

    ray: np.ndarray
    extent: tuple[float, float]
    position: np.ndarray | None = None
    covariance: np.ndarray | None = None

    @property
    def azimuth(self) -> float:
        """Radians, positive to the left, as yaw is in REP 103."""
        return math.atan(-self.ray[0])

    @property
    def elevation(self) -> float:
        """Radians, positive upwards."""
        return math.atan2(-self.ray[1], math.hypot(self.ray[0], 1))


class Camera:
    """From the fields of a `CameraInfo`. Images may be scaled copies of the calibrated area."""

    def __init__(self, info: Any, rectified: bool) -> None:
        self._matrix = (
            np.array(info.p, float).reshape(3, 4)[:, :3].copy()
            if rectified
            else np.array(info.k, float).reshape(3, 3)
        )
        self._distortion = np.array([] if rectified else info.d, float)
        self._fisheye = info.distortion_model in ("equidistant", "fisheye") and not rectified
        if not (np.isfinite(self._matrix).all() and min(self._matrix.diagonal()) > 0):
            raise InputError("camera_info is not calibrated: its focal length is zero")
        if len(self._distortion) not in ((4,) if self._fisheye else (0, 4, 5, 8, 12, 14)):
            raise InputError(f"camera_info has {len(self._distortion)} distortion coefficients")
        roi = info.roi
        self._area = Box(
            roi.x_offset, roi.y_offset, roi.width or info.width, roi.height or info.height
        )

    def rays(self, points: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """(x / z, y / z) for points of an image of this size."""
        scale = np.divide(self._area[2:], size) if self._area.area else 1
        # A calibration puts (0, 0) at the first pixel's centre, a box at its corner.
        pixels = (points * scale + self._area[:2] - 0.5)[:, None]
        if self._fisheye:
            return cv2.fisheye.undistortPoints(pixels, self._matrix, self._distortion)[:, 0]
        distortion = self._distortion if self._distortion.size else np.zeros(4)
        return cv2.undistortPoints(pixels, self._matrix, distortion)[:, 0]


class Locator:
    """Remembers each track's distance, to tell it from whatever passes in front."""

    def __init__(self) -> None:
        self._distances: dict[int, float] = {}

    def locate(
        self,
        tracks: Sequence[TrackReport],
        size: tuple[int, int],
        camera: Camera,
        depth: np.ndarray | None,
    ) -> dict[int, Place]:
        self._distances = {t.id: self._distances[t.id] for t in tracks if t.id in self._distances}
        return {t.id: self._place(t, size, camera, depth) for t in tracks if t.state.flag}

    def _place(
        self, track: TrackReport, size: tuple[int, int], camera: Camera, depth: np.ndarray | None
    ) -> Place:
        box = track.box
        points = np.array([box.centre, box[:2], (box.x + box.w, box.y + box.h)])
        centre, first, last = camera.rays(points, size)
        ray, (width, height) = np.append(centre, 1), abs(last - first)
        samples = self._own_depths(track, size, depth) if depth is not None else np.empty(0)
        if len(samples) < FEWEST_DEPTHS:
            return Place(ray, (width, height))
        self._distances[track.id] = distance = float(np.median(samples))
        along = (1.48 * np.median(abs(samples - distance))) ** 2 + (DEPTH_ERROR * distance) ** 2
        across = np.diag((CENTRE_ERROR * distance * np.array([width, height, 0])) ** 2)
        return Place(ray, (width, height), ray * distance, along * np.outer(ray, ray) + across)

    def _own_depths(
        self, track: TrackReport, size: tuple[int, int], depth: np.ndarray
    ) -> np.ndarray:
        core = track.box.grown(0.6).rescaled(depth.shape[1] / size[0], depth.shape[0] / size[1])
        step = max(round(core.side / 40), 1)
        samples = depth[core.pixels()][::step, ::step].ravel()
        samples = samples[np.isfinite(samples)]
        samples = samples[samples > 0]
        if track.id in self._distances:
            near = _near(samples, self._distances[track.id])
            if len(near) > 0.1 * len(samples) or not track.state.update:
                return near
        # A thin target leaves much of its box to the background, so lean to the nearer depths.
        return (
            _near(samples, float(np.sort(samples)[len(samples) // 3])) if len(samples) else samples
        )


def _near(samples: np.ndarray, distance: float) -> np.ndarray:
    return samples[abs(samples - distance) < 0.2 + 0.15 * distance]
