"""All that messages, files and drawings are made from."""

from __future__ import annotations

from dataclasses import dataclass

from movdet_ros.core.boxes import Box, Detection
from movdet_ros.core.state import TrackState


@dataclass(frozen=True)
class TrackReport:
    """A track in one frame. `score` is that of its last detection."""

    id: int
    box: Box
    state: TrackState
    response: float
    score: float
    deformation: float | None = None


@dataclass(frozen=True)
class PipelineResult:
    """`tracks` are confirmed and followed; `lost` ones are still being searched for."""

    detections: list[Detection]
    tracks: list[TrackReport]
    lost: list[TrackReport]
