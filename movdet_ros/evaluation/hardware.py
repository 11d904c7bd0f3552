"""Names the machine that a figure was measured on."""

from __future__ import annotations

import os
import platform
import re
from pathlib import Path


def describe_hardware() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"^model name\s*: (.*)$", info.read_text(), re.M) if info.exists() else None
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return f"{model[1] if model else platform.machine()}, {cores} core{'s' * (cores != 1)}"
