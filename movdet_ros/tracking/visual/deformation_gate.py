"""Eq. 9-10 of the appearance paper: learn only while shallow and deep features agree."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from movdet_ros.core.boxes import Box
from movdet_ros.core.frame import Frame
from movdet_ros.core.settings import Settings, setting
from movdet_ros.tracking.visual.filters.base import Filter, Match

USUAL_RATE = 0.05


@dataclass(frozen=True)
class DeformationGateSettings(Settings):
    learn_above: float = setting(0.9, "Correlation above which the filter learns.", -1, 1)
    relative: bool = setting(True, "learn_above is a share of the track's usual correlation.")
    compare: str = setting(
        "responses",
        "What is correlated between the shallow and the deep layer.",
        choices=("responses", "activations"),
    )


class DeformationGate:
    """`probe` supplies the CNN layers when the gated filter has none of its own."""

    def __init__(self, settings: DeformationGateSettings, probe: Filter | None) -> None:
        self._settings, self._probe = settings, probe

    def init(self, frame: Frame, box: Box) -> None:
        self._latest = self._usual = 0.0
        if self._probe:
            self._probe.init(frame, box)

    def measure(self, frame: Frame, match: Match) -> float:
        layers = (self._probe.locate(frame, match.box) if self._probe else match).layers
        shallow, deep = layers[0], layers[-1]
        if self._settings.compare == "responses":
            self._latest = correlation(shallow.response, deep.response)
        else:
            self._latest = correlation(shallow.activation, deep.activation)
        return self._latest

    def allows_learning(self, measure: float) -> bool:
        level = self._usual if self._settings.relative else 1.0
        return measure > self._settings.learn_above * level

    def learn(self, frame: Frame, box: Box) -> None:
        self.hold_back()
        if self._probe:
            self._probe.learn(frame, box)

    def hold_back(self) -> None:
        """The usual level follows while the gate is shut too, so that it opens again."""
        self._usual += (USUAL_RATE if self._usual else 1) * (self._latest - self._usual)


def correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Pearson's coefficient (the paper's `corr2`), and 0 where a map is flat."""
    a, b = first - first.mean(), second - second.mean()
    spread = float(np.linalg.norm(a) * np.linalg.norm(b))
    return float(np.vdot(a, b)) / spread if spread > 0 else 0.0
