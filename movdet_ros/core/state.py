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


@dataclass(frozen=True)
class TrackerResult:
    """`box` is always the best guess. `deformation` is Eq. 9's measure, where a gate takes it."""

    box: Box
    state: TrackState
    response: float
    deformation: float | None = None
