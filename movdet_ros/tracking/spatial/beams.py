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
from movdet_ros.numerics.quantiles import median
from movdet_ros.tracking.spatial.ranging import BLOCKED, COLUMNS, FLANK, Gap, Range, is_at, range_of
from movdet_ros.tracking.spatial.target import LEAST_FORWARD, cut_edges

SLACK = 0.05  # A box's error, as a share of its sides.
LEAST_SHARE = 0.15  # Of the beams in a box, that a target must stop.
BODY = 0.5  # Metres. Legs and arms of one target lie within this, plus a share of the distance.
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
        counts = np.bincount(columns, minlength=COLUMNS)
        return (np.bincount(columns, weights, COLUMNS) / np.maximum(counts, 1)).astype("f4")[None]

    def readings(self) -> np.ndarray:
        return self._depths[None, :: self._step]

    def measure(self, box: Box, expected: float | None, *, is_clear: bool) -> Range | Gap:
        left, top, right, bottom = self._bounds(box)
        width, height, (_, is_top_cut, _, is_bottom_cut) = (
            right - left,
            bottom - top,
            cut_edges(box, self._size),
        )
        place = (self._across - left) / max(width, 1e-6)
        near = np.flatnonzero(abs(place - 0.5) < 0.6 + FLANK)
        place, down, depths = place[near], self._down[near], self._depths[near]
        # A mover that the frame's edge cuts goes on beyond it.
        is_level = (is_top_cut | (down > top - SLACK * height)) & (
            is_bottom_cut | (down < bottom + SLACK * height)
        )
        in_columns = abs(place - 0.5) < 0.5 + SLACK
        inside = is_level & in_columns
        if not inside.any():
            # Beams that go on may have passed over or under the mover.
            is_passed = in_columns.any() or np.any((self._open > left) & (self._open < right))
            return Gap.OTHER if is_passed else Gap.UNKNOWN
        is_cloud = self._is_cloud(down[inside], height)
        if is_cloud:
            # The floor is at a box's foot, and what hides a mover mostly hides its lower part.
            is_level &= (down > top + 0.1 * height) & (down < bottom - 0.25 * height)
            inside &= is_level
        flanks = [is_level & side for side in (place < -0.1, place > 1.1)]
        count = np.count_nonzero(inside)
        place, own = place[inside], depths[inside]
        is_background = _is_background(place, own, [depths[flank] for flank in flanks])
        found = _surface(own[~is_background], count, expected, is_clear)
        stands_out = found is not None
        if found is None and expected is not None:
            found = _surface(own[is_at(own, expected)], count, expected, is_clear=False)
        if found is None:
            return Gap.OTHER
        distance = float(found.mean())
        if expected is not None and distance > expected + _reach(expected):
            beside = [depths[flank] for flank in flanks]
            if any(2 * np.count_nonzero(is_at(each, distance)) > len(each) for each in beside):
                return Gap.OTHER
        measured = range_of(found, count, stands_out=stands_out)
        if is_cloud:
            return measured
        return measured._replace(distance=distance, deviation=max(measured.deviation, LEG_ERROR))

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

    @staticmethod
    def _is_cloud(down: np.ndarray, height: float) -> bool:
        """A scan has at most a few rows in a box: one for each surface that it meets."""
        rows = np.bincount(((down - down.min()) / max(height, 1e-6) * 8).clip(0, 8).astype(int))
        return np.count_nonzero(rows) > 5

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


def _reach(distance: float) -> float:
    return BODY + 0.05 * distance


def _is_background(place: np.ndarray, depths: np.ndarray, flanks: list[np.ndarray]) -> np.ndarray:
    """Whether each beam ends on a wall that runs from one flank to the other."""
    inverses = [1 / median(flank) for flank in flanks if len(flank)]
    if not inverses:
        return np.zeros(len(depths), bool)
    # Along a wall, inverse depth is linear in the slope.
    share = (place + 0.1 + FLANK / 2) / (1.2 + FLANK)
    return is_at(depths, 1 / (inverses[0] + share * (inverses[-1] - inverses[0])))


def _surface(
    depths: np.ndarray, count: int, expected: float | None, is_clear: bool
) -> np.ndarray | None:
    """The depths near the expected one, or else the nearest group that is large enough."""
    fewest = max(LEAST_SHARE * count, 1)
    if expected is not None:
        own = depths[abs(depths - expected) < _reach(expected)]
        if len(own) >= fewest / 2:
            return own
        if not is_clear:
            return None
    depths = np.sort(depths)
    ends = np.searchsorted(depths, depths + BODY + 0.05 * depths)
    starts = np.flatnonzero(ends - np.arange(len(depths)) >= fewest)
    return depths[starts[0] : ends[starts[0]]] if len(starts) else None
