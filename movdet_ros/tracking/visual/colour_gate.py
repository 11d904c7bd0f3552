"""The default tracker's cheap test for deformation: shape and colour must agree on the place.

When a target changes its shape, the filter slides off it and learns the background, with as strong
a response as ever. Its colours then no longer stand out where the filter's peak is.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from movdet_ros.core.boxes import Box
from movdet_ros.core.frame import Frame
from movdet_ros.core.settings import Settings, setting
from movdet_ros.tracking.visual.filters.base import Match
from movdet_ros.tracking.visual.filters.eco import Eco

NOISE = 0.1  # Added to the contrast, so the gate stays open for a target that never stood out.
RATE = 0.002
LEAST_CHROMA = 3


@dataclass(frozen=True)
class ColourGateSettings(Settings):
    learn_above: float = setting(0.45, "Share of the first colour contrast needed to learn.", 0, 1)


class ColourGate:
    def __init__(self, settings: ColourGateSettings, gated: Eco) -> None:
        self._settings, self._gated = settings, gated

    def init(self, frame: Frame, box: Box) -> None:
        self._usual = 0.0
        # Grey levels change with every shadow, and tell nothing of deformation.
        self._is_grey = np.ptp(frame.patch(box.grown(2), (16, 16)), axis=2).mean() < LEAST_CHROMA

    def measure(self, frame: Frame, match: Match) -> float:
        if self._is_grey:
            return 1.0
        contrast = max(match.contrast, 0) + NOISE
        self._usual += (RATE if self._usual else 1) * (contrast - self._usual)
        return min(contrast / self._usual, 1.0)

    def allows_learning(self, measure: float) -> bool:
        return measure >= self._settings.learn_above

    def learn(self, frame: Frame, box: Box) -> None:
        """The filter learns its own colours."""

    def hold_back(self, frame: Frame, box: Box) -> None:
        """The colours go on learning: a target in new light stands out again, a wall never does."""
        self._gated.colours.learn(frame, box)
