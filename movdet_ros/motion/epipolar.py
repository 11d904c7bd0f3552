"""The motion of a travelling camera without depth: a turn, and a direction of travel.

A still point can then move only along one line, by an amount that is its inverse depth. The model
is that of Longuet-Higgins and Prazdny (1980), taken halfway along each flow vector, where it is
right to second order. Two more terms of the turn absorb a wrong guess of the focal length.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numba import njit

from movdet_ros.motion.matches import Matches, agreement, damped_step
from movdet_ros.motion.plane import FEWEST_MATCHES
from movdet_ros.motion.working_image import CELL, WorkingImage, grid
from movdet_ros.numerics.quantiles import median, quantile

# How far a match may lie off its line: pixels, plus a share of the flow's length.
TOLERANCE, RELATIVE_TOLERANCE = 0.25, 0.03
SEARCH_MATCHES = 120
# The camera stands if this share of the matches have moved by less than so many pixels.
RESTING_SHARE, RESTING_SHIFT = 0.75, 0.15
# The share of the votes that a direction loses for being across the last one.
STEADINESS = 0.05
AHEAD = np.array([0.0, 0, 1])
_RIDGE = np.array([3e-4, 3e-4, 3e-4, 0.005, 0.005])
_DIRECTIONS = np.array(
    [AHEAD]
    + [
        (np.sin(tilt) * np.cos(turn), np.sin(tilt) * np.sin(turn), np.cos(tilt))
        for tilt, count, span in ((0.25, 6, 2), (0.6, 8, 2), (1.05, 8, 2), (np.pi / 2, 6, 1))
        for turn in np.arange(count) * span * np.pi / count
    ]
)


class Epipolar(NamedTuple):
    """Per cell, in pixels: the flow along its line, and what no still point can explain.

    `reach` is the flow that one unit of inverse depth would give there.
    """

    direction: np.ndarray
    parallax: np.ndarray
    reach: np.ndarray
    unexplained: np.ndarray


def fit_epipolar(
    now: WorkingImage, flow: np.ndarray, matches: Matches, last: np.ndarray
) -> Epipolar:
    """`last` is the direction of travel that the frames before gave."""
    focal, centre = now.focal, (np.array(now.size, np.float32) - 1) / 2
    if now.camera is not None:
        centre = now.camera[:2, 2].astype(np.float32)
    turn, direction = np.zeros(5), last
    if quantile(np.hypot(*(matches.earlier - matches.now).T), RESTING_SHARE) < RESTING_SHIFT:
        # A standing camera has no direction. A fit would take a mover's, and explain it away.
        direction = AHEAD
    elif len(matches.weights) >= 2 * FEWEST_MATCHES:
        steps = (matches.earlier - matches.now) / focal
        places = (matches.now - centre) / focal + steps / 2
        tolerance = TOLERANCE / focal + RELATIVE_TOLERANCE * median(np.hypot(*steps.T))
        candidates = np.vstack([last, _DIRECTIONS])
        turn, direction = _fit(places, steps, matches.weights, candidates, tolerance)
    cells, lens = grid(now.size, CELL), now.lens
    seen_before = cells + flow
    if lens.distorts:
        cells = lens.undistorted(cells)
        flow = lens.undistorted(seen_before) - cells
    parallax, reach, unexplained = _split(cells, flow, centre, focal, turn, direction)
    if lens.distorts:
        unexplained = seen_before - lens.distorted(cells + flow - unexplained)
    # The lines are the same for the opposite direction, but the scene is in front of the camera.
    sign = 1 if median(parallax[::2, ::2]) >= 0 else -1
    return Epipolar(sign * direction, sign * parallax, reach, unexplained)


@njit(inline="always")
def _without_turn(
    x: float, y: float, u: float, v: float, turn: tuple[float, ...]
) -> tuple[float, float]:
    """What the camera's turn leaves of the flow (u, v) at the ray (x, y)."""
    pitch, yaw, roll, bend_x, bend_y = turn
    bend = (bend_x - yaw) * x + (bend_y + pitch) * y
    return u - (bend * x + roll * y - yaw), v - (bend * y - roll * x + pitch)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _split(
    cells: np.ndarray,
    flow: np.ndarray,
    centre: np.ndarray,
    focal: float,
    turn: np.ndarray,
    direction: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The maps of `Epipolar`."""
    parallax, reach = np.empty(flow.shape[:2], np.float32), np.empty(flow.shape[:2], np.float32)
    unexplained, (cx, cy), (tx, ty, tz) = np.empty_like(flow), centre, direction
    a, b, c, d, e = focal * turn
    for row in range(len(flow)):
        for col in range(flow.shape[1]):
            u, v = flow[row, col, 0], flow[row, col, 1]
            x, y = (
                (cells[row, col, 0] - cx + u / 2) / focal,
                (cells[row, col, 1] - cy + v / 2) / focal,
            )
            rest_x, rest_y = _without_turn(x, y, u, v, (a, b, c, d, e))
            line_x, line_y = tx - tz * x, ty - tz * y
            length = np.sqrt(line_x * line_x + line_y * line_y) + 1e-4
            along = (rest_x * line_x + rest_y * line_y) / length
            parallax[row, col], reach[row, col] = along, length
            unexplained[row, col, 0] = rest_x - along * line_x / length
            unexplained[row, col, 1] = rest_y - along * line_y / length
    return parallax, reach, unexplained


@njit(cache=True, nogil=True)
def _fit(
    places: np.ndarray,
    steps: np.ndarray,
    weights: np.ndarray,
    candidates: np.ndarray,
    tolerance: float,
) -> tuple[np.ndarray, np.ndarray]:
    every = max(len(places) // SEARCH_MATCHES, 1)
    few = places[::every].copy(), steps[::every].copy(), weights[::every].copy()
    best_turn, best_direction, most = np.zeros(5), candidates[0], -np.inf
    first_turn = np.array([np.median(few[1][:, 1]), -np.median(few[1][:, 0]), 0, 0, 0])
    for candidate in candidates:
        turn = first_turn.copy()
        for slack in (8.0, 3.0, 1.5):
            rows, errors, votes = _linearised(*few, turn, candidate, slack * tolerance)
            turn += damped_step(rows[:5], errors, votes, _RIDGE)
        support = _linearised(*few, turn, candidate, 2 * tolerance)[2].sum()
        support *= 1 + STEADINESS * (candidate * candidates[0]).sum() ** 2
        if support > most:
            best_turn, best_direction, most = turn, candidate, support
    ridge = np.concatenate((_RIDGE, np.full(3, tolerance**2)))
    for slack in (3.0, 2.0, 1.5, 1.0, 1.0, 1.0):
        rows, errors, votes = _linearised(
            places, steps, weights, best_turn, best_direction, slack * tolerance
        )
        step = damped_step(rows, errors, votes, ridge)
        best_turn, best_direction = best_turn + step[:5], best_direction + step[5:]
        best_direction = best_direction / np.sqrt((best_direction**2).sum())
    return best_turn, best_direction


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _linearised(
    places: np.ndarray,
    steps: np.ndarray,
    weights: np.ndarray,
    turn: np.ndarray,
    direction: np.ndarray,
    tolerance: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """How fast the turn and the direction remove each distance from its line, and its vote."""
    rows, errors, votes = np.empty((8, len(places))), np.empty(len(places)), np.empty(len(places))
    angles, (tx, ty, tz) = (turn[0], turn[1], turn[2], turn[3], turn[4]), direction
    for i in range(len(places)):
        x, y = places[i, 0], places[i, 1]
        rest_x, rest_y = _without_turn(x, y, steps[i, 0], steps[i, 1], angles)
        line_x, line_y = tx - tz * x, ty - tz * y
        scale = 1 / np.sqrt(line_x * line_x + line_y * line_y + 1e-4)
        nx, ny = -line_y * scale, line_x * scale
        outward, inverse_depth = nx * x + ny * y, (rest_x * ny - rest_y * nx) * scale
        errors[i] = nx * rest_x + ny * rest_y
        votes[i] = weights[i] * agreement(errors[i] ** 2, tolerance)
        rows[0, i], rows[1, i], rows[2, i] = outward * y + ny, -outward * x - nx, nx * y - ny * x
        rows[3, i], rows[4, i] = outward * x, outward * y
        rows[5, i], rows[6, i] = inverse_depth * nx, inverse_depth * ny
        rows[7, i] = -inverse_depth * outward
    return rows, errors, votes
