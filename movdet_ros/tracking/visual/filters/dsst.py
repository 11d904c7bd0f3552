"""DSST (Danelljan et al., 2014): a linear filter for position, and a second one for scale."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import fft

from movdet_ros.core.boxes import Box
from movdet_ros.core.frame import Frame
from movdet_ros.core.settings import Settings, setting
from movdet_ros.features.hog import hog
from movdet_ros.tracking.visual.filters.base import (
    Match,
    cell_grid,
    gaussian_label,
    hann,
    peak_match,
    spectrum,
)
from movdet_ros.tracking.visual.filters.scale_filter import ScaleFilter

# The paper samples HOG at every pixel. Cells of two cost a quarter, and the peak is interpolated.
CELL = 2
ORIENTATION_CHANNELS = 27


@dataclass(frozen=True)
class DsstSettings(Settings):
    padding: float = setting(1.0, "The window is the target times (1 + padding).", 0.2, 5)
    regularisation: float = setting(1e-2, "Ridge term, lambda.", 1e-8, 1)
    learning_rate: float = setting(0.025, "Weight of each new sample.", 0, 1)
    label_sigma: float = setting(0.0625, "Width of the wanted peak, in target sizes.", 0.01, 1)
    scales: int = setting(33, "Sizes in the scale pyramid.", 3, 65)
    scale_step: float = setting(1.02, "Ratio of neighbouring sizes.", 1.001, 1.1)
    scale_sigma: float = setting(0.25, "Width of the scale peak, times sqrt(scales).", 0.05, 2)


class Dsst:
    def __init__(self, settings: DsstSettings) -> None:
        self._settings = settings
        sigma = settings.scale_sigma * math.sqrt(settings.scales)
        self._scale = ScaleFilter(
            settings.scales, settings.scale_step, sigma, settings.learning_rate
        )

    def init(self, frame: Frame, box: Box) -> None:
        self._grid = rows, cols = cell_grid(self.window(box), CELL, 32**2, 56**2)
        target_cells = math.sqrt(rows * cols) / (1 + self._settings.padding)
        label = gaussian_label(rows, cols, self._settings.label_sigma * target_cells)
        self._label = spectrum(label)[..., None]
        self._numerator, self._denominator = self._train(frame, box)
        self._scale.init(frame, box)

    def window(self, box: Box) -> Box:
        return box.grown(1 + self._settings.padding)

    def locate(self, frame: Frame, box: Box) -> Match:
        product = np.einsum("ijk,ijk->ij", self._numerator, self._features(frame, box))
        product /= self._denominator + self._settings.regularisation
        match = peak_match(fft.irfft2(product, self._grid), box, self.window(box))
        return Match(self._scale.resize(frame, match.box), match.response)

    def learn(self, frame: Frame, box: Box) -> None:
        numerator, denominator = self._train(frame, box)
        self._numerator += self._settings.learning_rate * (numerator - self._numerator)
        self._denominator += self._settings.learning_rate * (denominator - self._denominator)
        self._scale.learn(frame, box)

    def _features(self, frame: Frame, box: Box) -> np.ndarray:
        rows, cols = self._grid
        patch = frame.patch(self.window(box), (cols * CELL, rows * CELL))
        grey = cv2.cvtColor(patch, cv2.COLOR_BGR2GRAY)
        features = hog(patch, CELL)[..., : ORIENTATION_CHANNELS + 1]
        features[..., -1] = cv2.resize(grey, (cols, rows), interpolation=cv2.INTER_AREA) / 255 - 0.5
        return spectrum(features * hann(rows, cols))

    def _train(self, frame: Frame, box: Box) -> tuple[np.ndarray, np.ndarray]:
        sample = self._features(frame, box)
        parts = sample.view(np.float32)
        return self._label * sample.conj(), np.einsum("ijk,ijk->ij", parts, parts)
