"""What users set on the detector."""

from __future__ import annotations

from dataclasses import dataclass

from movdet_ros.core.errors import SettingsError
from movdet_ros.core.settings import Settings, setting
from movdet_ros.motion.settings import MotionSettings
from movdet_ros.networks.compute import ComputeSettings

PRESETS = ("default", "accurate", "paper")
PAPER_FEATURE = "(raw|hog|layer3|layer14|conv5_3)"


@dataclass(frozen=True)
class PaperSettings(Settings):
    features: str = setting(
        "layer14",
        "What is differenced in Eq. 1.",
        unit="raw, hog, layer3, layer14 or conv5_3, or several joined by +",
        pattern=rf"{PAPER_FEATURE}(\+{PAPER_FEATURE})*",
    )
    longest_side: int = setting(400, "Larger frames are shrunk to this.", 64, 2048, "px")
    threshold: float = setting(0.8, "The moving area's share of the largest difference.", 0.05, 1)
    colour: bool = setting(True, "Use the colour probability map (CPC).")
    location: bool = setting(True, "Use the location probability map (LPC).")
    location_sigma: float = setting(0.2, "Width of the location map, in frame sizes.", 0.01, 2)
    optimise: bool = setting(True, "Optimise the box (SGD).")
    size_reward: float = setting(2.0, "Lambda of Eq. 13.", 0, 20)
    ascent_rate: float = setting(100.0, "Learning rate of Eq. 9-12.", 0, 10000)
    disturbance: float = setting(4.0, "Step of the finite differences.", 0.5, 64, "px")
    iterations: int = setting(100, "Most gradient steps.", 0, 10000)


@dataclass(frozen=True)
class DetectorSettings(MotionSettings, ComputeSettings):
    preset: str = setting(
        "default",
        "default runs on two cores; accurate wants a GPU; paper is the paper.",
        choices=PRESETS,
    )
    weights: str = setting("", "A file that `make train` wrote, in place of the preset's own.")
    sensitivity: float = setting(0.5, "Higher finds fainter motion, and more false alarms.", 0, 1)
    min_size: float = setting(0.015, "Smallest target: sqrt(box area / frame area).", 0, 1)
    max_size: float = setting(1.0, "Largest target: sqrt(box area / frame area).", 0, 1)
    max_detections: int = setting(100, "Most boxes per frame.", 1, 200)
    small_mover_zoom: float = setting(
        1.5, "The working size grows by this while most movers are tiny; 1: never.", 1, 3
    )
    background_memory: float = setting(
        20.0, "How long the background model remembers; 0 turns it off.", 0, 3600, "s"
    )
    mask_margin: int = setting(0, "How far the mask reaches beyond the movers.", 0, 500, "px")
    paper: PaperSettings = PaperSettings()

    def check(self) -> None:
        if self.min_size > self.max_size:
            raise SettingsError("min_size must not exceed max_size")
        super().check()

    def network(self) -> tuple[object, ...]:
        """The settings that decide which network is loaded, and where."""
        source = self.paper.features if self.preset == "paper" else self.weights
        return self.preset, self.compute, source
