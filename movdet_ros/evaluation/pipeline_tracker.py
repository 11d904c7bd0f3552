"""The whole pipeline on one given box, behind the interface of a tracker."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from movdet_ros.core.boxes import Box
from movdet_ros.core.state import TrackerResult
from movdet_ros.parameters.parameter_file import Configuration
from movdet_ros.pipeline import Pipeline


class PipelineTracker:
    def __init__(self, settings: Configuration, rate: float) -> None:
        self._pipeline = Pipeline(settings.detector, replace(settings.tracker, single_target=True))
        self._rate, self._frames = rate, 0

    def init(self, image: np.ndarray, box: Box) -> None:
        self._pipeline.process(image, 0.0)
        self._pipeline.start_track(box)

    def update(self, image: np.ndarray) -> TrackerResult | None:
        """None while the target is lost, since `tracks` then has no box."""
        self._frames += 1
        for track in self._pipeline.process(image, self._frames / self._rate).tracks:
            return TrackerResult(track.box, track.state, track.response, track.deformation)
        return None
