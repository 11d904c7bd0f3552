"""A track's phase in the next frame, as one pure function of its phase and the evidence."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple

from movdet_ros.core.state import Reason, TrackState
from movdet_ros.tracking.manager_settings import ManagerSettings

# Seconds for which a target that nothing measures is still shown, in the open and behind another.
COAST_SECONDS, COVERED_COAST_SECONDS = 0.05, 0.3


class Phase(Enum):
    TENTATIVE = "tentative"
    TRACKING = "tracking"
    OCCLUDED = "occluded"
    LOST = "lost"
    ENDED = "ended"


FOLLOWED = Phase.TRACKING, Phase.OCCLUDED


class Evidence(NamedTuple):
    """What is known of one track in one frame.

    `confirmed` and `refuted` say that its score has reached one threshold or the other. `held` says
    that its correlation filter has it, and `response` is the gates' verdict on that filter.
    """

    confirmed: bool = False
    refuted: bool = False
    in_view: bool = True
    chosen: bool = False
    detected: bool = False
    held: bool = False
    covered: bool = False
    deformed: bool = False
    response: TrackState = TrackState.TRACKING
    seconds_undetected: float = 0.0
    seconds_unseen: float = 0.0


def next_phase(phase: Phase, seen: Evidence, limits: ManagerSettings) -> tuple[Phase, Reason]:
    if not (seen.in_view or seen.chosen):
        return Phase.ENDED, Reason.LEFT_FRAME
    if phase is Phase.TENTATIVE:
        if seen.confirmed:
            return Phase.TRACKING, Reason.CONFIRMED
        return (Phase.ENDED, Reason.UNCONFIRMED) if seen.refuted else (phase, Reason.DETECTED)
    if seen.refuted or not (seen.in_view and (seen.detected or seen.held)):
        return _unseen(phase, seen, limits)
    if not seen.chosen and seen.seconds_undetected > limits.hold_time + COAST_SECONDS:
        return Phase.ENDED, Reason.STOOD_STILL
    if seen.covered:
        return Phase.OCCLUDED, Reason.OVERLAP
    if seen.deformed or not seen.response.update:
        return Phase.OCCLUDED, Reason.DEFORMED if seen.deformed else Reason.WEAK_RESPONSE
    return Phase.TRACKING, Reason.DETECTED if seen.detected else Reason.STRONG_RESPONSE


def _unseen(phase: Phase, seen: Evidence, limits: ManagerSettings) -> tuple[Phase, Reason]:
    patience = limits.chosen_lost_time if seen.chosen else limits.lost_time
    if phase is Phase.LOST and seen.seconds_unseen > patience:
        return Phase.ENDED, Reason.NOT_FOUND
    if not seen.in_view:
        return Phase.LOST, Reason.LEFT_FRAME
    coast = COVERED_COAST_SECONDS if seen.covered else COAST_SECONDS
    is_lost = phase is Phase.LOST or seen.refuted or seen.seconds_unseen > coast
    reason = Reason.OVERLAP if seen.covered else Reason.NOT_SEEN
    return Phase.LOST if is_lost else Phase.OCCLUDED, reason
