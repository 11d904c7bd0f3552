"""Whether a mover would show in the picture: is it lit, sharp, more than noise, and live?"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import cv2
import numpy as np

from movdet_ros.core.boxes import Box
from movdet_ros.detection.masks import painted
from movdet_ros.motion.ego_motion import EgoMotion
from movdet_ros.motion.warping import warp
from movdet_ros.tracking.spatial.freeze_check import FreezeCheck, UnseenCheck
from movdet_ros.tracking.spatial.lasting import Lasting
from movdet_ros.tracking.spatial.ranging import Ranger

INTERVAL = 0.09  # Seconds between checks while the image is good.
TILES = 10, 6
# A tile has detail if this share of its pixels differ from their neighbours by so many levels.
DETAIL_SHARE, DETAIL_LEVELS = 0.03, 3
BLACK, WHITE = 20, 245
MOST_IGNORED, MOST_CLIPPED, LEAST_DETAIL = 0.5, 0.7, 0.12  # Shares of the view.
PLAIN_WALL = 2.0  # Metres. A surface this near may fill the view without showing any detail.
SURE_TRUST = 0.12  # The mean trust of a flow that noise alone does not reach.
LEAST_CORRELATION = 0.28  # Of the detail of two key frames. The flow finds some even in noise.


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
    # Movers enter from the sides, so far fewer columns than tiles may be lost.
    if is_clipped.mean() > MOST_CLIPPED or is_clipped.all(axis=0).mean() >= 0.4:
        if is_white.sum() > is_black.sum():
            return "images are mostly white: is the camera dazzled?"
        return "images are mostly black: is the lens covered, or the light out?"
    if has_detail.mean() < LEAST_DETAIL or has_detail.any(axis=0).mean() <= 0.5:
        is_wall = cv2.resize(nearness, TILES, interpolation=cv2.INTER_AREA) > 1 / PLAIN_WALL
        if (has_detail | is_wall).mean() < 0.5:
            return "images are blank or blurred: is the lens covered?"
        return ""
    if motion.step and cv2.mean(motion.step.flow.trust)[0] < SURE_TRUST:
        earlier = warp(motion.step.earlier.half_grey, motion.step.flow.vectors, motion.now.size)
        if _correlation(detail, _fine_detail(earlier)) < LEAST_CORRELATION:
            return "images show only noise"
    return ""


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    own, other, apart = (cv2.norm(each, cv2.NORM_L2SQR) for each in (first, second, first - second))
    return float((own + other - apart) / (2 * math.sqrt(own * other) + 1e-9))
