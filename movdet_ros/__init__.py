"""Finds whatever moves in front of a camera and keeps hold of it. Needs no ROS."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from movdet_ros.api import create_detector, create_tracker
    from movdet_ros.core.boxes import Box, Detection
    from movdet_ros.core.camera import Camera
    from movdet_ros.core.errors import MovdetError
    from movdet_ros.core.state import TrackState
    from movdet_ros.pipeline import Pipeline

__version__ = "0.1.0"
__all__ = [
    "Box",
    "Camera",
    "Detection",
    "MovdetError",
    "Pipeline",
    "TrackState",
    "create_detector",
    "create_tracker",
]
_HOMES = {
    "Box": "core.boxes",
    "Camera": "core.camera",
    "Detection": "core.boxes",
    "MovdetError": "core.errors",
    "Pipeline": "pipeline",
    "TrackState": "core.state",
    "create_detector": "api",
    "create_tracker": "api",
}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that commands can catch Ctrl-C before the slow imports begin."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
