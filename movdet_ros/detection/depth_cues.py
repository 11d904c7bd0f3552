"""Evidence of motion from depth. All of it is 0 where depth is unknown."""

from __future__ import annotations

import cv2
import numpy as np
from numba import njit

from movdet_ros.motion.ego_motion import KeyStep
from movdet_ros.motion.warping import remapped
from movdet_ros.motion.working_image import WorkingImage, grid, halved
from movdet_ros.numerics.quantiles import median

FINE_DEPTH_CUES = ("relief", "appeared")
DEPTH_CUES = ("has_depth", "nearness", "off_rigid", "approach")
LASTING_DEPTH_CUES = ("off_rigid_x", "off_rigid_y", "approach", "appeared")
NEIGHBOURS = np.ones((3, 3), np.uint8)
AROUND = 31, 1  # Along a row, a floor is equally far, so only what stands on it has relief.
Cues = dict[str, np.ndarray]


def depth_cues(now: WorkingImage, step: KeyStep) -> tuple[Cues, Cues]:
    """The fine cues and those of the cells, with 1 about the noise.

    `appeared` is positive where a surface is in space that was empty, and negative where one has
    left. That needs no texture. `approach` is how much nearer a point came than a still one would.
    """
    before, rigid = step.earlier.inverse_depth, step.rigid
    if rigid is None or before is None or not step.is_ranged:
        return (
            dict.fromkeys(FINE_DEPTH_CUES, np.zeros(now.half_grey.shape, np.float32)),
            dict.fromkeys(DEPTH_CUES + LASTING_DEPTH_CUES, np.zeros_like(step.flow.texture)),
        )
    expected, size = rigid.inverse_depth, before.shape[::-1]
    known = (expected > 0).astype(np.float32)
    places = cv2.scaleAdd(rigid.flow, 0.5, grid(size, 1))
    along = cv2.scaleAdd(cv2.resize(step.flow.vectors, size), 0.5, grid(size, 1))
    # Edges of depth are a pixel or two off, so only what no neighbour explains counts.
    nearest = remapped(cv2.dilate(before, NEIGHBOURS), places, cv2.INTER_NEAREST)
    farthest = remapped(cv2.erode(before, NEIGHBOURS), places, cv2.INTER_NEAREST)
    was_in_view = cv2.inRange(places, (0, 0), size) > 0  # type: ignore[call-overload]
    compared = (expected > 0) & (farthest > 0) & was_in_view
    spread = (nearest - farthest)[::3, ::3][compared[::3, ::3]]
    fine, cells = _compared(
        expected,
        cv2.blur(expected, AROUND) / (cv2.blur(known, AROUND) + np.float32(1e-3)),
        (nearest, farthest, remapped(before, along, cv2.INTER_NEAREST)),
        compared,
        (step.flow.vectors, rigid.flow),
        np.float32(1e-4 + 0.3 * median(spread)),
    )
    inverse, off_x, off_y, approach, appeared = cells
    has_depth = inverse > 0
    usual = np.float32(median(inverse[has_depth]) or 1)
    return dict(zip(FINE_DEPTH_CUES, fine, strict=True)), {
        "has_depth": 3 * halved(known),
        "nearness": 8 * np.log(np.where(has_depth, inverse / usual, np.float32(1))),
        "off_rigid_x": off_x,
        "off_rigid_y": off_y,
        "off_rigid": cv2.magnitude(off_x, off_y),
        "approach": approach,
        "appeared": appeared,
    }


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _compared(
    expected: np.ndarray,
    around: np.ndarray,
    earlier: tuple[np.ndarray, np.ndarray, np.ndarray],
    compared: np.ndarray,
    flows: tuple[np.ndarray, np.ndarray],
    floor: np.float32,
) -> tuple[np.ndarray, np.ndarray]:
    """Relief and `appeared` of each pixel. Then each cell's means over its pixels that have depth:
    of inverse depth, the flow off a still world's in x and y, `approach` and `appeared`."""
    (nearest, farthest, was), (measured, still) = earlier, flows
    rows, cols = measured.shape[:2]
    fine = np.zeros((2, 2 * rows, 2 * cols), np.float32)
    cells = np.zeros((5, rows, cols), np.float32)
    for row in range(rows):
        for col in range(cols):
            inverse, still_x, still_y, approach, appeared = 0.0, 0.0, 0.0, 0.0, 0.0
            known, followed, seen = 0, 0, 0
            for corner in range(4):
                y, x = 2 * row + corner // 2, 2 * col + corner % 2
                own = expected[y, x]
                if own <= 0:
                    continue
                noise = floor + 0.01 * own
                fine[0, y, x] = 40 * (own - around[y, x]) / (own + around[y, x])
                inverse, known = inverse + own, known + 1
                still_x, still_y = still_x + still[y, x, 0], still_y + still[y, x, 1]
                if was[y, x] > 0:
                    approach += min(max((own - was[y, x]) / noise, -8), 8)
                    followed += 1
                if compared[y, x]:
                    gap = max(own - nearest[y, x], 0) - max(farthest[y, x] - own, 0)
                    fine[1, y, x] = min(max(gap / noise, -30), 30)
                    appeared, seen = appeared + fine[1, y, x], seen + 1
            if known:
                cells[0, row, col] = inverse / known
                cells[1, row, col] = 5 * (measured[row, col, 0] - still_x / known)
                cells[2, row, col] = 5 * (measured[row, col, 1] - still_y / known)
                cells[3, row, col] = 2 * approach / max(followed, 1)
                cells[4, row, col] = appeared / max(seen, 1)
    return fine, cells
