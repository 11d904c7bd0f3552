"""Builds the detector of a preset."""

from __future__ import annotations

from movdet_ros.detection.base import Detector
from movdet_ros.detection.settings import DetectorSettings


def build_detector(settings: DetectorSettings) -> Detector:
    # Imported here, so that a process loads only the libraries of its own detector.
    if settings.preset == "paper":
        from movdet_ros.detection.paper.detector import PaperDetector

        return PaperDetector(settings)
    from movdet_ros.detection.detector import MotionDetector

    return MotionDetector(settings)
