"""Settings for the hardware, kept apart from torch so that reading them is quick."""

from __future__ import annotations

from dataclasses import dataclass

from movdet_ros.core.settings import Settings, setting


@dataclass(frozen=True)
class ComputeSettings(Settings):
    device: str = setting(
        "auto",
        "Where networks run; auto takes CUDA when present.",
        unit="auto, cpu, cuda or cuda:N",
        pattern=r"auto|cpu|cuda(:(0|[1-9]\d?))?",
    )
    precision: str = setting(
        "auto",
        "auto takes 16 bits on CUDA, and 8 or 16 on processors that have them natively.",
        choices=("auto", "float32"),
    )

    threads: int = setting(
        0, "CPU threads of the process's networks; 0: the cores, up to 4.", 0, 64
    )

    @property
    def compute(self) -> ComputeSettings:
        """Only these settings, of a group that inherits them."""
        return ComputeSettings(self.device, self.precision, self.threads)
