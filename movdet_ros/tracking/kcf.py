"""KCF (Henriques et al., 2015): ridge regression on HOG with a Gaussian kernel."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import fft

from movdet_ros.boxes import Box
from movdet_ros.frames import Frame
from movdet_ros.hog import CELL, CHANNELS, hog
from movdet_ros.settings import Settings, setting
from movdet_ros.tracking.filters import (
    Match,
    cell_grid,
    gaussian_label,
    hann,
    is_near,
    peak_match,
    spectrum,
    split_shift,
)


@dataclass(frozen=True)
class KcfSettings(Settings):
    padding: float = setting(1.5, "The window is the target times (1 + padding).", 0.2, 5)
    regularisation: float = setting(1e-4, "Ridge term, lambda.", 1e-8, 1)
    learning_rate: float = setting(0.02, "Weight of each new sample.", 0, 1)
    label_sigma: float = setting(0.1, "Width of the wanted peak, in target sizes.", 0.01, 1)
    kernel_sigma: float = setting(0.5, "Width of the Gaussian kernel.", 0.05, 10)


class Kcf:
    def __init__(self, settings: KcfSettings) -> None:
        self._settings = settings

    def init(self, frame: Frame, box: Box) -> None:
        self._grid = rows, cols = cell_grid(self.window(box), CELL, 16**2, 32**2)
        target_cells = np.sqrt(rows * cols) / (1 + self._settings.padding)
        self._label = spectrum(
            gaussian_label(rows, cols, self._settings.label_sigma * target_cells)
        )
        self._last: tuple[Frame, Box, np.ndarray] | None = None
        self._template, self._alpha = self._train(frame, box)

    def window(self, box: Box) -> Box:
        return box.grown(1 + self._settings.padding)

    def locate(self, frame: Frame, box: Box) -> Match:
        self._last = frame, box, hog(self._patch(frame, box))
        kernel = self._kernel(self._spectrum(self._last[2]), self._template)
        return peak_match(fft.irfft2(self._alpha * kernel, self._grid), box, self.window(box))

    def learn(self, frame: Frame, box: Box) -> None:
        template, alpha = self._train(frame, box)
        self._template += self._settings.learning_rate * (template - self._template)
        self._alpha += self._settings.learning_rate * (alpha - self._alpha)

    def _patch(self, frame: Frame, box: Box) -> np.ndarray:
        return frame.patch(self.window(box), (self._grid[1] * CELL, self._grid[0] * CELL))

    def _spectrum(self, features: np.ndarray) -> np.ndarray:
        return spectrum(features * hann(*self._grid))

    def _train(self, frame: Frame, box: Box) -> tuple[np.ndarray, np.ndarray]:
        window = self.window(box)
        if self._last and self._last[0] is frame and is_near(box, self._last[1], window):
            whole, phase = split_shift(self._last[1], box, window, self._grid)
            template = self._spectrum(np.roll(self._last[2], whole, (0, 1))) * phase[..., None]
        else:
            template = self._spectrum(hog(self._patch(frame, box)))
        kernel = self._kernel(template, template)
        return template, self._label / (kernel + self._settings.regularisation)

    def _kernel(self, sample: np.ndarray, template: np.ndarray) -> np.ndarray:
        """Spectrum of the Gaussian kernel between the template and every shift of the sample."""
        cross = fft.irfft2(np.einsum("ijk,ijk->ij", sample, template.conj()), self._grid)
        distance = np.maximum(self._energy(sample) + self._energy(template) - 2 * cross, 0)
        scale = cross.size * CHANNELS * self._settings.kernel_sigma**2
        return spectrum(np.exp(distance * np.float32(-1 / scale)))

    def _energy(self, half: np.ndarray) -> float:
        """Parseval's sum over a half spectrum, whose inner columns stand for two."""
        rows, cols = self._grid
        single = half[:, [0, -1] if cols % 2 == 0 else [0]]
        return float(2 * np.vdot(half, half).real - np.vdot(single, single).real) / (rows * cols)
