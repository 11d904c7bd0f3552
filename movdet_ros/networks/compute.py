"""Settings for the hardware, kept apart from torch so that reading them is quick."""

from __future__ import annotations

import ctypes
import os
from dataclasses import dataclass

from movdet_ros.core.settings import Settings, setting

MOST_USEFUL_THREADS = 4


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
        "auto takes fewer bits where they are faster: 8 for the default network on a CPU.",
        choices=("auto", "float32"),
    )

    threads: int = setting(
        0, "CPU threads of the networks; 0: up to 4 cores, or torch's own setting.", 0, 64
    )

    @property
    def compute(self) -> ComputeSettings:
        """Only these settings, of a group that inherits them."""
        return ComputeSettings(self.device, self.precision, self.threads)

    @property
    def thread_count(self) -> int:
        has_affinity = hasattr(os, "sched_getaffinity")
        cores = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
        return self.threads or min(cores, MOST_USEFUL_THREADS)

    @property
    def may_use_gpu(self) -> bool:
        """False where there is not even a driver, which spares asking torch."""
        if self.device != "auto":
            return self.device != "cpu"
        try:
            ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
        except OSError:
            return False
        return True
