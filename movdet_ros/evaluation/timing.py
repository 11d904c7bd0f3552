"""Timing of repeated steps."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


class Stopwatch:
    """`with watch("stage"):` adds one sample. The first few of each stage are left out."""

    def __init__(self, skip: int = 0) -> None:
        self._skip = skip
        self._samples: dict[str, list[tuple[float, float]]] = defaultdict(list)

    @contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        wall, processor = time.perf_counter(), time.process_time()
        yield
        self._samples[stage].append((time.perf_counter() - wall, time.process_time() - processor))

    def mean(self, stage: str) -> float:
        """Milliseconds. A median would hide the key frames, which do most of the work."""
        return self.spread(stage)[0]

    def spread(self, stage: str) -> tuple[float, float, float]:
        """The mean, the 99th percentile, and the mean processor time of all threads."""
        samples = self._samples[stage]
        wall, processor = 1000 * np.array(samples[min(self._skip, len(samples) // 2) :]).T
        return float(wall.mean()), float(np.percentile(wall, 99)), float(processor.mean())
