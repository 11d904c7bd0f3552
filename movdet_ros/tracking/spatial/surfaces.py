"""Groups the beams in and beside a box by their depth, and picks the group that is the mover.

Legs let beams through, so the box also holds the background, and often a neighbour's legs.
"""

from __future__ import annotations

import math

import numpy as np
from numba import njit

from movdet_ros.tracking.spatial.ranging import FLANK

SLACK = 0.05  # A box's error, as a share of its sides.
MISSED_LEGS = 0.15  # A box may end this share of its height above the legs that a scan meets.
HIGHEST_SCAN = 1.5  # Metres. A mover that reached further below a beam would be under the floor.
# The rows of a box that are used in a cloud. The lowest mostly show floor or occluders.
CLOUD_ROWS = 0.1, 0.75
LEAST_SHARE, USUAL_SHARE = 0.15, 0.3  # The share of the beams in a box that its mover must stop.
BODY = 0.5, 0.05  # One mover's limbs lie within so many metres, plus this share of the distance.
SAME_SURFACE = 0.2  # Metres by which a surface may bend as it leaves the box.
STEEPEST_STEP = 0.1  # Between two beams on one wall, as a share of the distance.
MOST_SURFACES = 5
FEWEST_OPEN_BEAMS = 3  # With fewer beams, a surface that extends to one side may be a wall.
# What a surface's fit loses for each beam beside the box, and for each box width off its middle.
SPILL_COST, OFFSET_COST = 1.5, 1.5
LEAST_FIT = 0.15
EXPECTED_GAIN = 2.5  # How many times better a surface fits at the distance that was predicted.
HIDING = 0.8  # How far a surface that fits rules out those behind it.
LAYERS, LAYERS_PER_E = 40, 4  # The slices of depth that are used to tell a cloud from a scan.


@njit(cache=True, nogil=True, error_model="numpy")
def beams_near(
    beams: np.ndarray, bounds: tuple[float, float, float, float], cuts: tuple[bool, bool]
) -> tuple[np.ndarray, np.ndarray, int, bool]:
    """From rows of x / z, y / z and z, for a box with these slopes, whose top or bottom the frame
    may cut. Returns the beams that may be its mover's: their places from 0 to 1 across it, and
    their depths. Then how many pass through it, or -1 if none is even above or below it, and
    whether they are a scan's."""
    left, top = bounds[0], bounds[1]
    width, height = max(bounds[2] - left, 1e-6), max(bounds[3] - top, 1e-6)
    near, found = np.empty((3, beams.shape[1])), 0
    filled, rows = np.zeros((LAYERS, 8), np.bool_), np.zeros(LAYERS, np.int64)
    is_scan, has_beams = True, False
    for i in range(beams.shape[1]):
        x, y, depth = (beams[0, i] - left) / width, (beams[1, i] - top) / height, beams[2, i]
        if abs(x - 0.5) < 0.6 + FLANK:
            near[0, found], near[1, found], near[2, found], found = x, y, depth, found + 1
            has_beams |= _is_inside(x)
            if is_scan and _is_inside(x) and 0 < y < 1:
                # A scan meets a box in one row for each distance. A cloud has several at one.
                layer = min(max(int(LAYERS_PER_E * math.log(depth / 0.02)), 0), LAYERS - 1)
                rows[layer] += not filled[layer, int(8 * y)]
                filled[layer, int(8 * y)], is_scan = True, rows[layer] <= 3
    count, kept = 0 if has_beams else -1, 0
    for i in range(found):
        x, y, depth = near[0, i], near[1, i], near[2, i]
        is_level = CLOUD_ROWS[0] < y < CLOUD_ROWS[1]
        if is_scan:
            is_level = (cuts[0] or y > -SLACK) and (cuts[1] or y < 1 + MISSED_LEGS)
        count += is_level and _is_inside(x)
        if is_level and not (is_scan and (1 - y) * height * depth > HIGHEST_SCAN):
            near[0, kept], near[2, kept], kept = x, depth, kept + 1
    return near[0, :kept], near[2, :kept], count, is_scan


