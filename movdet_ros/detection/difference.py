"""What changed between a frame and a reference, once the camera's motion and exposure are out."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from movdet_ros.detection.view import pooled
from movdet_ros.motion.camera_motion import warped

NEIGHBOURS = np.ones((3, 3), np.uint8)
RELIT_LEVELS = 6
LOCAL = (9, 9)


class PixelChange(NamedTuple):
    """`raw` is per pixel. `evidence` is per cell, and above 1 where noise cannot explain it."""

    raw: np.ndarray
    evidence: np.ndarray


def aligned(
    earlier: np.ndarray, homography: np.ndarray, current: np.ndarray
) -> tuple[np.ndarray, bool]:
    """The earlier image as the camera would see it now, and whether its exposure changed.

    What is new in view counts as unchanged.
    """
    unseen = ~covered(homography, earlier.shape, current.shape)
    moved = warped(earlier, homography)
    relit = cv2.LUT(moved, exposure_table(moved, current, unseen))
    shift = cv2.norm(relit, moved, cv2.NORM_L1) / moved.size
    return cv2.copyTo(current, unseen.view(np.uint8), relit), shift > RELIT_LEVELS


def covered(homography: np.ndarray, source: tuple[int, ...], goal: tuple[int, ...]) -> np.ndarray:
    """The goal's pixels that the warped source reaches, less a rim that resampling spoils."""
    right, bottom = source[1] - 3.0, source[0] - 3.0
    corners = np.array([[(2, 2), (right, 2), (right, bottom), (2, bottom)]])
    outline = cv2.perspectiveTransform(corners, homography).clip(-1e4, 1e4)
    mask = np.zeros(goal[:2], np.uint8)
    cv2.fillConvexPoly(mask, outline.round().astype(np.int32), (1,))
    return mask.view(bool)


def exposure_table(reference: np.ndarray, current: np.ndarray, unseen: np.ndarray) -> np.ndarray:
    """A tone curve per channel, fitted to the pixels that follow it: movers do not bend it."""
    # Noise in the samples would flatten the curve, so they are local means.
    known = ~unseen[6::12, 6::12]
    before, after = (
        cv2.blur(image, (5, 5))[6::12, 6::12][known].T.astype(np.float64)
        for image in (reference, current)
    )
    levels = np.arange(256.0)
    if before.shape[1] < 16:
        return np.repeat(levels.astype(np.uint8), 3).reshape(256, 1, 3)
    terms = np.stack([np.ones_like(before), before / 128 - 1, (before / 128 - 1) ** 2], axis=1)
    change = after - before
    unclipped = (after > 2) & (after < 253)
    error = change - _row_medians(change)
    for _ in range(3):
        spread = 2 * _row_medians(abs(error)) + 1
        weighted = terms * (unclipped / (1 + (error / spread) ** 2) ** 2)[:, None]
        normal = weighted @ terms.swapaxes(1, 2) + np.diag([1e-3, 0.1, 0.1])
        fit = np.linalg.solve(normal, weighted @ change[..., None])
        error = change - (fit * terms).sum(axis=1)
    curve = (
        levels + fit[:, 0] + fit[:, 1] * (levels / 128 - 1) + fit[:, 2] * (levels / 128 - 1) ** 2
    )
    return np.ascontiguousarray(curve.T.round().clip(0, 255).astype(np.uint8)).reshape(256, 1, 3)


def _row_medians(rows: np.ndarray) -> np.ndarray:
    """On so few values, `np.median` spends most of its time on its own checks."""
    middle = rows.shape[1] // 2
    return np.partition(rows, middle, axis=1)[:, middle, None]


def largest_channel(image: np.ndarray) -> np.ndarray:
    blue, green, red = cv2.split(image)
    return cv2.max(cv2.max(blue, green), red)


def pixel_change(
    reference: np.ndarray, current: np.ndarray, floor: float, relit: bool
) -> PixelChange:
    """`floor` is the least change, in grey levels, that counts as evidence."""
    raw = largest_channel(cv2.absdiff(current, reference))
    before, now = cv2.GaussianBlur(reference, (3, 3), 0), cv2.GaussianBlur(current, (3, 3), 0)
    change = largest_channel(cv2.absdiff(now, before))
    noise = float(np.percentile(pooled(change)[::2, ::2], 30))
    if relit:
        # No one tone curve fits clipped highlights and rare colours.
        change = cv2.min(change, _change_of_structure(before, now))
        floor *= 2
    # Imperfect alignment shows along edges, in proportion to their contrast.
    contrast = largest_channel(cv2.morphologyEx(before, cv2.MORPH_GRADIENT, NEIGHBOURS))
    excess = pooled(cv2.addWeighted(change, 1, contrast, -0.25, 0))
    return PixelChange(raw, cv2.blur(excess, (2, 2)) / np.float32(floor + 1.5 * noise))


def _change_of_structure(before: np.ndarray, now: np.ndarray) -> np.ndarray:
    """What is left when each neighbourhood may have a brightness and a contrast of its own."""
    a, b = (image - cv2.blur(image.astype(np.float32), LOCAL) for image in (before, now))
    gain = cv2.blur(a * b, LOCAL) / (cv2.blur(a * a, LOCAL) + 1)
    return largest_channel(cv2.convertScaleAbs(b - np.clip(gain, 0, 2) * a))
