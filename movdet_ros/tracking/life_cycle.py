"""A track's phase in the next frame, as one pure function of its phase and the evidence."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple, Protocol

from movdet_ros.core.state import Reason, TrackState

# Seconds for which a target that nothing confirms is still shown, in the open and behind another.
COAST_SECONDS, COVERED_COAST_SECONDS = 0.15, 0.5
# An unconfirmed track may miss this long, and has this long beyond `confirm_time` to travel.
TENTATIVE_GAP, TENTATIVE_SECONDS = 0.15, 3.0
FEWEST_HITS = 2
# From the sure score down to the doubtful one, the time to become a track grows to this multiple.
SURE_SCORE, DOUBTFUL_SCORE, DOUBTFUL_PATIENCE = 0.73, 0.6, 10
# What the first box size of travel adds to the score. Parallax seldom carries a box that far.
TRAVEL_WORTH = 0.2
RANGED_SCORE = 0.4  # Below this mean score, travel that depth measured is no short cut.


class Phase(Enum):
    TENTATIVE = "tentative"
    TRACKING = "tracking"
    OCCLUDED = "occluded"
    LOST = "lost"
    ENDED = "ended"


FOLLOWED = Phase.TRACKING, Phase.OCCLUDED


class Limits(Protocol):
    @property
    def confirm_time(self) -> float: ...
    @property
    def confirm_travel(self) -> float: ...
    @property
    def hold_time(self) -> float: ...
    @property
    def lost_time(self) -> float: ...


class Evidence(NamedTuple):
    """What is known of one track in one frame.

    `detected` holds for the last frame that the detector answered, and `seconds_undetected` runs
    only while it answers. `response` is the gate's verdict on the correlation filter, which
    `holds` the target if it may be believed without a detection. `travel` is in box sizes.
    `ranged_travel` is too, and is what depth measured, over `seconds_ranged`.
    """

    in_view: bool = True
    dismissed: bool = False
    chosen: bool = False
    detected: bool = False
    covered: bool = False
    is_part: bool = False
    deformed: bool = False
    response: TrackState = TrackState.TRACKING
    holds: bool = False
    seconds_undetected: float = 0.0
    seconds_unseen: float = 0.0
    seconds_detected: float = 0.0
    hits: int = 0
    score: float = 1.0
    travel: float = 0.0
    ranged_travel: float = 0.0
    seconds_ranged: float = 0.0


def next_phase(phase: Phase, seen: Evidence, limits: Limits) -> tuple[Phase, Reason]:
    if seen.dismissed:
        return Phase.ENDED, Reason.STOPPED
    if not seen.in_view:
        return Phase.ENDED, Reason.LEFT_FRAME
    if seen.is_part and not seen.chosen:
        return Phase.ENDED, Reason.MERGED
    if phase is Phase.TENTATIVE:
        return _confirmation(seen, limits)
    if not (seen.detected or seen.holds):
        return _unseen(phase, seen, limits)
    if not seen.chosen and seen.seconds_undetected > limits.hold_time + COAST_SECONDS:
        return Phase.ENDED, Reason.STOOD_STILL
    if seen.covered:
        return Phase.OCCLUDED, Reason.OVERLAP
    if not seen.response.update:
        return Phase.OCCLUDED, Reason.DEFORMED if seen.deformed else Reason.WEAK_RESPONSE
    return Phase.TRACKING, Reason.DETECTED if seen.detected else Reason.STRONG_RESPONSE


def _confirmation(seen: Evidence, limits: Limits) -> tuple[Phase, Reason]:
    # Depth tells a mover from parallax at once, and covers the step before the first detection.
    is_ranged = seen.ranged_travel > limits.confirm_travel and seen.score > RANGED_SCORE
    if seen.detected and is_ranged and seen.seconds_ranged >= limits.confirm_time - 1e-3:
        return Phase.TRACKING, Reason.CONFIRMED
    belief = seen.score + TRAVEL_WORTH * min(seen.travel, 1)
    doubt = min(max((SURE_SCORE - belief) / (SURE_SCORE - DOUBTFUL_SCORE), 0), 1)
    patience = limits.confirm_time * DOUBTFUL_PATIENCE**doubt
    has_persisted = seen.seconds_detected >= patience - 1e-3 and seen.hits >= FEWEST_HITS * (
        patience > 0
    )
    if seen.detected and has_persisted and seen.travel >= limits.confirm_travel:
        return Phase.TRACKING, Reason.CONFIRMED
    is_stale = seen.seconds_detected > patience + TENTATIVE_SECONDS and seen.hits > 2 * FEWEST_HITS
    if is_stale or seen.seconds_undetected > TENTATIVE_GAP:
        return Phase.ENDED, Reason.UNCONFIRMED
    return Phase.TENTATIVE, Reason.DETECTED


def _unseen(phase: Phase, seen: Evidence, limits: Limits) -> tuple[Phase, Reason]:
    if phase is Phase.LOST and seen.seconds_unseen > limits.lost_time:
        return Phase.ENDED, Reason.NOT_FOUND
    behind = limits.lost_time if seen.chosen else COVERED_COAST_SECONDS
    coast = behind if seen.covered else COAST_SECONDS
    reason = Reason.OVERLAP if seen.covered else Reason.NOT_SEEN
    return (
        Phase.LOST if phase is Phase.LOST or seen.seconds_unseen > coast else Phase.OCCLUDED,
        reason,
    )
