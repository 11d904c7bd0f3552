"""Scores masks against a sequence's own, which lie beside its video as `masks/000001.png`."""

from __future__ import annotations

import statistics
from pathlib import Path

import cv2
import numpy as np

from movdet_ros.core.errors import InputError
from movdet_ros.core.reports import PipelineResult
from movdet_ros.outputs.mask_files import MASKS, mask_name


class MaskScore:
    """DAVIS's J: the mean IoU over a clip's frames but the first and the last."""

    def __init__(self, sequence: Path | None) -> None:
        self._folder = sequence / MASKS if sequence else None
        self._overlaps: dict[int, float] = {}
        self._last = 0

    def add(self, number: int, result: PipelineResult) -> None:
        self._last = number
        if not (self._folder and (path := self._folder / mask_name(number)).is_file()):
            return
        # In colour, since a dark colour of a palette may be 0 in grey.
        if (labels := cv2.imread(str(path), cv2.IMREAD_COLOR)) is None:
            raise InputError(f"{path} is not an image")
        truth = labels.any(axis=2)
        found = cv2.resize(result.mask, truth.shape[::-1]) > 127
        union = np.count_nonzero(truth | found)
        self._overlaps[number] = np.count_nonzero(truth & found) / union if union else 1.0

    def scores(self) -> dict[str, float]:
        inner = [overlap for number, overlap in self._overlaps.items() if 1 < number < self._last]
        return {"mask_j": statistics.mean(inner)} if inner else {}
