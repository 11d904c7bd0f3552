"""Whether a mover would show in the picture: is it lit, sharp, more than noise, and live?"""

from __future__ import annotations

import itertools
import math
import zlib
from collections import deque
from collections.abc import Callable, Sequence

import cv2
import numpy as np

from movdet_ros.core.boxes import Box
from movdet_ros.core.observation import Observation
from movdet_ros.detection.masks import painted
from movdet_ros.motion.ego_motion import EgoMotion
from movdet_ros.motion.flow import warp
from movdet_ros.motion.working_image import cell_colours
from movdet_ros.numerics.quantiles import quantile
from movdet_ros.tracking.spatial.lasting import GRACE_SECONDS, Lasting
from movdet_ros.tracking.spatial.ranging import COLUMNS, Ranger

INTERVAL = 0.09  # The least seconds between two looks at a picture that was good.
TILES = 10, 6
# A tile has detail if this share of its pixels differ from their neighbours by so many levels.
DETAIL_SHARE, DETAIL_LEVELS = 0.03, 3
BLACK, WHITE = 20, 245
MOST_IGNORED, MOST_CLIPPED, LEAST_DETAIL = 0.5, 0.7, 0.12  # Shares of the view.
PLAIN_WALL = 2.0  # Metres. A surface this near may fill the view without showing any detail.
LEAST_CORRELATION = 0.28  # Of the detail of two key frames. The flow finds some even in noise.
# The mean second difference of the change between two frames, from which it is a sensor's noise.
NOISE_LEVELS = 1.2
NOISE_WINDOW, SEGMENT = 480, 16  # Pixels.
LEAST_SPEED, LEAST_TURN_RATE = 0.05, 0.03  # Metres and radians a second.
SAME_LEVELS = 5  # By which a cell may change while its column counts as unchanged.
# A surface has appeared if it is this many times nearer, within so many metres and cells.
NEARER, APPEARED_WITHIN, APPEARED_CELLS = 1.3, 6.0, (4, 3)


class PictureCheck:
    def __init__(self) -> None:
        self._quality, self._found = Lasting(), ""
        self._judged_at = self._compared_at = -math.inf
        self._freeze, self._unseen = FreezeCheck(), UnseenCheck()

    def fault(
        self, motion: EgoMotion, ranger: Ranger | None, ignored: Callable[[], Sequence[Box]]
    ) -> str:
        seen, is_first = motion.now.observation, self._judged_at == -math.inf
        if ranger and seen.seconds - self._compared_at >= INTERVAL:
            self._compared_at = seen.seconds
            self._unseen.add(seen, ranger.nearness())
        is_cut = (motion.is_key or motion.is_corrupt) and not (motion.step or is_first)
        if is_cut or (
            motion.is_key and (self._found or seen.seconds - self._judged_at >= INTERVAL)
        ):
            self._judged_at = seen.seconds
            self._found = _quality_fault(motion, self._unseen.nearness, ignored())
            self._found = self._found or "images do not follow from one another" * is_cut
        frozen = self._freeze.fault(motion)
        return self._quality.fault(self._found, seen.seconds) or frozen or self._unseen.fault


def _fine_detail(grey: np.ndarray) -> np.ndarray:
    return cv2.addWeighted(grey, 1, cv2.blur(grey, (3, 3)), -1, 0, dtype=cv2.CV_32F)


def _per_tile(values: np.ndarray) -> np.ndarray:
    """Means. OpenCV takes them fast only over whole numbers of pixels."""
    rows, cols = (
        side // count * count for side, count in zip(values.shape, TILES[::-1], strict=True)
    )
    return cv2.resize(values[:rows, :cols], TILES, interpolation=cv2.INTER_AREA)


def _quality_fault(motion: EgoMotion, nearness: np.ndarray, ignored: Sequence[Box]) -> str:
    grey = motion.now.half_grey
    detail, watched = _fine_detail(grey), np.ones(TILES[::-1], bool)
    if ignored:
        hidden = painted(list(ignored), grey.shape)
        if hidden.mean() > MOST_IGNORED:
            return "ignore_regions cover most of the view"
        watched = _per_tile(hidden.astype(np.float32)) < 0.5
    is_sharp = cv2.compare(abs(detail), DETAIL_LEVELS, cv2.CMP_GE)  # type: ignore[call-overload]
    has_detail, level = (_per_tile(is_sharp) > 255 * DETAIL_SHARE) & watched, _per_tile(grey)
    is_black, is_white = ~has_detail & (level < BLACK), ~has_detail & (level > WHITE)
    is_clipped = is_black | is_white | ~watched
    # Movers come from the sides, so half of the columns is too much to lose.
    if is_clipped.mean() > MOST_CLIPPED or is_clipped.all(axis=0).mean() >= 0.4:
        if is_white.sum() > is_black.sum():
            return "images are mostly white: is the camera dazzled?"
        return "images are mostly black: is the lens covered, or the light out?"
    if has_detail.mean() < LEAST_DETAIL or has_detail.any(axis=0).mean() <= 0.5:
        is_wall = cv2.resize(nearness, TILES, interpolation=cv2.INTER_AREA) > 1 / PLAIN_WALL
        if (has_detail | is_wall).mean() < 0.5:
            return "images are blank or blurred: is the lens covered?"
        return ""
    if motion.step:
        earlier = warp(motion.step.earlier.half_grey, motion.step.flow.vectors, motion.now.size)
        if _correlation(detail, _fine_detail(earlier)) < LEAST_CORRELATION:
            return "images show only noise"
    return ""


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    own, other, apart = (cv2.norm(each, cv2.NORM_L2SQR) for each in (first, second, first - second))
    return float((own + other - apart) / (2 * math.sqrt(own * other) + 1e-9))


class FreezeCheck:
    """A picture that repeats is a still scene to a simulator. It is frozen if the camera had
    noise, or if odometry says that the camera moves. It stays so until a new one comes."""

    def __init__(self) -> None:
        self._sums: deque[int] = deque(maxlen=16)  # A stalled driver may go round its buffers.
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
            self._is_frozen = self._moves > 1 or self._had_noise()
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


def _noise_between(earlier: np.ndarray, later: np.ndarray) -> float:
    """How rough their difference is in its smoothest parts, with or without the flow taken out."""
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
        least = np.maximum(NEARER * self._usual, 1 / APPEARED_WITHIN)
        appeared = (self._usual > 0) & (np.minimum(nearness, before) > least)
        block = np.ones((min(APPEARED_CELLS[0], len(nearness)), APPEARED_CELLS[1]), np.uint8)
        is_missed = appeared.any() and cv2.erode(appeared.view(np.uint8), block).any()
        self.fault = (
            "images are frozen or covered: they do not show what the range sensor does"
            * bool(is_missed)
        )
