"""Eq. 8 of the appearance paper: reads occlusion from the filter's peak response."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import ClassVar

from movdet_ros.core.errors import SettingsError
from movdet_ros.core.settings import Settings, setting
from movdet_ros.core.state import TrackState

REACH = 0.4  # Between neighbouring windows of the wider search, in windows.
OPEN_RATE = 0.05
# A filter fits its first frame far better than it will ever fit another.
FIRST_SHARE = 0.5


@dataclass(frozen=True)
class Thresholds(Settings):
    SHUT_RATE: ClassVar[float] = 0.01
    BELIEVED_AFAR: ClassVar[float] = 0.6  # The share of the usual response that a far match needs.
    learn_above: float = setting(0.45, "Share of the usual response needed to learn.", 0, 1)
    follow_above: float = setting(0.25, "Share of the usual response needed to follow.", 0, 1)

    def check(self) -> None:
        if self.follow_above > self.learn_above:
            raise SettingsError("follow_above must not exceed learn_above")

    def for_track(self, usual: float) -> tuple[float, float]:
        """The responses needed to learn and to follow."""
        return usual * self.learn_above, usual * self.follow_above


@dataclass(frozen=True)
class OcclusionGateSettings(Thresholds):
    # The paper's thresholds are nearer to the usual response, so the other margins shrink too.
    SHUT_RATE: ClassVar[float] = 0.03
    BELIEVED_AFAR: ClassVar[float] = 0.8
    learn_above: float = setting(0.3, "Peak response above which the filter learns.", 0, 1)
    follow_above: float = setting(0.2, "Peak response below which the target is lost.", 0, 1)
    usual_response: float = setting(
        0.42, "Each track's responses are scaled to be usually this; 0 takes them literally.", 0, 1
    )

    def for_track(self, usual: float) -> tuple[float, float]:
        return super().for_track(usual / self.usual_response if self.usual_response else 1.0)


class OcclusionGate:
    """A filter's scale differs from target to target, so the gate keeps each one's usual response.

    That level also sinks while the gate is shut. Otherwise a filter that has stopped learning would
    never adapt to a lasting change of appearance.
    """

    def __init__(self, settings: Thresholds) -> None:
        self._settings = settings
        self.reset()

    def reset(self) -> None:
        self._usual = self._believed = 0.0
        self._missed = 0

    def thresholds(self) -> tuple[float, float]:
        return self._settings.for_track(self._usual)

    def judge(self, response: float) -> TrackState:
        learn, follow = self.thresholds()
        if response > learn or not learn:
            return TrackState.TRACKING
        return TrackState.OCCLUDED if response > follow else TrackState.LOST

    def believes_afar(self, response: float) -> bool:
        """Whether a match from the wider search is good enough to jump to."""
        return response > self._settings.BELIEVED_AFAR * self._believed

    def wider_search(self) -> list[tuple[float, float]]:
        """Where to look as well while the target is lost, in windows from its last place.

        A few windows a frame, in turn, on rings that widen the longer the target is away.
        """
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
            self._usual += self._settings.SHUT_RATE * (response - self._usual)
