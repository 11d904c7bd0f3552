"""Whether the picture is live: it must not repeat, or miss what the range sensor shows."""

from __future__ import annotations

import itertools
import zlib
from collections import deque

import cv2
import numpy as np

from movdet_ros.core.observation import Observation
from movdet_ros.motion.ego_motion import EgoMotion
from movdet_ros.motion.warping import warp
from movdet_ros.motion.working_image import cell_colours
from movdet_ros.numerics.quantiles import quantile
from movdet_ros.tracking.spatial.lasting import GRACE_SECONDS
from movdet_ros.tracking.spatial.ranging import COLUMNS

# A frame difference whose mean second derivative exceeds this is taken for sensor noise.
NOISE_LEVELS = 1.2
NOISE_WINDOW, SEGMENT = 480, 16  # Pixels.
LEAST_SPEED, LEAST_TURN_RATE = 0.05, 0.03  # Metres and radians a second.
SAME_LEVELS = 5  # By which a cell may change while its column counts as unchanged.
LEAST_EDGES = 0.01  # As a share of the cells.
GRADUAL = 1.2  # A smaller step of nearness is taken for the robot's own approach.
# A surface has appeared if it is this many times nearer, within so many metres and cells.
NEARER, APPEARED_WITHIN, APPEARED_CELLS = 1.3, 6.0, (4, 3)


class FreezeCheck:
    """A simulator repeats the image of a still scene. So a repeated image counts as frozen only if
    earlier ones had noise, or if odometry says that the camera moves."""

    def __init__(self) -> None:
        self._sums: deque[int] = deque(maxlen=16)  # A stalled driver may cycle through its buffers.
        self._pictures: deque[np.ndarray] = deque(maxlen=3)
        self._new_at, self._moves, self._is_frozen = 0.0, 0, False
        self._pose: tuple[float, np.ndarray] | None = None

    def fault(self, motion: EgoMotion) -> str:
        seen = motion.now.observation
        checksum = zlib.crc32(cell_colours(seen.frame).data)
        if checksum not in self._sums:
            self._sums.append(checksum)
            self._pictures.append(seen.frame.image)
            self._new_at, self._moves, self._is_frozen = seen.seconds, 0, False
            self._pose = None
            return ""
        self._follow_pose(seen)
        if seen.seconds - self._new_at > GRACE_SECONDS and not self._is_frozen:
            would_change = self._moves > 1 and _has_upright_edges(cell_colours(seen.frame))
            self._is_frozen = would_change or self._had_noise()
        return "images are frozen: the camera repeats its picture" * self._is_frozen

    def _follow_pose(self, seen: Observation) -> None:
        """Counts successive steps of the odometry, since one alone may be a jump."""
        pose, age = seen.late_pose or (seen.pose, 0.0)
        before = self._pose
        if pose is None or (before and seen.seconds - age - before[0] < 0.02):
            return
        self._pose = seen.seconds - age, pose
        if before:
            elapsed, change = self._pose[0] - before[0], pose - before[1]
            moves = (
                np.linalg.norm(change[:3, 3]) > LEAST_SPEED * elapsed
                or abs(change[:3, :3]).max() > LEAST_TURN_RATE * elapsed
            )
            self._moves = (self._moves + 1) * bool(moves)

    def _had_noise(self) -> bool:
        pictures = list(self._pictures)
        self._pictures.clear()
        return len(pictures) == 3 and all(
            _noise_between(*pair) > NOISE_LEVELS for pair in itertools.pairwise(pictures)
        )


def _has_upright_edges(cells: np.ndarray) -> bool:
    """A plain floor under a plain sky has none, and looks the same wherever the camera goes."""
    return bool(np.mean(cv2.absdiff(cells[:, 1:], cells[:, :-1]) > SAME_LEVELS) > LEAST_EDGES)


def _noise_between(earlier: np.ndarray, later: np.ndarray) -> float:
    """The noise level: the roughness of the smoothest parts of their difference, with or without
    flow compensation."""
    top, left = (max(side - NOISE_WINDOW, 0) // 2 for side in later.shape[:2])
    window = np.s_[top : top + NOISE_WINDOW, left : left + NOISE_WINDOW, 1]
    first, second = earlier[window].copy(), later[window].copy()
    if min(first.shape) < 4 * SEGMENT:
        return 0.0
    flow = cv2.DISOpticalFlow.create().calc(second, first, None)  # type: ignore[call-overload]
    views = np.array([second, first, warp(first, flow, (first.shape[1], len(first)))], np.float32)
    rows = views[:, ::4, : views.shape[2] // SEGMENT * SEGMENT].reshape(3, -1, SEGMENT)
    rows = rows[:, (rows.min(axis=(0, 2)) > 0) & (rows.max(axis=(0, 2)) < 255)]
    return quantile(abs(np.diff(rows[1:] - rows[0], 2)).mean(axis=2).min(axis=0), 0.1)


class UnseenCheck:
    """Finds a surface that has appeared to the range sensor in columns where the picture has not
    changed. Whatever the reason, the camera has missed a mover."""

    def __init__(self) -> None:
        self.fault, self.nearness = "", np.zeros((1, COLUMNS), np.float32)
        self._picture: np.ndarray | None = None
        self._usual, self._changed_at = self.nearness, np.zeros(COLUMNS)

    def add(self, seen: Observation, nearness: np.ndarray) -> None:
        picture, before, self.nearness = cell_colours(seen.frame), self.nearness, nearness
        if self._picture is None or before.shape != nearness.shape:
            self._picture, self._usual = picture, nearness
            self._changed_at[:], self.fault = seen.seconds, ""
            return
        has_changed = cv2.absdiff(picture, self._picture).max(axis=0).max(axis=1) > SAME_LEVELS
        self._picture = (
            picture if has_changed.all() else np.where(has_changed[:, None], picture, self._picture)
        )
        columns = np.flatnonzero(has_changed) * COLUMNS // len(has_changed)
        self._changed_at[
            np.convolve(np.bincount(columns, minlength=COLUMNS), (1, 1, 1), "same") > 0
        ] = seen.seconds
        # The two sensors may be a little out of step, and a reading may be wrong for one frame.
        is_settling = seen.seconds - self._changed_at < GRACE_SECONDS
        self._usual = np.where(is_settling, np.maximum(nearness, before), self._usual)
        is_gradual = (nearness > self._usual) & (nearness < GRADUAL * self._usual)
        self._usual[is_gradual] = nearness[is_gradual]
        least = np.maximum(NEARER * self._usual, 1 / APPEARED_WITHIN)
        appeared = (self._usual > 0) & (np.minimum(nearness, before) > least)
        block = np.ones((min(APPEARED_CELLS[0], len(nearness)), APPEARED_CELLS[1]), np.uint8)
        is_missed = appeared.any() and cv2.erode(appeared.view(np.uint8), block).any()
        self.fault = (
            "images are frozen or covered: they do not show what the range sensor does"
            * bool(is_missed)
        )
