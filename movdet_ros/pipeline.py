"""The detector and the track manager together, without ROS."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from movdet_ros.core.clock import StreamClock
from movdet_ros.core.errors import InputError
from movdet_ros.core.frame import Frame, as_bgr
from movdet_ros.core.reports import PipelineResult
from movdet_ros.detection.factory import build_detector
from movdet_ros.detection.settings import DetectorSettings
from movdet_ros.tracking.factory import build_tracker
from movdet_ros.tracking.manager import TrackManager
from movdet_ros.tracking.manager_settings import ManagerSettings


class Pipeline:
    def __init__(
        self,
        detector: DetectorSettings | Mapping[str, Any] | None = None,
        tracker: ManagerSettings | Mapping[str, Any] | None = None,
    ) -> None:
        """Each argument holds that node's settings, or only the changed ones by dotted name."""
        if not isinstance(detector, DetectorSettings):
            detector = DetectorSettings().changed(detector or {})
        if not isinstance(tracker, ManagerSettings):
            tracker = ManagerSettings().changed(tracker or {})
        self.detector = build_detector(detector)
        self._manager = TrackManager(tracker)
        self._clock = StreamClock()
        self.detector.warm_up()
        build_tracker(self._manager.settings).warm_up()

    def process(self, frame: np.ndarray, seconds: float) -> PipelineResult:
        """`seconds` is the frame's time. A jump back in it, or a new size, resets the tracks."""
        if not isinstance(seconds, Real) or not math.isfinite(seconds):
            raise InputError(f"the frame's time must be a number of seconds, not {seconds!r}")
        # The frame is buffered, and the caller may draw on it or reuse it.
        own = Frame(as_bgr(frame).copy())
        tick = self._clock.tick(float(seconds), own.size)
        if tick.restarted:
            self.reset()
        detections = self.detector.analyse(own, tick.seconds).detections
        reports = self._manager.step(own, tick.seconds, detections)
        return PipelineResult(
            detections,
            [report for report in reports if report.state.flag],
            [report for report in reports if not report.state.flag],
        )

    def start_track(self, box: Iterable[float]) -> int:
        """Follows a box of the last frame, whether or not it moves. Returns the track's id."""
        return self._manager.start(box)

    def reset(self) -> None:
        self.detector.reset()
        self._manager.reset()
