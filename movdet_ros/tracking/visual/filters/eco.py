"""The default filter, after ECO (Danelljan et al., 2017): C-COT's operator made cheap.

HOG and colour are projected to a few channels, and the samples are folded into one small
covariance matrix per frequency, so that neither time nor memory grows with a track's age.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numba import njit

from movdet_ros.core.boxes import Box
from movdet_ros.core.frame import Frame
from movdet_ros.core.settings import Settings, setting
from movdet_ros.features.colour_names import colour_names
from movdet_ros.features.hog import CELL, hog
from movdet_ros.tracking.visual.filters import continuous
from movdet_ros.tracking.visual.filters.base import Match, is_near, peak_match
from movdet_ros.tracking.visual.filters.colour_model import ColourModel, box_means
from movdet_ros.tracking.visual.filters.continuous import Series
from movdet_ros.tracking.visual.filters.scale_filter import ScaleFilter
from movdet_ros.tracking.visual.filters.spatial_penalty import SpatialPenalty

FEWEST_CELLS = 20
HOG_CHANNELS = 12
COLOUR_CHANNELS = 4
FIRST_TRAININGS = 5  # The first training starts from nothing, and is as long as so many others.
CENTRE_PENALTY = 1e-4
COLOUR_GAIN = 1.4
HISTOGRAM_RATE = 0.04


@dataclass(frozen=True)
class EcoSettings(Settings):
    search_area: float = setting(4.0, "Side of the square window, in target sizes.", 2, 8)
    cells: int = setting(
        40, "HOG cells across the window: precision against time.", FEWEST_CELLS, 80
    )
    learning_rate: float = setting(0.018, "Weight of each new sample.", 0.0001, 0.5)
    label_sigma: float = setting(0.0625, "Width of the wanted peak, in target sizes.", 0.01, 1)
    edge_penalty: float = setting(0.015, "Spatial regularisation at the target's edge.", 1e-4, 1)
    samples_per_training: int = setting(4, "New samples that wait for one training.", 1, 20)
    iterations: int = setting(5, "Conjugate gradient steps in one training.", 1, 100)
    colour_weight: float = setting(0.38, "Say of the colour histogram in the position.", 0, 0.9)
    scale_gain: float = setting(0.65, "Share of a measured change of size that is taken.", 0, 1)

    def coarser(self, share: float) -> EcoSettings:
        return replace(self, cells=max(round(share * self.cells), FEWEST_CELLS))

    def for_box_head(self) -> EcoSettings:
        """The head gives the size and the exact place, so a cheaper filter does as well."""
        return replace(self.coarser(0.8), scale_gain=0, iterations=(self.iterations + 1) // 2)


class Eco:
    def __init__(self, settings: EcoSettings) -> None:
        self._settings = settings
        self._grid = continuous.grid(settings.cells)
        self._label = self._grid.label(settings.label_sigma / settings.search_area)[..., None]
        self._scale = ScaleFilter(count=17, step=1.02, sigma=17 / 16, learning_rate=0.015)

    def init(self, frame: Frame, box: Box) -> None:
        settings = self._settings
        self._last: tuple[Frame, Box, np.ndarray] | None = None
        self._reach = (
            settings.search_area * box.side / box.w,
            settings.search_area * box.side / box.h,
        )
        self._extent = width, height = 1 / self._reach[0], 1 / self._reach[1]
        self._penalty = SpatialPenalty(width, height, CENTRE_PENALTY, settings.edge_penalty)
        maps = _maps(self._patch(frame, box))
        self._axes = [
            continuous.principal_axes(*pair)
            for pair in zip(maps, (HOG_CHANNELS, COLOUR_CHANNELS), strict=True)
        ]
        sample = self._series(maps)
        self._mean = np.zeros_like(sample)
        self._covariance = np.zeros((*sample.shape, 2 * sample.shape[2]), np.float32)
        self._filter = [np.zeros_like(sample)]
        self._solver = continuous.ConjugateGradient(memory=0.6)
        self._sample_count = 0
        self._add(sample, 1.0)
        self._train(FIRST_TRAININGS * settings.iterations)
        if settings.scale_gain:
            self._scale.init(frame, box)
        self._colours = ColourModel(HISTOGRAM_RATE)
        self._colours.learn(frame, box)

    def window(self, box: Box) -> Box:
        return Box.around(*box.centre, box.w * self._reach[0], box.h * self._reach[1])

    def locate(self, frame: Frame, box: Box) -> Match:
        patch = self._patch(frame, box)
        sample = self._series(_maps(patch))
        self._last = frame, box, sample
        cells = 2 * self._grid.cells
        response = continuous.sampled(np.einsum("ijk,ijk->ij", self._filter[0], sample), cells)
        weight = self._settings.colour_weight
        probability = self._colours.probability(patch[::2, ::2])
        colour = np.fft.ifftshift(box_means(probability, *self._extent))
        score = (1 - weight) * response + weight * colour
        found = peak_match(score, box, self.window(box)).box
        if self._settings.scale_gain:
            # The scale filter learns from its own answers, so taking them in full lets it drift.
            found = found.blended(self._scale.resize(frame, found), self._settings.scale_gain)
        return Match(found, float(response.flat[score.argmax()]))

    def learn(self, frame: Frame, box: Box) -> None:
        window = self.window(box)
        if self._last and self._last[0] is frame and is_near(box, self._last[1], window):
            dx, dy = np.subtract(box.centre, self._last[1].centre) / window[2:]
            sample = self._grid.shifted(self._last[2], dx, dy)
        else:
            sample = self._series(_maps(self._patch(frame, box)))
        self._add(sample, self._settings.learning_rate)
        if self._sample_count % self._settings.samples_per_training == 0:
            self._train(self._settings.iterations)
        if self._settings.scale_gain:
            self._scale.learn(frame, box)
        self._colours.learn(frame, box)

    def _patch(self, frame: Frame, box: Box) -> np.ndarray:
        side = self._grid.cells * CELL
        return frame.patch(self.window(box), (side, side))

    def _series(self, maps: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        cells = self._grid.cells
        features = np.empty((HOG_CHANNELS + COLOUR_CHANNELS, cells * cells), np.float32)
        goals = features[:HOG_CHANNELS], features[HOG_CHANNELS:]
        for part, axes, gain, goal in zip(maps, self._axes, (1, COLOUR_GAIN), goals, strict=True):
            planes = np.ascontiguousarray(part.reshape(cells * cells, -1).T)
            _project(planes, axes * np.float32(gain * continuous.unit_gain(part)), goal)
        return self._grid.series(np.ascontiguousarray(features.T).reshape(cells, cells, -1))

    def _add(self, sample: np.ndarray, rate: float) -> None:
        self._mean += np.float32(rate) * (sample - self._mean)
        _fold_in(self._covariance, sample.view(np.float32), rate)
        self._sample_count += 1

    def _train(self, iterations: int) -> None:
        def operator(weights: Series) -> Series:
            data = _times(self._covariance, weights[0].view(np.float32)).view(np.complex64)
            return [data + self._penalty(weights[0])]

        energy = np.einsum("ijkk->ijk", self._covariance[..., ::2])
        scaling = [continuous.preconditioner(energy, self._penalty)]
        self._solver.improve(
            self._filter, operator, [self._mean.conj() * self._label], scaling, iterations
        )


def _maps(patch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return hog(patch), colour_names(patch, CELL)


@njit(cache=True, nogil=True, fastmath=True)
def _project(planes: np.ndarray, axes: np.ndarray, goal: np.ndarray) -> None:
    """`axes.T @ planes`, in this thread: BLAS would wake its pool, and take the detector's core."""
    for channel in range(len(goal)):
        line = goal[channel]
        line[:] = 0
        for k in range(len(planes)):
            weight, plane = axes[k, channel], planes[k]
            for i in range(len(line)):
                line[i] += weight * plane[i]


