"""What a scanner's or a lidar's beams say about a box, and about the camera's own motion."""

from __future__ import annotations

from dataclasses import replace

import cv2
import numpy as np

from movdet_ros.core.boxes import Box
from movdet_ros.core.camera import Camera
from movdet_ros.core.points import FARTHEST, Points
from movdet_ros.motion.ego_motion import EgoMotion
from movdet_ros.motion.rigid import fit_rigid
from movdet_ros.motion.working_image import WorkingImage
from movdet_ros.tracking.spatial.ranging import (
    BLOCKED,
    COLUMNS,
    FLANK,
    Gap,
    Range,
    range_of,
)
from movdet_ros.tracking.spatial.surfaces import SLACK, surfaces_of, target_among
from movdet_ros.tracking.spatial.target import LEAST_FORWARD, cut_edges

MISSED_LEGS = 0.15  # A box may end this share of its height above the legs that a scan meets.
HIGHEST_SCAN = 1.5  # Metres. A mover that reached further below a beam would be under the floor.
STRIPS = 10  # Coverage is counted in so many upright strips of the view.
LEAST_MOVE = 0.005  # Metres or radians.
MOST_SAMPLED = 4000
# A swinging leg is this many metres from where its walker is.
LEG_ERROR = 0.08


class BeamRanger:
    """Works on slopes, x / z and y / z, since beams also meet a mover below the picture's edge."""

    is_sparse = True

    def __init__(self, points: Points, camera: Camera, size: tuple[int, int]) -> None:
        self.age, self._camera, self._size = points.age, camera, size
        self._view = self._bounds(Box(0, 0, *size))
        self._across, self._down, self._depths = self._within_view(points.returns)
        self._ends, self._open = points.open_ends, self._within_view(points.open_ends)[0]
        self._step = len(self._depths) // MOST_SAMPLED | 1

    def moved(self, transform: np.ndarray) -> BeamRanger:
        """The same beams, seen from where the camera is now."""
        if abs(transform - np.eye(4)).max() < LEAST_MOVE:
            return self
        z = self._depths
        points = Points(np.array([self._across * z, self._down * z, z]).T, self._ends, self.age)
        return BeamRanger(points.moved(transform), self._camera, self._size)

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
        left, top, right, bottom = self._bounds(box)
        width, height = max(right - left, 1e-6), max(bottom - top, 1e-6)
        reach = (0.6 + FLANK) * width
        near = np.flatnonzero(abs(self._across - (left + right) / 2) < reach)
        # Each beam's place in the box, from 0 to 1 in x and y.
        x, y = (self._across[near] - left) / width, (self._down[near] - top) / height
        depths, in_columns = self._depths[near], abs(x - 0.5) < 0.5 + SLACK
        if not in_columns.any():
            # Beams that go on may have passed over or under the mover.
            is_passed = np.any((self._open > left) & (self._open < right))
            return Gap.OTHER if is_passed else Gap.UNKNOWN
        is_cloud = _is_cloud(y[in_columns], depths[in_columns])
        if is_cloud:
            # The floor is at a box's foot, and what hides a mover mostly hides its lower part.
            is_level = may_be_own = (y > 0.1) & (y < 0.75)
        else:
            # A mover that the frame's edge cuts goes on beyond it.
            _, is_top_cut, _, is_bottom_cut = cut_edges(box, self._size)
            is_level = (is_top_cut | (y > -SLACK)) & (is_bottom_cut | (y < 1 + MISSED_LEGS))
            may_be_own = is_level & ((1 - y) * height * depths < HIGHEST_SCAN)
        count = np.count_nonzero(is_level & in_columns)
        surfaces = surfaces_of(x[may_be_own], depths[may_be_own], count, is_scan=not is_cloud)
        chosen = target_among(surfaces, expected, is_clear=is_clear)
        if chosen is None:
            return Gap.OTHER
        found = chosen.depths
        measured = range_of(found, count, stands_out=chosen.open_sides < 2)
        if is_cloud:
            return measured
        deviation = max(measured.deviation, LEG_ERROR)
        return measured._replace(distance=float(found.mean()), deviation=deviation)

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
        # What a level scan meets is mostly upright, so the cells above a beam are as far.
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
        pixels = np.array([[box.x, y], [x, box.y], [box.x + box.w, y], [x, box.y + box.h]])
        slopes = (pixels - 0.5 - camera.matrix[:2, 2]) / camera.matrix.diagonal()[:2]
        if camera.is_fisheye or camera.distortion.any():
            directions = camera.directions(pixels)
            exact = directions[:, :2] / np.maximum(directions[:, 2:], LEAST_FORWARD)
            slopes = np.where(np.isnan(exact), slopes, exact)
        (left, _), (_, top), (right, _), (_, bottom) = slopes.tolist()
        return left, top, right, bottom

    def _within_view(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        x, y, z = points.T
        with np.errstate(all="ignore"):
            across = x / z
        left, _, right, _ = self._view
        kept = np.flatnonzero((across > left) & (across < right) & (z > 0.02) & (z < FARTHEST))
        kept = kept[abs(y[kept]) < FARTHEST]
        depths = z[kept]
        return across[kept], y[kept] / depths, depths


def _means(columns: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """One row, with 0 in the columns that have no value."""
    sums, counts = np.bincount(columns, values, count), np.bincount(columns, minlength=count)
    return np.asarray(sums / np.maximum(counts, 1), np.float32)[None]


def _is_cloud(y: np.ndarray, depths: np.ndarray) -> bool:
    """A scan meets a box in one row for each distance. A cloud has several rows at one."""
    inside = (y > 0) & (y < 1)
    rows, layers = (8 * y[inside]).astype(int), (4 * np.log(depths[inside] / 0.02)).astype(int)
    filled = np.bincount(8 * layers + rows, minlength=8 * 40).reshape(-1, 8) > 0
    return bool(filled.sum(axis=1).max() > 3)
