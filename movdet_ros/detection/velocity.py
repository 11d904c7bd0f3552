"""How far a mover has come since the last key frame, also where it has outrun the flow."""

from __future__ import annotations

import math

import numpy as np
from numba import njit

from movdet_ros.core.boxes import Box
from movdet_ros.motion.ego_motion import KeyStep
from movdet_ros.motion.flow import at_level_of
from movdet_ros.motion.working_image import CELL, WorkingImage

SAMPLES, REACH = 128, 0.35  # The search's reach is a share of the frame's longer side.
MOST_SIDES = 5  # It reaches no further than so many times the mover's own size.
ROUGH_SAMPLES = 24  # These pick the best shift along each row, and all then judge it.
GOLDEN = 0.618034
UNSEEN = 255.0  # The difference of what was out of view.
SLACK = 12  # Samples.
NOISE_LEVELS = 7.0  # A mean difference up to this is a match.
# A shift explains a mover if it leaves this share of the difference that standing still leaves.
WELL_EXPLAINED, EXPLAINED, PARTLY_EXPLAINED = 0.35, 0.5, 0.8


class ShiftMeter:
    """For the movers of one key frame, whose cells `mask` holds."""

    def __init__(self, now: WorkingImage, step: KeyStep, mask: np.ndarray) -> None:
        earlier = at_level_of(now.half_planes, step.earlier.half_planes)
        self._maps = now.half_planes, earlier, mask, step.flow.vectors, step.plane_flow

    def shift(self, box: Box, flow: np.ndarray) -> np.ndarray | None:
        """Back to the last key frame in working pixels, without the camera's motion. `flow` is
        the flow's estimate, which is kept unless it fails to match the mover's pixels."""
        rows, cols = box.rescaled(1 / CELL, 1 / CELL).pixels()
        bounds = rows.start, rows.stop, cols.start, cols.stop
        standing, flowing, searched, dx, dy = _compared(*self._maps, bounds)
        if searched < min(EXPLAINED * standing, PARTLY_EXPLAINED * flowing):
            return np.array([dx, dy])
        return flow if flowing <= max(PARTLY_EXPLAINED * standing, NOISE_LEVELS) else None


@njit(cache=True, nogil=True)
def _compared(
    image: np.ndarray,
    earlier: np.ndarray,
    mask: np.ndarray,
    flow: np.ndarray,
    plane_flow: np.ndarray,
    bounds: tuple[int, int, int, int],
) -> tuple[float, float, float, float, float]:
    """The mean difference if the mover stood, under the flow and at the best shift; that shift."""
    top, bottom, left, right = bounds
    own = mask[top:bottom, left:right]
    if own.size == 0:
        return 0.0, 0.0, UNSEEN, 0.0, 0.0
    rows, cols = np.nonzero(own >= 0.85 * own.max())
    count = min(4 * len(rows), SAMPLES)
    colours, still, flowed = np.empty((count, 3)), np.empty((count, 2)), np.empty((count, 2))
    for i in range(count):
        # The golden ratio spreads any run of consecutive samples over the mover.
        pick = int(i * GOLDEN % 1 * len(rows))
        row, col = rows[pick] + top, cols[pick] + left
        x, y = 2 * col + i % 2, 2 * row + i // 2 % 2
        for channel in range(3):
            colours[i, channel] = image[channel, y, x]
        still[i, 0], still[i, 1] = x + plane_flow[row, col, 0] / 2, y + plane_flow[row, col, 1] / 2
        flowed[i, 0], flowed[i, 1] = x + flow[row, col, 0] / 2, y + flow[row, col, 1] / 2
    # A thin mover shares its cells with the ground, which has not changed.
    changes = np.empty(count)
    for i in range(count):
        changes[i] = _difference(earlier, colours[i : i + 1], still[i : i + 1], 0, 0, UNSEEN)
    kept = np.flatnonzero(changes >= 0.99 * changes[changes < UNSEEN].sum() / count)
    colours, still, flowed = colours[kept], still[kept], flowed[kept]
    standing = _difference(earlier, colours, still, 0, 0, UNSEEN)
    flowing = _difference(earlier, colours, flowed, 0, 0, UNSEEN)
    if flowing <= max(WELL_EXPLAINED * standing, NOISE_LEVELS) and flowing < UNSEEN:
        return standing, flowing, UNSEEN, 0.0, 0.0
    least, best_x, best_y = min(PARTLY_EXPLAINED * standing, flowing), 0, 0
    side = 2 * max(own.shape)
    reach, stride = int(min(REACH * max(image.shape[1:]), MOST_SIDES * side)), 2 + side // 32
    for dy in range(-(reach // stride) * stride, reach + 1, stride):
        dx = _best_along_row(earlier, colours[:ROUGH_SAMPLES], still[:ROUGH_SAMPLES], dy, reach)
        difference = _difference(earlier, colours, still, dx, dy, least)
        if difference < least:
            least, best_x, best_y = difference, dx, dy
    around_x, around_y = best_x, best_y
    for dy in range(around_y - stride // 2, around_y + stride // 2 + 1):
        for dx in range(around_x - 1, around_x + 2):
            difference = _difference(earlier, colours, still, dx, dy, least)
            if difference < least:
                least, best_x, best_y = difference, dx, dy
    return standing, flowing, least if best_x or best_y else UNSEEN, 2.0 * best_x, 2.0 * best_y


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _best_along_row(
    image: np.ndarray, colours: np.ndarray, places: np.ndarray, dy: int, reach: int
) -> int:
    """The dx with the least mean difference. All are tried at once, in vector instructions."""
    totals, seen = np.zeros(2 * reach + 1, np.float32), np.zeros(2 * reach + 1, np.float32)
    for i in range(len(places)):
        row, col = math.floor(places[i, 1] + dy + 0.5), math.floor(places[i, 0] + 0.5)
        start, stop = max(col - reach, 0), min(col + reach + 1, image.shape[2])
        if 0 <= row < image.shape[1] and start < stop:
            blue, green, red = image[0, row, start:], image[1, row, start:], image[2, row, start:]
            b, g, r = (
                np.float32(colours[i, 0]),
                np.float32(colours[i, 1]),
                np.float32(colours[i, 2]),
            )
            total, count = totals[start - col + reach :], seen[start - col + reach :]
            for k in range(stop - start):
                total[k] += abs(blue[k] - b) + abs(green[k] - g) + abs(red[k] - r)
                count[k] += 1
    for k in range(len(totals)):
        totals[k] = totals[k] / seen[k] if 2 * seen[k] >= len(places) else 3 * UNSEEN
    return int(totals.argmin()) - reach


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _difference(
    image: np.ndarray, colours: np.ndarray, places: np.ndarray, dx: int, dy: int, bound: float
) -> float:
    """`UNSEEN` if most places are out of view, or as soon as the mean is well above `bound`."""
    total, seen, count = 0.0, 0, len(places)
    for i in range(count):
        x, y = places[i, 0] + dx + 0.5, places[i, 1] + dy + 0.5
        if 0 <= x < image.shape[2] and 0 <= y < image.shape[1]:
            row, col, seen = int(y), int(x), seen + 1
            for channel in range(3):
                total += abs(colours[i, channel] - image[channel, row, col])
        if total > 3 * bound * (seen + SLACK) or 2 * (i + 1 - seen) > count:
            return UNSEEN
    return total / (3 * seen)
