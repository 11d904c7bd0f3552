"""Pairs the boxes that were expected with the boxes that were found."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from movdet_ros.core.boxes import Box, shares_inside
from movdet_ros.tracking.appearance import likeness
from movdet_ros.tracking.kalman import DEGREES, Estimate, coordinates, deviations

DETECTION_ERROR = 0.06  # A detection's standard deviation, as a share of its box's sides.
# The log-likelihood of a newcomer, against that of a perfect match with a certain track.
NEWCOMER = -11.0
# Log-likelihood per unit of likeness, and the likeness that speaks neither for nor against.
LOOKS_WEIGHT, NEUTRAL_LIKENESS = 25.0, 0.87
LEAST_LOOKS = -5.0
NESTED = 0.8  # The share of the smaller box that lies within the larger.
SHARED = 0.6  # An undetected track that lies this much within a detection is in that box too.
PIECE = 0.85  # A spare detection that lies this much within a detected track is a piece of it.
# Log-priors of a track's present estimate, and of the one from its last clear view.
PRIORS = np.array([[0.0], [-1.0]])


class Expectation(NamedTuple):
    """Tracks of a lower `rank` choose first. One that was lost needs `least_likeness`.

    Rank 0 is for tracks that are followed. `was_detected` speaks of the detector's last answer.
    """

    estimates: tuple[Estimate, Estimate]
    colours: np.ndarray
    rank: int
    least_likeness: float = 0.0
    was_detected: bool = False


class Pairing(NamedTuple):
    """A track's detection, and the estimate that expected it best.

    A detection that `is_rough` holds a neighbour too, or only a part of the target.
    """

    detection: int
    estimate: Estimate
    is_rough: bool


def assign(affinity: np.ndarray, least: float) -> dict[int, int]:
    """Row to column, one to one, for the largest total affinity."""
    rows, cols = linear_sum_assignment(np.where(affinity >= least, affinity, 0), maximize=True)
    return {int(r): int(c) for r, c in zip(rows, cols, strict=True) if affinity[r, c] >= least}


def associate(
    expected: Sequence[Expectation],
    found: Sequence[Box],
    colours: np.ndarray,
    size: tuple[int, int],
) -> tuple[dict[int, Pairing], list[int]]:
    """The pairing for each index of `expected` that has one, and the indices of newcomers."""
    pairs = _pair_likeliest(expected, found, colours, size)
    places = [track.estimates[0].box for track in expected]
    followed = [row for row, track in enumerate(expected) if track.rank == 0]
    recent = {row: places[row] for row in followed if expected[row].was_detected}
    nested = _pair_nested(recent, found, {row: col for row, (col, _) in pairs.items()})
    pairs |= {row: (col, expected[row].estimates[0]) for row, col in nested.items()}
    missed = shares_inside([places[row] for row in followed if row not in pairs], found)
    holds_neighbour = (missed > SHARED).any(axis=0).tolist()
    pairings = {
        row: Pairing(
            col,
            estimate,
            row in nested or (holds_neighbour[col] and found[col].area > places[row].area),
        )
        for row, (col, estimate) in pairs.items()
    }
    pieces = shares_inside(found, [places[row] for row in followed if row in pairs]) > PIECE
    taken = {pairing.detection for pairing in pairings.values()}
    return pairings, [c for c in range(len(found)) if c not in taken and not pieces[c].any()]


def _pair_likeliest(
    expected: Sequence[Expectation],
    found: Sequence[Box],
    colours: np.ndarray,
    size: tuple[int, int],
) -> dict[int, tuple[int, Estimate]]:
    """From a track's index to that of its detection, and the estimate that expected it best."""
    if not (expected and found):
        return {}
    alike = likeness(np.array([track.colours for track in expected]), colours)
    # The two estimates of a track in clear view are one.
    rows: dict[Estimate, int] = {}
    both = [[rows.setdefault(e, len(rows)) for e in track.estimates] for track in expected]
    either = _place_likelihood(list(rows), found, size)[np.array(both)] + PRIORS
    odds = either.max(axis=1) - NEWCOMER
    odds += np.maximum(LOOKS_WEIGHT * (alike - NEUTRAL_LIKENESS), LEAST_LOOKS)
    odds[alike < np.array([[track.least_likeness] for track in expected])] = 0
    ranks = np.array([track.rank for track in expected])
    pairs: dict[int, int] = {}
    for rank in sorted({track.rank for track in expected}):
        pairs |= assign(odds * (ranks == rank)[:, None], 1e-9)
        odds[:, list(pairs.values())] = 0
    return {
        row: (col, expected[row].estimates[either[row, :, col].argmax()])
        for row, col in pairs.items()
    }


def _pair_nested(
    places: Mapping[int, Box], found: Sequence[Box], pairs: Mapping[int, int]
) -> dict[int, int]:
    """Of what `pairs` leaves over, boxes that lie one within the other. Such a detection shows a
    part of its target, or the target together with something else."""
    rows = [row for row in places if row not in pairs]
    cols = sorted(set(range(len(found))) - set(pairs.values()))
    if not (rows and cols):
        return {}
    own, other = [places[row] for row in rows], [found[col] for col in cols]
    nesting = np.maximum(shares_inside(own, other), shares_inside(other, own).T)
    return {rows[row]: cols[col] for row, col in assign(nesting, NESTED).items()}


def _place_likelihood(
    estimates: Sequence[Estimate], found: Sequence[Box], size: tuple[int, int]
) -> np.ndarray:
    """Logarithms, one row per estimate. A vague estimate explains any box, but none well."""
    boxes = [estimate.box for estimate in estimates]
    # A detector sees only what is in the frame.
    seen = [part if (part := box.clipped(*size)).area > 1 else box for box in boxes]
    means = np.array([coordinates(box) for box in seen])[:, None]
    noise = np.array([deviations(box, DETECTION_ERROR) for box in boxes])[:, None] ** 2
    variances = np.array([[axis.variance for axis in each] for each in estimates])[:, None] + noise
    squares = (np.array([coordinates(box) for box in found]) - means) ** 2 / variances
    centre, sides = squares[..., :2].sum(axis=2), squares[..., 2:].sum(axis=2)
    mahalanobis_squared = (DEGREES + 2) * np.log1p(centre / (2 * DEGREES)) + 2 * np.log1p(
        sides / DEGREES
    )
    return -mahalanobis_squared - 0.5 * np.log(variances / noise).sum(axis=2)
