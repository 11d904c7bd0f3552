"""KCF (Henriques et al., 2015): ridge regression on HOG with a Gaussian kernel."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy import fft

from movdet_ros.core.boxes import Box
from movdet_ros.core.frame import Frame
from movdet_ros.core.settings import Settings, setting
from movdet_ros.features.hog import CELL, CHANNELS, hog
from movdet_ros.tracking.visual.filters.base import (
    Match,
    cell_grid,
    energy,
    gaussian_label,
    hann,
    is_near,
    peak_match,
    shift_phase,
    spectrum,
)

FEWEST_CELLS, MOST_CELLS = 16**2, 22**2
# After a move of less than this share of the window, the filter learns from the searched spectrum,
# shifted by its phase. That saves computing a second window.
SHORT_MOVE = 0.04


@dataclass(frozen=True)
class KcfSettings(Settings):
    padding: float = setting(1.5, "The window is the target times (1 + padding).", 0.2, 5)
    regularisation: float = setting(1e-4, "Ridge term, lambda.", 1e-8, 1)
    learning_rate: float = setting(0.02, "Weight of each new sample.", 0, 1)
    label_sigma: float = setting(0.1, "Width of the wanted peak, in target sizes.", 0.01, 1)
    kernel_sigma: float = setting(0.5, "Width of the Gaussian kernel.", 0.05, 10)


class Sample(NamedTuple):
    """The spectrum (channel, row, column) of the window around `box`, and its squared norm."""

    frame: Frame
    box: Box
    spectrum: np.ndarray
    energy: float


class Kcf:
    def __init__(self, settings: KcfSettings) -> None:
        self._settings = settings

    def init(self, frame: Frame, box: Box) -> None:
        self._grid = rows, cols = cell_grid(self.window(box), CELL, FEWEST_CELLS, MOST_CELLS)
        target_cells = np.sqrt(rows * cols) / (1 + self._settings.padding)
        self._label = spectrum(
            gaussian_label(rows, cols, self._settings.label_sigma * target_cells)
        )
        self._last = sample = self._sample(frame, box)
        self._template, self._energy = sample.spectrum.copy(), sample.energy
        self._alpha = self._solved(sample)

    def window(self, box: Box) -> Box:
        return box.grown(1 + self._settings.padding)

    def locate(self, frame: Frame, box: Box) -> Match:
        self._last = self._sample(frame, box)
        kernel = self._kernel(self._last, self._template, self._energy)
        return peak_match(fft.irfft2(self._alpha * kernel, self._grid), box, self.window(box))

    def learn(self, frame: Frame, box: Box) -> None:
        sample, window, rate = self._last, self.window(box), self._settings.learning_rate
        if sample.frame is not frame or not is_near(box, sample.box, window, SHORT_MOVE):
            sample = self._sample(frame, box)
        (x, y), (old_x, old_y) = box.centre, sample.box.centre
        phase = shift_phase(self._grid, (x - old_x) / window.w, (y - old_y) / window.h)
        self._energy = _blend(self._template, sample.spectrum, phase, rate, self._grid[1])
        self._alpha += rate * (self._solved(sample) - self._alpha)

    def _sample(self, frame: Frame, box: Box) -> Sample:
        rows, cols = self._grid
        features = hog(frame.patch(self.window(box), (cols * CELL, rows * CELL)))
        planes = features.transpose(2, 0, 1)
        planes *= hann(rows, cols)[..., 0]
        return Sample(frame, box, fft.rfft2(planes), energy(planes.ravel("K")))

    def _solved(self, sample: Sample) -> np.ndarray:
        kernel = self._kernel(sample, sample.spectrum, sample.energy)
        return self._label / (kernel + self._settings.regularisation)

    def _kernel(self, sample: Sample, template: np.ndarray, energy: float) -> np.ndarray:
        """Spectrum of the Gaussian kernel between the template and every shift of the sample."""
        cross = fft.irfft2(_cross_power(sample.spectrum, template), self._grid)
        distance = np.maximum(sample.energy + energy - 2 * cross, 0)
        scale = cross.size * CHANNELS * self._settings.kernel_sigma**2
        return spectrum(np.exp(distance * (-1 / scale)))


@njit(cache=True, nogil=True, fastmath=True)
def _cross_power(sample: np.ndarray, template: np.ndarray) -> np.ndarray:
    """The sum over channels of sample * conj(template)."""
    total = np.zeros(sample[0].size, np.complex64)
    for channel in range(len(sample)):
        own, other = sample[channel].reshape(-1), template[channel].reshape(-1)
        for i in range(len(total)):
            total[i] += own[i] * other[i].conjugate()
    return total.reshape(sample.shape[1:])


@njit(cache=True, nogil=True, fastmath=True)
def _blend(
    template: np.ndarray, sample: np.ndarray, phase: np.ndarray, rate: float, cols: int
) -> float:
    """Moves the template towards the turned sample, and returns its squared norm by Parseval."""
    turn, keep = phase.reshape(-1) * np.float32(rate), np.float32(1 - rate)
    power = np.zeros(len(turn), np.float32)
    for channel in range(len(sample)):
        old, new = template[channel].reshape(-1), sample[channel].reshape(-1)
        for i in range(len(turn)):
            old[i] = value = keep * old[i] + turn[i] * new[i]
            power[i] += value.real * value.real + value.imag * value.imag
    columns = power.reshape(phase.shape).sum(axis=0)
    # The inner columns of a half spectrum stand for two.
    return float(columns.sum() + columns[1 : (cols + 1) // 2].sum()) / (len(phase) * cols)
