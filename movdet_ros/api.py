"""A detector or a tracker by name. Settings have the names of `config/pipeline.yaml`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from movdet_ros.detection.base import Detector
from movdet_ros.detection.factory import build_detector
from movdet_ros.detection.settings import DetectorSettings
from movdet_ros.tracking.visual.factory import TrackerSettings, build_tracker
from movdet_ros.tracking.visual.tracker import Tracker


def create_detector(preset: str = "default", settings: Mapping[str, Any] | None = None) -> Detector:
    """`default`, `accurate` or `paper`."""
    return build_detector(DetectorSettings().changed({**(settings or {}), "preset": preset}))


def create_tracker(name: str = "default", settings: Mapping[str, Any] | None = None) -> Tracker:
    """`default`, `kcf`, `dsst`, `hcft`, `ccot` or `eco`, followed by any of `-o`, `-d`, `-m`."""
    return build_tracker(TrackerSettings().changed({**(settings or {}), "tracker": name}))
