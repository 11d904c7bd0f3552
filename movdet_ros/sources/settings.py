"""What users set on the reading of a recording."""

from __future__ import annotations

from dataclasses import dataclass

from movdet_ros.core.settings import setting
from movdet_ros.sources.sensor_inputs import SensorSettings


@dataclass(frozen=True)
class SourceSettings(SensorSettings):
    topic: str = setting("", "The image topic of a bag that has several.")
    depth_topic: str = setting("", "A bag's depth, scan or cloud; empty finds the image's own.")
    frame_rate: float = setting(
        0.0, "Of a folder or video; 0 takes the video's times, or 30.", 0, 1000, "Hz"
    )
