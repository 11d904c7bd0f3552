"""Which device the networks run on, and in which precision."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from functools import cache

import torch
from llvmlite.binding import get_host_cpu_features

from movdet_ros.core.errors import SettingsError
from movdet_ros.networks.compute import ComputeSettings

LOG = logging.getLogger(__name__)


@dataclass(frozen=True)
class Placement:
    device: torch.device
    dtype: torch.dtype

    def __str__(self) -> str:
        return f"{self.device} ({str(self.dtype).removeprefix('torch.')})"


def choose_placement(settings: ComputeSettings) -> Placement:
    name = settings.device
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() and _can_run() else "cpu"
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
    # Emulated bfloat16 is slower than float32.
    is_native = get_host_cpu_features().get("avx512bf16")
    return Placement(device, torch.bfloat16 if is_native else torch.float32)


@cache
def _can_run() -> bool:
    """torch calls a GPU available even if it has no code for it, as on older cards."""
    try:
        torch.ones(1, device="cuda").add_(1).item()
    except RuntimeError as error:
        cause = str(error).splitlines()[0]
        LOG.warning(
            "using the processor: torch %s cannot run on this GPU (%s)", torch.__version__, cause
        )
        return False
    return True