@njit(cache=True, nogil=True, fastmath=True)
def _fold_in(covariance: np.ndarray, sample: np.ndarray, rate: float) -> None:
    """Running mean of conj(x) x^T at each frequency. Complex numbers are interleaved floats."""
    rows, cols, channels, floats = covariance.shape
    turned, keep = np.empty(floats, np.float32), np.float32(1 - rate)
    for row in range(rows):
        for col in range(cols):
            x, matrix = sample[row, col], covariance[row, col]
            for c in range(channels):
                turned[2 * c], turned[2 * c + 1] = x[2 * c + 1], -x[2 * c]
            for c in range(channels):
                real, imaginary = np.float32(rate) * x[2 * c], np.float32(rate) * x[2 * c + 1]
                for k in range(floats):
                    matrix[c, k] = keep * matrix[c, k] + real * x[k] + imaginary * turned[k]


@njit(cache=True, nogil=True, fastmath=True)
def _times(covariance: np.ndarray, weights: np.ndarray) -> np.ndarray:
    rows, cols, channels, floats = covariance.shape
    product = np.empty_like(weights)
    first, second = np.empty(floats, np.float32), np.empty(floats, np.float32)
    for row in range(rows):
        for col in range(cols):
            f, matrix = weights[row, col], covariance[row, col]
            for c in range(channels):
                first[2 * c], first[2 * c + 1] = f[2 * c], -f[2 * c + 1]
                second[2 * c], second[2 * c + 1] = f[2 * c + 1], f[2 * c]
            for c in range(channels):
                real = imaginary = np.float32(0)
                for k in range(floats):
                    real += matrix[c, k] * first[k]
                    imaginary += matrix[c, k] * second[k]
                product[row, col, 2 * c], product[row, col, 2 * c + 1] = real, imaginary
    return product
