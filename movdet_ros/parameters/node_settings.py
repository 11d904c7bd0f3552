"""Every node's parameters. Free of ROS, so that commands can read the same parameter file."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from movdet_ros.core.settings import Settings, setting
from movdet_ros.core.zones import LINES, ZONES
from movdet_ros.detection.settings import DetectorSettings
from movdet_ros.motion.settings import MotionSettings
from movdet_ros.parameters.migration import migrated
from movdet_ros.sources.sensor_inputs import SensorSettings
from movdet_ros.sources.settings import SourceSettings
from movdet_ros.tracking.manager_settings import ManagerSettings

S = TypeVar("S", bound=Settings)


@dataclass(frozen=True)
class NodeSettings(Settings):
    autostart: bool = setting(True, "Configure and activate at start, without a lifecycle manager.")


@dataclass(frozen=True)
class ImageNodeSettings(NodeSettings):
    transport: str = setting(
        "auto",
        "auto takes image, or image/compressed if raw frames are missing or mostly lost.",
        choices=("auto", "raw", "compressed"),
    )
    reliability: str = setting(
        "auto",
        "Of the image subscription; auto matches the camera.",
        choices=("auto", "reliable", "best_effort"),
    )
    input_timeout: float = setting(
        2.0, "Time without frames before diagnostics say so.", 0.1, 3600, "s"
    )
    latency_limit: float = setting(
        0.25, "Time per frame above which diagnostics warn.", 0.001, 60, "s"
    )


@dataclass(frozen=True)
class ObservingNodeSettings(ImageNodeSettings, SensorSettings):
    pass


@dataclass(frozen=True)
class DetectorNodeSettings(ObservingNodeSettings, DetectorSettings):
    pass


@dataclass(frozen=True)
class TrackerNodeSettings(ObservingNodeSettings, MotionSettings, ManagerSettings):
    detection_wait: float = setting(
        0.1, "How long a frame may wait for its detections.", 0, 30, "s"
    )
    objects_letterbox: int = setting(
        0,
        "The side of a square that `objects` are in, with the image centred; 0: none.",
        0,
        8192,
        "px",
    )
    prediction_time: float = setting(1.0, "How far ahead obstacles sweeps each mover.", 0, 10, "s")
    marker_frame: str = setting(
        "", "A frame in which to draw the camera's markers upright while tf does not link the two."
    )


@dataclass(frozen=True)
class OverlaySettings(ImageNodeSettings):
    trail_time: float = setting(1.0, "Length of the trail behind each track.", 0, 30, "s")
    video: str = setting("", "Also record to this .mp4 file; a name in use gets a number.")


@dataclass(frozen=True)
class PlayerSettings(NodeSettings, SourceSettings):
    source: str = setting(
        "scene", "A video, a URL, an image folder, a bag, a camera's number, scene or scene-scan."
    )
    speed: float = setting(1.0, "Times real time; 0 plays as fast as the nodes answer.", 0, 100)
    loop: bool = setting(False, "Start again at the end.")
    compressed: bool = setting(False, "Publish JPEG on image/compressed instead of raw images.")
    lockstep: bool = setting(True, "Slow a recording down rather than let the nodes drop frames.")
    wait_for: str = setting("", "Nodes that must be ready first, by spaces; empty: any subscriber.")


NODE_SETTINGS: dict[str, type[NodeSettings]] = {
    "detector": DetectorNodeSettings,
    "tracker": TrackerNodeSettings,
    "overlay": OverlaySettings,
    "player": PlayerSettings,
}


def is_ros_parameter(name: str) -> bool:
    return name in ("use_sim_time", "start_type_description_service") or name.startswith(
        "qos_overrides."
    )


def setting_of(name: str) -> str:
    """The setting that a parameter belongs to: `zones` for `zones.dock`, and otherwise itself."""
    whole = name.partition(".")[0]
    return whole if whole in (ZONES, LINES) else name


def with_overrides(settings: S, values: Mapping[str, Any]) -> S:
    """Passes over names of the package's other nodes, which wildcards hand to every node."""
    own = {name for name, _, _ in settings.entries()}
    others = {name for kind in NODE_SETTINGS.values() for name, _, _ in kind().entries()} - own
    return settings.changed(
        {
            name: value
            for name, value in migrated(values).items()
            if setting_of(name) not in others and not is_ros_parameter(name)
        }
    )
