"""From a mask to the box, or the boxes, around it."""

from __future__ import annotations

import cv2
import numpy as np

from movdet_ros.core.boxes import Box

FRINGE = 0.0075  # The share of a mask that is left out on each side.
WAIST = 0.55
UPRIGHT = 1.3, 5.0


def mask_extent(mask: np.ndarray) -> Box:
    (left, right), (top, bottom) = (
        np.searchsorted(np.cumsum(mask.sum(axis=axis)) / mask.sum(), (FRINGE, 1 - FRINGE))
        for axis in (0, 1)
    )
    return Box(float(left), float(top), float(right - left + 1), float(bottom - top + 1))


def without_specks(mask: np.ndarray) -> np.ndarray:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    areas = stats[1:, cv2.CC_STAT_AREA]
    return np.concatenate([[False], areas > 0.1 * areas.max(initial=0)])[labels]


def side_by_side(mask: np.ndarray) -> list[Box]:
    """The mask's extent, cut where upright targets touch only at a narrow waist."""
    heights = cv2.blur(mask.sum(axis=0, dtype=np.float32)[None], (3, 1))[0]
    shoulders = np.minimum(
        np.maximum.accumulate(heights), np.maximum.accumulate(heights[::-1])[::-1]
    )
    relative = np.where(shoulders > 0.5 * heights.max(), heights / np.maximum(shoulders, 1e-6), 1)
    cut = int(relative.argmin())
    if relative[cut] < WAIST:
        right = [box.shifted(cut, 0) for box in side_by_side(mask[:, cut:])]
        parts = side_by_side(mask[:, :cut]) + right
        if all(UPRIGHT[0] < box.h / box.w < UPRIGHT[1] for box in parts):
            return parts
    return [mask_extent(mask)]
