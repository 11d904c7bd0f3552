"""Pairs the boxes that were expected with the boxes that were measured."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from movdet_ros.core.boxes import Box, as_rows, overlaps, shares_inside
from movdet_ros.networks.crops import EMBEDDING_SIZE
from movdet_ros.networks.embedding import embed
from movdet_ros.tracking.kalman import DEGREES, VARIANCE, Estimate, coordinates, deviations
from movdet_ros.tracking.life_cycle import FOLLOWED, Phase
from movdet_ros.tracking.measurement import Measurement
from movdet_ros.tracking.timeline import BufferedFrame
from movdet_ros.tracking.track import Track

MATCH_ERROR = 0.06  # A detection's standard deviation, as a share of its box's sides.
# The log-likelihood of a newcomer, against that of a perfect match with a certain track.
NEWCOMER = -9.0
# Log-odds: the most that appearance counts either way, and the least that a lost track needs.
MOST_IDENTITY, LOST_IDENTITY = 5.0, -3.0
INSIDE = 0.6  # A box that lies this much within another shows a part of it, or is hidden by it.
COVERED = 0.35  # The share of a track's box that a nearer one must overlap.
SAME_TARGET = 0.5  # IoU.
# IoUs: of a box with the track that it plainly continues, and at most with any other.
PLAINLY_SAME, NEAR = 0.55, 0.15
EMBEDDING_SECONDS = 0.35  # Such a box is embedded only this often.
LAST_RESORT = 0.01  # The odds of a pair that is made only if neither side has another.


def assign(affinity: np.ndarray, least: float) -> dict[int, int]:
    """Row to column, one to one, for the largest total affinity."""
    rows, cols = linear_sum_assignment(np.where(affinity >= least, affinity, 0), maximize=True)
    return {int(r): int(c) for r, c in zip(rows, cols, strict=True) if affinity[r, c] >= least}


def place_log_odds(
    estimates: Sequence[Estimate], found: Sequence[Box], size: tuple[int, int]
) -> np.ndarray:
    """Against a newcomer, a row per estimate. A vague one explains any box, but none well."""
    boxes = [estimate.box for estimate in estimates]
    # A detector sees only what is in the frame.
    seen = [part if (part := box.clipped(*size)).area > 1 else box for box in boxes]
    means = np.array([coordinates(box) for box in seen])[:, None]
    noise = np.array([deviations(box, MATCH_ERROR) for box in boxes])[:, None] ** 2
    variances = np.array([each.axes for each in estimates])[:, None, :, VARIANCE] + noise
    squares = (np.array([coordinates(box) for box in found]) - means) ** 2 / variances
    centre, sides = squares[..., :2].sum(axis=2), squares[..., 2:].sum(axis=2)
    misfit = (DEGREES + 2) * np.log1p(centre / (2 * DEGREES)) + 2 * np.log1p(sides / DEGREES)
    return -NEWCOMER - misfit - 0.5 * np.log(variances / noise).sum(axis=2)


def views_of(tracks: Sequence[Track], boxes: Sequence[Box], then: BufferedFrame) -> np.ndarray:
    """The boxes' embeddings. One that plainly continues a lone track mostly takes that track's."""
    overlap = overlaps([track.box_at(then.seconds) for track in tracks], boxes)
    touches, known = overlap > NEAR, {}
    for row, col in zip(*np.nonzero(overlap > PLAINLY_SAME), strict=True):
        track = tracks[row]
        is_alone = touches[row].sum() == touches[:, col].sum() == 1
        if is_alone and track.phase is Phase.TRACKING and not track.chosen:
            if then.seconds - track.embedded_at < EMBEDDING_SECONDS:
                known[col] = track.appearance.recent
            else:
                track.embedded_at = then.seconds
    made = iter(embed(then.frame, [box for col, box in enumerate(boxes) if col not in known]))
    views = [known[col] if col in known else next(made) for col in range(len(boxes))]
    return np.reshape(views, (-1, EMBEDDING_SIZE))


def associate(
    tracks: Sequence[Track], found: Sequence[Measurement], views: np.ndarray, then: BufferedFrame
) -> dict[Track, int]:
    """The index of each track's measurement. Tentative tracks choose last.

    `views` are the embeddings of as many of the first measurements.
    """
    if not (tracks and found):
        return {}
    steps, boxes = [t.motion.steps[then.seconds] for t in tracks], [each.box for each in found]
    estimates, expected = [e for step in steps for e in step], [step.estimate.box for step in steps]
    places = place_log_odds(estimates, boxes, then.frame.size).reshape(len(tracks), 2, -1)
    existence = np.array([each.log_odds for each in found])
    identity = np.zeros((len(tracks), len(found)))
    identity[:, : len(views)] = [track.appearance.log_odds(views) for track in tracks]
    odds = places.max(axis=1) + identity.clip(-MOST_IDENTITY, MOST_IDENTITY) + existence.clip(max=1)
    is_part = (shares_inside(boxes, expected).T > INSIDE) & (existence > 0)
    for row, track in enumerate(tracks):
        if track.chosen:
            # A detection counts for it only where the two describe the same thing.
            odds[row] *= track.held * (overlaps([expected[row]], boxes)[0] > SAME_TARGET)
            odds[row] = np.minimum(odds[row], LAST_RESORT if track.covered else np.inf)
        elif track.phase is Phase.LOST:
            odds[row] *= (identity[row] > LOST_IDENTITY) & (existence > 0)
        elif track.phase in FOLLOWED and not track.covered:
            odds[row] = np.maximum(odds[row], LAST_RESORT * is_part[row])
    is_tentative = np.array([[track.phase is Phase.TENTATIVE] for track in tracks])
    pairs = assign(odds * ~is_tentative, 1e-9)
    odds[:, list(pairs.values())] = 0
    pairs |= assign(odds * is_tentative, 1e-9)
    return {tracks[row]: col for row, col in pairs.items()}


def are_covered(tracks: Sequence[Track]) -> list[bool]:
    """A track is covered by one that reaches lower, and so is nearer. Where the two reach equally
    low, either may be in front."""
    boxes = as_rows([track.box for track in tracks])
    top, height = boxes[:, 1], boxes[:, 3]
    covers = (shares_inside(boxes, boxes) > COVERED) & np.array(
        [t.phase in FOLLOWED for t in tracks], bool
    )
    covers &= top + height > (top + 0.9 * height)[:, None]
    for row, track in enumerate(tracks):
        if track.chosen:
            # Any other track here may be the target itself, or the body under a chosen face.
            covers[row] &= [other.serial in track.appearance.neighbours for other in tracks]
    np.fill_diagonal(covers, False)
    return covers.any(axis=1).tolist()
