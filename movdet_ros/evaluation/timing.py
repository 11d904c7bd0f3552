"""Timing of repeated steps."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import cv2
import numpy as np


class Stopwatch:
    """`with watch("stage"):` adds one sample. The first few of each stage are left out."""

    def __init__(self, skip: int = 0) -> None:
        self._skip = skip
        self._samples: dict[str, list[float]] = defaultdict(list)

    @contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self._samples[stage].append(1000 * (time.perf_counter() - began))

    def median(self, stage: str) -> float:
        return float(np.median(self._kept(stage)))

    def mean(self, stage: str) -> float:
        return float(np.mean(self._kept(stage)))

    def spread(self, stage: str) -> tuple[float, float]:
        """Median and 99th percentile, in milliseconds."""
        return self.median(stage), float(np.percentile(self._kept(stage), 99))

    def _kept(self, stage: str) -> list[float]:
        samples = self._samples[stage]
        return samples[min(self._skip, len(samples) // 2) :]


@contextmanager
def opencv_unrestrained() -> Iterator[None]:
    """Peers get OpenCV's default threads, whatever the package has set for itself."""
    own = cv2.getNumThreads()
    cv2.setNumThreads(-1)
    try:
        yield
    finally:
        cv2.setNumThreads(own)
