"""Which device the networks run on, and in which precision."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from llvmlite.binding import get_host_cpu_features

from movdet_ros.core.errors import SettingsError
from movdet_ros.networks.compute import ComputeSettings

# LLVM's names. Emulated bfloat16 is slower than float32, and emulated int8 sums can overflow.
NATIVE_BFLOAT16, NATIVE_INT8 = ("avx512bf16",), ("avx512vnni", "avxvnni", "dotprod")


@dataclass(frozen=True)
class Placement:
    device: torch.device
    dtype: torch.dtype

    def __str__(self) -> str:
        return f"{self.device} ({str(self.dtype).removeprefix('torch.')})"


def choose_placement(settings: ComputeSettings) -> Placement:
    name = settings.device
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(name)
    if device.type == "cuda":
        if not torch.cuda.is_available():
            cause = "finds no GPU" if torch.version.cuda else "was built without CUDA"
            raise SettingsError(f"device is {name}, but torch {torch.__version__} {cause}")
        if (device.index or 0) >= torch.cuda.device_count():
            raise SettingsError(f"device is {name}, but there are {torch.cuda.device_count()} GPUs")
    if settings.precision == "float32":
        return Placement(device, torch.float32)
    if device.type == "cuda":
        return Placement(device, torch.float16)
    return Placement(device, torch.bfloat16 if _has_any(NATIVE_BFLOAT16) else torch.float32)


def suits_int8(settings: ComputeSettings) -> bool:
    on_cpu = choose_placement(settings).device.type == "cpu"
    return on_cpu and settings.precision == "auto" and _has_any(NATIVE_INT8)


def _has_any(instructions: tuple[str, ...]) -> bool:
    features = get_host_cpu_features()
    return any(features.get(name) for name in instructions)
