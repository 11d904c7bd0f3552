"""The camera's own motion between two frames, as a homography fitted to tracked corners."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from movdet_ros.core.boxes import Box

FEWEST_POINTS, FEWEST_FOR_PERSPECTIVE = 8, 20
INLIER_PIXELS = 1.0
STILL_PIXELS, STILL_SHARE = 0.12, 0.25
LK_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.03)


class Effort(NamedTuple):
    """Frames far apart in time need more corners and levels. Tracking `both_ways` weeds out false
    matches, which RANSAC can bear but a test for parallax cannot."""

    corners: int
    levels: int
    both_ways: bool


THOROUGH, QUICK = Effort(260, 4, True), Effort(110, 2, False)


@dataclass(frozen=True)
class CameraMotion:
    """`homography` takes pixels of the earlier frame to the later one; so do the matched points."""

    homography: np.ndarray
    earlier: np.ndarray
    later: np.ndarray

    @property
    def support(self) -> float:
        """About how many points agree with the homography."""
        return float(np.exp(-(self.misfit() ** 2).sum(axis=1) / INLIER_PIXELS**2).sum())

    def misfit(self) -> np.ndarray:
        """How far each point ended from where the homography puts it, (N, 2)."""
        return self.later - transformed(self.earlier, self.homography)


def transformed(points: np.ndarray, homography: np.ndarray) -> np.ndarray:
    projected = points @ homography[:, :2].T + homography[:, 2]
    return projected[:, :2] / projected[:, 2:]


def warped(image: np.ndarray, homography: np.ndarray, how: int = cv2.INTER_LINEAR) -> np.ndarray:
    """The image moved by the homography, with edge pixels for what comes into view."""
    size, rim = (image.shape[1], image.shape[0]), cv2.BORDER_REPLICATE
    if abs(homography[2] - (0, 0, 1)).max() < 1e-9:
        return cv2.warpAffine(image, homography[:2], size, flags=how, borderMode=rim)
    return cv2.warpPerspective(image, homography, size, flags=how, borderMode=rim)


def carried(box: Box, homography: np.ndarray) -> Box:
    """Where a box that stands still in the world appears after the camera has moved."""
    if is_still(homography):
        return box
    cx, cy = box.centre
    rim = np.array([(box.x, cy), (box.x + box.w, cy), (cx, box.y), (cx, box.y + box.h)])
    left, right, top, bottom = moved = transformed(rim, homography)
    cx, cy = moved.mean(axis=0)
    return Box.around(cx, cy, np.hypot(*(right - left)), np.hypot(*(bottom - top)))


def corner_shifts(homography: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """How the homography moves the four corners of an image of this shape."""
    corners = np.array([(0, 0), (shape[1], 0), (0, shape[0]), (shape[1], shape[0])], float)
    return transformed(corners, homography) - corners


def is_still(homography: np.ndarray) -> bool:
    return np.array_equal(homography, np.eye(3))


def largest_shift(homography: np.ndarray, shape: tuple[int, ...]) -> float:
    return float(np.linalg.norm(corner_shifts(homography, shape), axis=1).max())


def estimate_motion(
    earlier: np.ndarray,
    later: np.ndarray,
    *,
    perspective: bool = True,
    effort: Effort = THOROUGH,
    corners: np.ndarray | None = None,
) -> CameraMotion:
    """From two grey images. With too little texture to tell, the camera is taken as still.

    `corners` are those of the later image, where some are known already.
    """
    if corners is None or len(corners) < effort.corners / 2:
        corners = _spread_corners(later, effort.corners)
    starts = ends = corners[:: max(round(len(corners) / effort.corners), 1)].copy()
    if len(ends) < FEWEST_POINTS or _mostly_at_rest(earlier, later, ends):
        return CameraMotion(np.eye(3), starts, ends)
    starts, ends = matched_points(_at_exposure_of(later, earlier), later, ends, effort)
    return CameraMotion(_fit(starts, ends, later.shape, perspective), starts, ends)


def estimate_large_motion(earlier: np.ndarray, later: np.ndarray) -> CameraMotion:
    """For frames that may lie further apart than corners can be tracked."""
    direct = estimate_motion(earlier, later)
    if direct.support > THOROUGH.corners / 2:
        return direct
    taper = cv2.createHanningWindow(later.shape[::-1], cv2.CV_32F)
    (dx, dy), _ = cv2.phaseCorrelate(earlier.astype(np.float32), later.astype(np.float32), taper)
    jump = np.array([[1, 0, round(dx)], [0, 1, round(dy)], [0, 0, 1]], float)
    rest = estimate_motion(warped(earlier, jump), later, effort=THOROUGH._replace(levels=1))
    jumped = CameraMotion(rest.homography @ jump, rest.earlier - jump[:2, 2], rest.later)
    # Few points agree, so the pictures themselves decide. A target must not, hence the cap.
    before, now = (cv2.GaussianBlur(x, (5, 5), 0) for x in (_at_exposure_of(later, earlier), later))
    return min(
        (direct, jumped, replace(direct, homography=jump), replace(direct, homography=np.eye(3))),
        key=lambda motion: np.minimum(
            cv2.absdiff(warped(before, motion.homography), now), 20
        ).mean(),
    )


def _mostly_at_rest(earlier: np.ndarray, later: np.ndarray, corners: np.ndarray) -> bool:
    """A glance at a few corners, which spares a fixed camera the full search."""
    few = np.ascontiguousarray(corners[:: max(len(corners) // 30, 1)])
    moved, found, error = cv2.calcOpticalFlowPyrLK(  # type: ignore[call-overload]
        later, earlier, few, None, winSize=(16, 16), maxLevel=0, criteria=LK_STOP
    )
    at_rest = (np.linalg.norm(moved - few, axis=1) < STILL_PIXELS / 2) & (error.ravel() < 8)
    return bool(np.mean(at_rest & found.ravel().astype(bool)) > 0.5)


def _at_exposure_of(model: np.ndarray, grey: np.ndarray) -> np.ndarray:
    (mean, spread), (own_mean, own_spread) = cv2.meanStdDev(model), cv2.meanStdDev(grey)
    gain = (spread.item() + 1) / (own_spread.item() + 1)
    return cv2.addWeighted(grey, gain, grey, 0, mean.item() - gain * own_mean.item())


def _spread_corners(grey: np.ndarray, count: int) -> np.ndarray:
    """The best corner of each grid cell, so that a textured target cannot outvote the rest."""
    cell = max(round((grey.size / count) ** 0.5), 6)
    strength = cv2.cornerMinEigenVal(grey, 5)[3:-3, 3:-3]
    rows, cols = strength.shape[0] // cell, strength.shape[1] // cell
    cells = strength[: rows * cell, : cols * cell].reshape(rows, cell, cols, cell)
    cells = cells.swapaxes(1, 2).reshape(rows, cols, cell * cell)
    best = cells.argmax(axis=2)
    row, col = np.nonzero(cells.max(axis=2) > 2e-5)
    y, x = np.divmod(best[row, col], cell)
    return np.stack([col * cell + x + 3, row * cell + y + 3], axis=1).astype(np.float32)


def matched_points(
    earlier: np.ndarray, later: np.ndarray, ends: np.ndarray, effort: Effort, window: int = 16
) -> tuple[np.ndarray, np.ndarray]:
    """The starts and the ends of those points that are found in the earlier image."""

    def follow(source: np.ndarray, goal: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, ...]:
        return cv2.calcOpticalFlowPyrLK(  # type: ignore[call-overload]
            source,
            goal,
            points,
            None,
            winSize=(window, window),
            maxLevel=effort.levels,
            criteria=LK_STOP,
        )

    starts, found, _ = follow(later, earlier, ends)
    good = found.ravel().astype(bool)
    if effort.both_ways:
        back, found, _ = follow(earlier, later, starts)
        good &= found.ravel().astype(bool) & (np.linalg.norm(back - ends, axis=1) < 1)
    return starts[good], ends[good]


def _fit(
    starts: np.ndarray, ends: np.ndarray, shape: tuple[int, ...], perspective: bool
) -> np.ndarray:
    """The simplest model that does about as well: extra freedom would bend towards the movers."""
    best: np.ndarray = np.eye(3)
    if len(starts) < FEWEST_POINTS:
        return best

    # Water or traffic can outvote the ground, but many points at rest are no accident.
    if np.mean(np.linalg.norm(ends - starts, axis=1) < STILL_PIXELS) > STILL_SHARE:
        return best

    def support(homography: np.ndarray | None) -> float:
        if homography is None or not _is_plausible(homography, shape):
            return 0.0
        return CameraMotion(homography, starts, ends).support

    agreeing = CameraMotion(best, starts, ends).support
    rigid, _ = cv2.estimateAffinePartial2D(starts, ends, ransacReprojThreshold=INLIER_PIXELS)
    rigid = None if rigid is None else np.vstack([rigid, (0, 0, 1)])
    if (votes := support(rigid)) > max(1.003 * agreeing, FEWEST_POINTS / 2):
        best, agreeing = rigid, votes
    needed = max((1.03 + 5 / len(starts)) * agreeing, FEWEST_POINTS / 2)
    if perspective and len(starts) >= max(FEWEST_FOR_PERSPECTIVE, needed):
        full, _ = cv2.findHomography(starts, ends, cv2.RANSAC, INLIER_PIXELS, maxIters=300)
        if support(full) > needed:
            best = full
    return best


def _is_plausible(homography: np.ndarray, shape: tuple[int, ...]) -> bool:
    """No camera folds the frame, or changes a part of it to half or twice its size."""
    corners = np.array([(0, 0, 1), (shape[1], 0, 1), (0, shape[0], 1), (shape[1], shape[0], 1)])
    depth = corners @ homography[2]
    areas = np.linalg.det(homography) / np.maximum(depth, 1e-6) ** 3
    return bool(np.all((areas > 0.4) & (areas < 2.5)))
