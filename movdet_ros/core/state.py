"""What a tracker says about its target."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

from movdet_ros.core.boxes import Box


class TrackState(str, Enum):
    """The three cases of the appearance paper's Eq. 8."""

    TRACKING = "tracking"
    OCCLUDED = "occluded"
    LOST = "lost"

    def __str__(self) -> str:
        return self.value

    @property
    def flag(self) -> bool:
        """Whether the target is followed."""
        return self is not TrackState.LOST

    @property
    def update(self) -> bool:
        """Whether the filter learns."""
        return self is TrackState.TRACKING


class Reason(str, Enum):
    """Why a track last changed its state."""

    CONFIRMED = "confirmed"
    STARTED = "started"
    DETECTED = "detected"
    STRONG_RESPONSE = "strong_response"
    WEAK_RESPONSE = "weak_response"
    DEFORMED = "deformed"
    OVERLAP = "overlap"
    NOT_SEEN = "not_seen"
    UNCONFIRMED = "unconfirmed"
    LEFT_FRAME = "left_frame"
    NOT_FOUND = "not_found"
    STOOD_STILL = "stood_still"

    def __str__(self) -> str:
        return self.value


@dataclass(frozen=True)
class TrackerResult:
    """`box` is always the best guess. `deformation` is Eq. 9's measure, where a gate takes it."""

    box: Box
    state: TrackState
    response: float
    deformation: float | None = None
    is_deformed: bool = False
