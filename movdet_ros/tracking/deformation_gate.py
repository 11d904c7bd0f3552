"""Eq. 9-10 of the appearance paper: learn only while shallow and deep features agree."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from movdet_ros.core.boxes import Box
from movdet_ros.core.frame import Frame
from movdet_ros.core.settings import Settings, setting
from movdet_ros.tracking.filters.base import Filter, Match


@dataclass(frozen=True)
class DeformationGateSettings(Settings):
    learn_above: float = setting(0.9, "Correlation above which the filter learns.", -1, 1)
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
        if self._probe:
            self._probe.init(frame, box)

    def measure(self, frame: Frame, match: Match) -> float:
        layers = (self._probe.locate(frame, match.box) if self._probe else match).layers
        shallow, deep = layers[0], layers[-1]
        if self._settings.compare == "responses":
            return correlation(shallow.response, deep.response)
        return correlation(shallow.activation, deep.activation)

    def allows_learning(self, measure: float) -> bool:
        return measure > self._settings.learn_above

    def learn(self, frame: Frame, box: Box) -> None:
        if self._probe:
            self._probe.learn(frame, box)


def correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Pearson's coefficient (the paper's `corr2`), and 0 where a map is flat."""
    a, b = first - first.mean(), second - second.mean()
    spread = float(np.linalg.norm(a) * np.linalg.norm(b))
    return float(np.vdot(a, b)) / spread if spread > 0 else 0.0
