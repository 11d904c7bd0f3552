"""Gates that read occlusion from the peak response: the paper's, and one relative to the track."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Protocol

from movdet_ros.core.errors import SettingsError
from movdet_ros.core.settings import Settings, setting
from movdet_ros.core.state import TrackState

COMPASS = tuple((math.cos(math.pi * k / 4), math.sin(math.pi * k / 4)) for k in range(8))
REACH = 0.4  # Between neighbouring windows of the wider search, in windows.
OPEN_RATE, SHUT_RATE = 0.05, 0.01
BELIEVED_AFAR = 0.6
# A filter fits its first frame far better than it will ever fit another.
FIRST_SHARE = 0.5


class Gate(Protocol):
    def reset(self) -> None: ...

    def judge(self, response: float) -> TrackState: ...

    def thresholds(self) -> tuple[float, float]: ...

    def believes_afar(self, response: float) -> bool:
        """Whether a match from the wider search is good enough to jump to."""

    def wider_search(self) -> list[tuple[float, float]]:
        """Where to look as well while the target is lost, in windows from its last place."""

    def record(self, response: float, state: TrackState) -> None: ...


@dataclass(frozen=True)
class OcclusionGateSettings(Settings):
    learn_above: float = setting(0.3, "Peak response above which the filter learns.", 0, 1)
    follow_above: float = setting(0.2, "Peak response below which the target is lost.", 0, 1)

    def check(self) -> None:
        if self.follow_above > self.learn_above:
            raise SettingsError("follow_above must not exceed learn_above")

    def state_at(self, level: float) -> TrackState:
        if level > self.learn_above:
            return TrackState.TRACKING
        return TrackState.OCCLUDED if level > self.follow_above else TrackState.LOST


@dataclass(frozen=True)
class RelativeGateSettings(OcclusionGateSettings):
    learn_above: float = setting(0.45, "Share of the usual response needed to learn.", 0, 1)
    follow_above: float = setting(0.25, "Share of the usual response needed to follow.", 0, 1)


class OcclusionGate:
    """Eq. 8. A filter's window is fixed, so the wider search is a ring of further windows."""

    def __init__(self, settings: OcclusionGateSettings) -> None:
        self._settings = settings

    def reset(self) -> None:
        """Eq. 8 has no memory."""

    def judge(self, response: float) -> TrackState:
        return self._settings.state_at(response)

    def thresholds(self) -> tuple[float, float]:
        return self._settings.learn_above, self._settings.follow_above

    def believes_afar(self, response: float) -> bool:
        return self.judge(response).update

    def wider_search(self) -> list[tuple[float, float]]:
        return [(REACH * dx, REACH * dy) for dx, dy in COMPASS]

    def record(self, response: float, state: TrackState) -> None:
        """Eq. 8 has no memory."""


class RelativeGate:
    """Eq. 8 on the response as a share of the track's usual one, which suits any filter.

    The usual level also sinks while the gate is shut. Otherwise a filter that has stopped
    learning would never get used to a target whose looks have changed for good.
    """

    def __init__(self, settings: RelativeGateSettings) -> None:
        self._settings = settings
        self.reset()

    def reset(self) -> None:
        self._usual = 0.0
        self._believed = 0.0
        self._missed = 0

    def judge(self, response: float) -> TrackState:
        return self._settings.state_at(response / self._usual if self._usual > 0 else 1.0)

    def thresholds(self) -> tuple[float, float]:
        return self._usual * self._settings.learn_above, self._usual * self._settings.follow_above

    def believes_afar(self, response: float) -> bool:
        return response > BELIEVED_AFAR * self._believed

    def wider_search(self) -> list[tuple[float, float]]:
        """A few windows a frame, in turn, on rings that widen the longer the target is away."""
        ring = 1 + (self._missed // 2) % min(1 + self._missed // 8, 3)
        turn = self._missed % 2 * math.pi / 4 + (ring - 1) * self._missed
        angles = [turn + k * math.pi / 2 for k in range(4)]
        return [(REACH * ring * math.cos(a), REACH * ring * math.sin(a)) for a in angles]

    def record(self, response: float, state: TrackState) -> None:
        self._missed = 0 if state.flag else self._missed + 1
        if state.update:
            self._usual = self._usual or FIRST_SHARE * response
            self._usual += OPEN_RATE * (response - self._usual)
            self._believed = self._usual
        else:
            self._usual += SHUT_RATE * (response - self._usual)
