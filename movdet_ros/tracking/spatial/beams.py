"""What a scanner's or a lidar's beams say about a box, and about the camera's own motion."""

from __future__ import annotations

import math
from dataclasses import replace

import cv2
import numpy as np
from numba import njit

from movdet_ros.core.boxes import Box, cut_edges
from movdet_ros.core.camera import Camera
from movdet_ros.core.points import FARTHEST, Points
from movdet_ros.motion.ego_motion import EgoMotion
from movdet_ros.motion.rigid import fit_rigid
from movdet_ros.motion.working_image import WorkingImage
from movdet_ros.tracking.spatial.ranging import (
    BLOCKED,
    COLUMNS,
    DEPTH_ERROR,
    Gap,
    Range,
)
from movdet_ros.tracking.spatial.surfaces import BODY, beams_near, target_surface
from movdet_ros.tracking.spatial.target import LEAST_FORWARD
from movdet_ros.tracking.spatial.target_flow import fit_growth

STRIPS = 10  # Coverage is counted in this many columns of the view.
LEAST_MOVE = 0.005  # Metres or radians.
MOST_SAMPLED = 4000
# A swinging leg is this many metres from where its walker is.
LEG_ERROR = 0.08


class BeamRanger:
    """Works on slopes, x / z and y / z, since beams also meet a mover below the picture's edge."""

    is_sparse = True

    def __init__(self, points: Points, camera: Camera, size: tuple[int, int]) -> None:
        self.age, self._camera, self._size = points.age, camera, size
        self._is_pinhole = not (camera.is_fisheye or camera.distortion.any())
        self._view = self._bounds(Box(0, 0, *size))
        self._beams = self._within_view(points.returns)
        self._across, self._down, self._depths = self._beams
        self._ends, self._open = points.open_ends, self._within_view(points.open_ends)[0]
        self._step = len(self._depths) // MOST_SAMPLED | 1

    def moved(self, transform: np.ndarray) -> BeamRanger:
        """The same beams, seen from where the camera is now."""
        if abs(transform - np.eye(4)).max() < LEAST_MOVE:
            return self
        z = self._depths
        returns = np.column_stack([self._across * z, self._down * z, z])
        moved = Points(returns, self._ends, self.age).moved(transform)
        return BeamRanger(moved, self._camera, self._size)

    def coverage(self) -> float:
        across = self._across[:: self._step][self._depths[:: self._step] > BLOCKED]
        strips = self._columns(np.concatenate([across, self._open]), STRIPS)
        return np.count_nonzero(np.bincount(strips)) / STRIPS

    def nearness(self) -> np.ndarray:
        across, _, depths = self._sample()
        weights = np.concatenate([1 / depths, np.full(len(self._open), 1 / FARTHEST)])
        columns = self._columns(np.concatenate([across, self._open]), COLUMNS)
        return _means(columns, weights, COLUMNS)

    def readings(self) -> np.ndarray:
        columns = self._columns(self._across[:: self._step], 2 * COLUMNS)
        return _means(columns, self._depths[:: self._step], 2 * COLUMNS)

    def measure(self, box: Box, expected: float | None, *, is_clear: bool) -> Range | Gap:
        bounds, (_, is_top_cut, _, is_bottom_cut) = self._bounds(box), cut_edges(box, self._size)
        found = self._measured(bounds, (bool(is_top_cut), bool(is_bottom_cut)), expected, is_clear)
        if expected is None or (isinstance(found, Range) and found.distance < expected + BODY[0]):
            return found
        # The box of a walker who stops may shrink to the torso, while the scan still hits the legs.
        below = self._measured(bounds, (bool(is_top_cut), True), expected, False)
        return below if isinstance(below, Range) else found

    def _measured(
        self,
        bounds: tuple[float, float, float, float],
        cuts: tuple[bool, bool],
        expected: float | None,
        is_clear: bool,
    ) -> Range | Gap:
        x, depths, count, is_scan = beams_near(self._beams, bounds, cuts)
        if count < 0:
            # A beam that passes through the box may have gone over or under the mover.
            is_passed = np.any((self._open > bounds[0]) & (self._open < bounds[2]))
            return Gap.OTHER if is_passed else Gap.UNKNOWN
        order, known = depths.argsort(), math.nan if expected is None else float(expected)
        own, open_sides = target_surface(x[order], depths[order], count, is_scan, known, is_clear)
        if not len(own):
            return Gap.OTHER
        # The depths are sorted. A scan hits a walker's legs, so their mean is the walker's depth.
        first, middle, last = (float(own[len(own) * quarter // 4]) for quarter in (1, 2, 3))
        distance = float(own.sum()) / len(own) if is_scan else middle
        deviation = max(
            math.hypot(0.74 * (last - first), DEPTH_ERROR * distance), LEG_ERROR * is_scan
        )
        return Range(distance, deviation, len(own) / count, stands_out=open_sides < 2)

    def camera_step(self, motion: EgoMotion, last: np.ndarray) -> np.ndarray | None:
        """From this key frame's optical frame to the last one's, by the flow where beams end."""
        now, step = motion.now, motion.step
        across, down, depths = self._sample()
        if not step or not len(depths):
            return None
        rows, cols = step.flow.trust.shape
        pixels = self._camera.pixels(np.column_stack([across, down, np.ones_like(down)]))
        col, row = np.nan_to_num(pixels / self._size).clip(0, 0.999).T * [[cols], [rows]]
        depth: np.ndarray = np.zeros((rows, cols), np.float32)
        depth[row.astype(int), col.astype(int)] = depths
        # A level scan mostly hits upright surfaces, so the cells above a beam have its depth.
        depth = cv2.dilate(depth, np.ones((4, 1), np.uint8), anchor=(0, 0))
        ranged, earlier = (
            WorkingImage(replace(view.observation, depth=own), now.size)
            for view, own in ((now, depth), (step.earlier, 0 * depth))
        )
        rigid = fit_rigid(ranged, earlier, step.flow, np.ones((rows, cols), bool), last)
        return rigid.transform if rigid else None

    def _sample(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Some of the returns that the camera sees too."""
        across, down, depths = (
            each[:: self._step] for each in (self._across, self._down, self._depths)
        )
        seen = (down > self._view[1]) & (down < self._view[3])
        return across[seen], down[seen], depths[seen]

    def _columns(self, across: np.ndarray, count: int) -> np.ndarray:
        left, _, right, _ = self._view
        return ((across - left) * (count / (right - left))).astype(int).clip(0, count - 1)

    def _bounds(self, box: Box) -> tuple[float, float, float, float]:
        """The slopes of a box's left, top, right and bottom, at the middle of each."""
        (x, y), camera = box.centre, self._camera
        if self._is_pinhole:
            (fx, _, cx), (_, fy, cy), _ = camera.matrix.tolist()
            left, top = float(box.x - 0.5 - cx) / fx, float(box.y - 0.5 - cy) / fy
            return left, top, left + float(box.w) / fx, top + float(box.h) / fy
        pixels = np.array([[box.x, y], [x, box.y], [box.x + box.w, y], [x, box.y + box.h]])
        slopes = (pixels - 0.5 - camera.matrix[:2, 2]) / camera.matrix.diagonal()[:2]
        directions = camera.directions(pixels)
        exact = directions[:, :2] / np.maximum(directions[:, 2:], LEAST_FORWARD)
        slopes = np.where(np.isnan(exact), slopes, exact)
        (left, _), (_, top), (right, _), (_, bottom) = slopes.tolist()
        return left, top, right, bottom

    def _within_view(self, points: np.ndarray) -> np.ndarray:
        return _slopes(np.ascontiguousarray(points, np.float32), self._view[0], self._view[2])


@njit(cache=True, nogil=True, error_model="numpy")
def _slopes(points: np.ndarray, left: float, right: float) -> np.ndarray:
    """Rows of x / z, y / z and z, of the points between these slopes."""
    beams, count = np.empty((3, len(points)), np.float32), 0
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        if 0.02 < z < FARTHEST and left * z < x < right * z and abs(y) < FARTHEST:
            beams[0, count], beams[1, count], beams[2, count] = x / z, y / z, z
            count += 1
    return beams[:, :count].copy()


def _means(columns: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """One row, with 0 in the columns that have no value."""
    sums, counts = np.bincount(columns, values, count), np.bincount(columns, minlength=count)
    return np.asarray(sums / np.maximum(counts, 1), np.float32)[None]


def warm_up_beams() -> None:
    """Compiles or loads what the first scan would otherwise wait for."""
    x, depths, count, is_scan = beams_near(
        _slopes(np.ones((1, 3), "f4"), 0.0, 2.0), (0.0, 0.0, 2.0, 2.0), (True, True)
    )
    target_surface(x.copy(), depths.copy(), count, is_scan, 1.0, True)
    fit_growth(np.eye(2), np.eye(2), np.ones(2))
