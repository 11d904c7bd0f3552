"""What a benchmark runs. Fresh processes import this alone, so it loads no torch or PyAV."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np
import psutil

from movdet_ros.parameters.parameter_file import Configuration
from movdet_ros.pipeline import Pipeline
from movdet_ros.simulation.flat_scene import FRAMES, RATE, FlatScene

if TYPE_CHECKING:
    from movdet_ros.evaluation.mot_sequences import MotSequence

SIZES = ((640, 480), (1280, 720), (1920, 1080))


@dataclass(frozen=True)
class Job:
    settings: Configuration
    frames: int
    sequence: MotSequence | None
    yolox: Path | None = None

    def pipeline(self) -> Pipeline:
        return Pipeline(self.settings.detector, self.settings.tracker)

    def scene(
        self, size: tuple[int, int] = SIZES[0], frames: int = 0
    ) -> Iterator[tuple[np.ndarray, float]]:
        """The flat scene, played back and forth so that it never jumps."""
        scene = FlatScene()
        for index in range(frames or self.frames):
            number = FRAMES - abs(index % (2 * FRAMES - 2) - FRAMES + 1)
            yield cv2.resize(scene.render(number), size), index / RATE


def peak_megabytes(job: Job, size: tuple[int, int], rounds: int) -> list[float]:
    pipeline, process, peak, peaks = job.pipeline(), psutil.Process(), 0.0, []
    for count, (image, seconds) in enumerate(job.scene(size, rounds * job.frames), 1):
        pipeline.process(image, seconds)
        peak = max(peak, process.memory_info().rss / 1e6)
        peaks += [peak] * (count % job.frames == 0)
    return peaks
