"""Groups the beams in and beside a box by their depth, and picks the group that is the mover.

Legs let beams through, so the box also holds the background, and often a neighbour's legs.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

SLACK = 0.05  # A box's error, as a share of its sides.
LEAST_SHARE, USUAL_SHARE = 0.15, 0.3  # Of the beams in a box, that its mover stops.
BODY = 0.5, 0.05  # One mover's limbs lie within so many metres, plus this share of the distance.
SAME_SURFACE = 0.2  # Metres by which a surface may bend as it leaves the box.
STEEPEST_STEP = 0.1  # Between two beams on one wall, as a share of the distance.
MOST_SURFACES = 5
# What a surface's fit loses for each beam beside the box, and for each box width off its middle.
SPILL_COST, OFFSET_COST = 1.5, 1.5
LEAST_FIT = 0.15
EXPECTED_GAIN = 2.5  # How many times better a surface fits at the distance that was predicted.
HIDING = 0.8  # How far a surface that fits rules out those behind it.


class Surface(NamedTuple):
    """Beams in a box that end at about one distance. `fit` is 1 if they fill it and no more.

    `open_sides` counts the sides, of two, on which the surface goes on.
    """

    depths: np.ndarray
    distance: float
    fit: float
    open_sides: int


def surfaces_of(x: np.ndarray, depths: np.ndarray, count: int, *, is_scan: bool) -> list[Surface]:
    """Nearest first. `x` is from 0 to 1 across the box, and `count` beams lie within that."""
    order = np.argsort(depths)
    x, depths = x[order], depths[order]
    is_inside = abs(x - 0.5) < 0.5 + SLACK
    own, own_x, beside, beside_x = (v[m] for m in (is_inside, ~is_inside) for v in (depths, x))
    ends = np.searchsorted(own, own * (1 + BODY[1]) + BODY[0])
    starts = np.flatnonzero(ends - np.arange(len(own)) >= LEAST_SHARE * count)
    found: list[Surface] = []
    while len(starts) and len(found) < MOST_SURFACES:
        start, end = int(starts[0]), int(ends[starts[0]])
        starts, inside, places = starts[starts >= end], end - start, own_x[start:end]
        first, last = np.searchsorted(
            beside, (own[start] - SAME_SURFACE, own[end - 1] + SAME_SURFACE)
        )
        left = np.count_nonzero(beside_x[first:last] < 0)
        spills = left, last - first - left
        fit = inside / (inside + SPILL_COST * sum(spills)) * min(inside / (USUAL_SHARE * count), 1)
        fit *= 1 - OFFSET_COST * abs(float(places.mean()) - 0.5)
        is_open = [spill >= max(LEAST_SHARE * inside, 1) for spill in spills]
        if is_scan and not all(is_open):
            # A wall that slants away soon leaves the group's depths, but has no step.
            for side, edge in enumerate((start + places.argmin(), start + places.argmax())):
                is_open[side] |= _goes_on((x - own_x[edge]) * (2 * side - 1), depths, own[edge])
        found.append(Surface(own[start:end], float(own[(start + end) // 2]), fit, sum(is_open)))
    return found


def _goes_on(outwards: np.ndarray, depths: np.ndarray, depth: float) -> bool:
    gaps = np.where(outwards > 0, outwards, np.inf)
    beam = gaps.argmin()
    return bool(gaps[beam] < np.inf and abs(depths[beam] - depth) < STEEPEST_STEP * depth)


def target_among(
    surfaces: list[Surface], expected: float | None, *, is_clear: bool
) -> Surface | None:
    """Unless the target `is_clear`, only one near the `expected` distance."""
    best, most, visible = None, LEAST_FIT, 1.0
    for surface in surfaces:
        score, is_allowed = visible * surface.fit, surface.open_sides < 2
        if expected is not None:
            off = (surface.distance - expected) / (BODY[0] + BODY[1] * expected)
            if abs(off) < 1:
                score, is_allowed = EXPECTED_GAIN * score, True
            else:
                # What lies behind the prediction and goes on is the background.
                is_allowed &= is_clear and not (off > 0 and surface.open_sides)
        if is_allowed and score > most:
            best, most = surface, score
        visible *= 1 - HIDING * surface.fit
    return best
