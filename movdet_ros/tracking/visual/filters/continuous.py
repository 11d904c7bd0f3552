"""Continuous convolution operators (Danelljan et al., 2016), the ground of C-COT and ECO.

A feature map of any resolution is interpolated to a periodic function on the search window and
held as half of its Fourier series, (rows, cols // 2 + 1, channels), with the origin on the target.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numba import njit
from scipy import fft

from movdet_ros.tracking.visual.filters.base import (
    energy,
    hann,
    shift_phase,
    signed_offsets,
    spectrum,
)
from movdet_ros.tracking.visual.filters.spatial_penalty import SpatialPenalty

Series = list[np.ndarray]
CUBIC = -0.75


class Grid:
    """One square resolution. `origin` is the window's centre, in cells from the first cell."""

    def __init__(self, cells: int, origin: float | None = None) -> None:
        self.cells = cells
        self.down, self.across = signed_offsets(cells), np.arange(cells // 2 + 1.0)
        origin = (cells - 1) / 2 if origin is None else origin
        down, across = (
            # The Nyquist term has no partner to keep a shifted function real.
            _cubic_spectrum(k / cells)
            * np.exp(2j * np.pi * k * origin / cells)
            * (np.abs(k) < cells / 2)
            for k in (self.down, self.across)
        )
        self._interpolation = (np.outer(down, across) / cells**2).astype(np.complex64)[..., None]

    def series(self, features: np.ndarray) -> np.ndarray:
        series = spectrum(features * hann(self.cells, self.cells))
        series *= self._interpolation
        return series

    def shifted(self, series: np.ndarray, dx: float, dy: float) -> np.ndarray:
        """The same function with its origin moved by a share of the window."""
        return series * shift_phase((self.cells, self.cells), dx, dy)[..., None]

    def label(self, sigma: float) -> np.ndarray:
        """A Gaussian of height 1. `sigma` is a share of the window."""
        squares = self.down[:, None] ** 2 + self.across**2
        return (2 * np.pi * sigma**2 * np.exp(-2 * (np.pi * sigma) ** 2 * squares)).astype(
            np.float32
        )


@lru_cache(maxsize=16)
def grid(cells: int, origin: float | None = None) -> Grid:
    return Grid(cells, origin)


def _cubic_spectrum(frequency: np.ndarray) -> np.ndarray:
    """Fourier transform of the cubic interpolation kernel, by the midpoint rule."""
    t = (np.arange(200) + 0.5) / 100
    near = (CUBIC + 2) * t**3 - (CUBIC + 3) * t**2 + 1
    kernel = np.where(t < 1, near, CUBIC * (t**3 - 5 * t**2 + 8 * t - 4))
    return np.cos(2 * np.pi * frequency[:, None] * t) @ kernel / 50


def unit_power(features: np.ndarray) -> np.ndarray:
    """Scaled to a mean square of 1, so that kinds of features can be mixed."""
    return features * unit_gain(features)


def unit_gain(features: np.ndarray) -> np.float32:
    return np.float32(1 / math.sqrt(energy(features.ravel("K")) / features.size + 1e-8))


def principal_axes(features: np.ndarray, count: int) -> np.ndarray:
    """The projection (channels, count) that keeps most of the map's variance."""
    rows = features.reshape(-1, features.shape[-1])
    rows = rows - rows.mean(axis=0)
    scatter = np.einsum("ij,ik->jk", rows, rows)
    return np.ascontiguousarray(np.linalg.eigh(scatter)[1][:, : -count - 1 : -1])


def preconditioner(power: np.ndarray, penalty: SpatialPenalty) -> np.ndarray:
    """Inverse of the normal equations' diagonal, with the channels' energies partly pooled."""
    pooled = 0.7 * power + 0.3 * power.mean(axis=2, keepdims=True)
    return 1 / (0.75 * pooled + np.float32(0.25 * penalty.mean))


def sampled(series: np.ndarray, cells: int) -> np.ndarray:
    """Values of a one-channel series on a grid at least as fine as its own."""
    return fft.irfft2(widened(series, cells), (cells, cells), norm="forward")


def widened(series: np.ndarray, cells: int) -> np.ndarray:
    """A one-channel series with zeros for the higher frequencies of a finer grid."""
    wide = np.zeros((cells, cells // 2 + 1), series.dtype)
    wide[signed_offsets(len(series)).astype(int), : series.shape[1]] = series
    return wide


def _inner(first: Series, second: Series) -> float:
    pairs = zip(first, second, strict=True)
    return sum(_half_inner(a.view(np.float32), b.view(np.float32)) for a, b in pairs)


@njit(cache=True, nogil=True, fastmath=True)
def _half_inner(first: np.ndarray, second: np.ndarray) -> float:
    """Every column of a half series but the first stands for two."""
    total = 0.0
    for row in range(len(first)):
        a, b = first[row].reshape(-1), second[row].reshape(-1)
        whole = column = np.float32(0)
        for i in range(len(a)):
            whole += a[i] * b[i]
        for i in range(first.shape[2]):
            column += a[i] * b[i]
        total += float(2 * whole - column)
    return total


class ConjugateGradient:
    """Preconditioned, with the Polak-Ribiere rule.

    The system changes little between frames, so the search direction is carried over, weakened
    by `memory`. SciPy's solver starts afresh and would spend the few steps on finding it again.
    """

    def __init__(self, memory: float) -> None:
        self._memory = memory
        self._last: tuple[Series, Series, float] | None = None

    def improve(
        self,
        solution: Series,
        operator: Callable[[Series], Series],
        target: Series,
        scaling: Series,
        iterations: int,
    ) -> None:
        residual = [b - a for a, b in zip(operator(solution), target, strict=True)]
        for iteration in range(iterations):
            direction = [r * m for r, m in zip(residual, scaling, strict=True)]
            rho = _inner(residual, direction)
            if self._last is not None:
                old_direction, old_residual, old_rho = self._last
                beta = max((rho - _inner(old_residual, direction)) / old_rho, 0.0)
                beta *= self._memory if iteration == 0 else 1.0
                for new, old in zip(direction, old_direction, strict=True):
                    new += np.float32(beta) * old
            image = operator(direction)
            curvature = _inner(direction, image)
            if not (curvature > 1e-30 and rho > 1e-30):
                self._last = None
                return
            step = np.float32(_inner(direction, residual) / curvature)
            self._last = direction, residual, rho
            for part, move in zip(solution, direction, strict=True):
                part += step * move
            residual = [r - step * q for r, q in zip(residual, image, strict=True)]
