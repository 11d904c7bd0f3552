"""C-COT's weighted training samples, and the data term of its normal equations."""

from __future__ import annotations

import numpy as np
from numba import njit

from movdet_ros.tracking.visual.filters.continuous import Series


class SampleSet:
    """Weighted samples. Weights decay with age, and a new sample replaces the lightest."""

    def __init__(self, first: Series, capacity: int, learning_rate: float) -> None:
        self._learning_rate = learning_rate
        self.weights = np.zeros(capacity, np.float32)
        self._count = 0
        # Per frequency, a (sample, channel) matrix that fits the cache for both of its products.
        self._stores = [
            np.zeros((*part.shape[:2], capacity, 2 * part.shape[2]), np.float32) for part in first
        ]
        self.mean = [np.zeros_like(part) for part in first]
        self.energy = [np.zeros(part.shape, np.float32) for part in first]
        self.add(first)

    def add(self, sample: Series) -> None:
        rate = self._learning_rate if self._count else 1.0
        slot = self._count if self._count < len(self.weights) else int(self.weights.argmin())
        self._count = max(self._count, slot + 1)
        dropped = float(self.weights[slot])
        kept = (1 - rate) / (1 - dropped)
        self.weights *= kept
        self.weights[slot] = rate
        for store, mean, energy, part in zip(
            self._stores, self.mean, self.energy, sample, strict=True
        ):
            old = store.view(np.complex64)[:, :, slot]
            mean[:] = kept * (mean - dropped * old) + rate * part
            energy[:] = (
                kept * np.maximum(energy - dropped * abs(old) ** 2, 0) + rate * abs(part) ** 2
            )
            old[:] = part

    def gram_times(self, weights: Series) -> Series:
        """The data term of the normal equations, applied to a filter."""
        products = [np.empty_like(part) for part in weights]
        _gram_times(
            tuple(self._stores),
            self.weights[: self._count],
            tuple(part.view(np.float32) for part in weights),
            tuple(part.view(np.float32) for part in products),
        )
        return products


@njit(cache=True, nogil=True, fastmath=True)
def _gram_times(
    stores: tuple[np.ndarray, ...],
    weights: np.ndarray,
    filters: tuple[np.ndarray, ...],
    products: tuple[np.ndarray, ...],
) -> None:
    """Sum of weight * conj(x) * (x . f) at each frequency, over the maps that reach it.

    Complex numbers are interleaved floats, so that the inner loops vectorise. The first map is
    the finest.
    """
    finest, count = stores[0].shape[0], len(weights)
    real, imaginary = np.empty(count, np.float32), np.empty(count, np.float32)
    widest = max([store.shape[3] for store in stores])
    first, second = np.empty(widest, np.float32), np.empty(widest, np.float32)
    for row in range(finest):
        frequency = row if 2 * row < finest else row - finest
        for col in range(stores[0].shape[1]):
            real[:], imaginary[:] = 0, 0
            for m in range(len(stores)):
                cells, cols, _, floats = stores[m].shape
                if col >= cols or not -cells <= 2 * frequency < cells:
                    continue
                x, f = stores[m][frequency, col], filters[m][frequency, col]
                for c in range(0, floats, 2):
                    first[c], first[c + 1] = f[c], -f[c + 1]
                    second[c], second[c + 1] = f[c + 1], f[c]
                for n in range(count):
                    a = b = np.float32(0)
                    for c in range(floats):
                        a += x[n, c] * first[c]
                        b += x[n, c] * second[c]
                    real[n] += weights[n] * a
                    imaginary[n] += weights[n] * b
            for m in range(len(stores)):
                cells, cols, _, floats = stores[m].shape
                if col >= cols or not -cells <= 2 * frequency < cells:
                    continue
                x, out = stores[m][frequency, col], products[m][frequency, col]
                first[:], second[:] = 0, 0
                for n in range(count):
                    a, b = real[n], imaginary[n]
                    for c in range(floats):
                        first[c] += x[n, c] * a
                        second[c] += x[n, c] * b
                for c in range(0, floats, 2):
                    out[c], out[c + 1] = first[c] + second[c + 1], second[c] - first[c + 1]