@njit(inline="always")
def _is_inside(x: float) -> bool:
    return abs(x - 0.5) < 0.5 + SLACK


@njit(cache=True, nogil=True, error_model="numpy")
def target_surface(
    x: np.ndarray, depths: np.ndarray, count: int, is_scan: bool, expected: float, is_clear: bool
) -> tuple[np.ndarray, int]:
    """From what `beams_near` gives, in the order of depth. Returns the target's depths, if any, and
    on how many of its two sides that surface goes on.

    Unless the target `is_clear`, it must be near the `expected` distance, which may be NaN.
    """
    own, own_x, size = np.empty(len(x)), np.empty(len(x)), 0
    for i in range(len(x)):
        if _is_inside(x[i]):
            own[size], own_x[size], size = depths[i], x[i], size + 1
    best, most, visible, start, end, surfaces = (0, 0, 0), LEAST_FIT, 1.0, 0, 0, 0
    while start < size and surfaces < MOST_SURFACES:
        while end < size and own[end] < own[start] * (1 + BODY[1]) + BODY[0]:
            end += 1
        if end - start < int(LEAST_SHARE * count):
            start += 1
            continue
        fit, open_sides = _fit(own_x[start:end], own[start:end], x, depths, count, is_scan)
        score, is_allowed = visible * fit, open_sides < 1 + (end - start >= FEWEST_OPEN_BEAMS)
        off = (own[(start + end) // 2] - expected) / (BODY[0] + BODY[1] * abs(expected))
        if abs(off) < 1:
            score, is_allowed = EXPECTED_GAIN * score, True
        elif not math.isnan(expected):
            # A surface behind the predicted range that extends beyond the box is background.
            is_allowed = is_allowed and is_clear and not (off > 0 and open_sides > 0)
        if is_allowed and score > most:
            best, most = (start, end, open_sides), score
        visible, start, surfaces = visible * (1 - HIDING * fit), end, surfaces + 1
    return own[best[0] : best[1]], best[2]


@njit(cache=True, nogil=True, error_model="numpy")
def _fit(
    own_x: np.ndarray, own: np.ndarray, x: np.ndarray, depths: np.ndarray, count: int, is_scan: bool
) -> tuple[float, int]:
    """1 for a surface that fills the box and no more, and the number of its open sides."""
    inside, spilt, open_sides, hidden_sides, legs, total = len(own), 0, 0, 0, 0, 0.0
    for i in range(inside):
        total += own_x[i]
    for side in (-1.0, 1.0):
        edge, spill, gap, next_depth = 0, 0, np.inf, np.inf
        for i in range(inside):
            edge = i if side * own_x[i] > side * own_x[edge] else edge
        for i in range(len(x)):
            is_alike = own[0] - SAME_SURFACE <= depths[i] < own[-1] + SAME_SURFACE
            spill += is_alike and side * (x[i] - 0.5) >= 0.5 + SLACK
            if 0 < side * (x[i] - own_x[edge]) < gap:
                gap, next_depth = side * (x[i] - own_x[edge]), depths[i]
        # A wall that slants away soon leaves the group's depths, but has no step.
        goes_on = is_scan and abs(next_depth - own[edge]) < STEEPEST_STEP * own[edge]
        is_open = goes_on or spill >= max(LEAST_SHARE * inside, 1)
        open_sides, spilt = open_sides + is_open, spilt + spill
        hidden_sides += is_scan and not is_open and next_depth < own[edge]
        legs += next_depth < own[edge] and _is_inside(own_x[edge] + side * gap)
    # What passes behind something is a wall too, if it goes on at the other side or is seen
    # between two legs.
    open_sides += hidden_sides if open_sides or legs == 2 else 0
    fit = inside / (inside + SPILL_COST * spilt) * min(inside / (USUAL_SHARE * count), 1)
    return fit * (1 - OFFSET_COST * abs(total / inside - 0.5)), open_sides
