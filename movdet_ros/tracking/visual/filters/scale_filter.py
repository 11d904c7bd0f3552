"""DSST's scale filter: a one-dimensional correlation filter over a pyramid of HOG samples."""

from __future__ import annotations

import math

import cv2
import numpy as np
from scipy import fft

from movdet_ros.core.boxes import Box
from movdet_ros.core.frame import Frame
from movdet_ros.features.hog import CELL, hog
from movdet_ros.tracking.visual.filters.base import parabola_top

MODEL_PIXELS = 512
REGULARISATION = 1e-2


class ScaleFilter:
    def __init__(self, count: int, step: float, sigma: float, learning_rate: float) -> None:
        self._step, self._sigma, self._learning_rate = step, sigma, learning_rate
        self._exponents = np.arange(count) - count // 2
        self._taper = np.hanning(count + 2)[1:-1, None].astype(np.float32)

    def init(self, frame: Frame, box: Box) -> None:
        self._last: tuple[Frame, Box, np.ndarray] | None = None
        zoom = math.sqrt(MODEL_PIXELS / box.area) / CELL
        cols, rows = (min(max(round(side * zoom), 2), 16) for side in (box.w, box.h))
        self._size = cols * CELL, rows * CELL
        self._numerator, self._denominator = self._train(frame, box)

    def resize(self, frame: Frame, box: Box) -> Box:
        """The box at the size that fits best, about the same centre."""
        samples = self._samples(frame, box)
        self._last = frame, box, samples
        product = np.einsum("ij,ij->i", self._numerator, samples)
        response = fft.irfft(product / (self._denominator + REGULARISATION), len(self._exponents))
        best = int(response.argmax())
        if not 0 < best < len(response) - 1:
            return box
        factor = self._step ** (
            self._exponents[best] + parabola_top(*response[best - 1 : best + 2])
        )
        smallest = min(6 / min(box.w, box.h), 1.0)
        largest = max(min(frame.width / box.w, frame.height / box.h), 1.0)
        return box.grown(min(max(factor, smallest), largest))

    def learn(self, frame: Frame, box: Box) -> None:
        numerator, denominator = self._train(frame, box)
        self._numerator += self._learning_rate * (numerator - self._numerator)
        self._denominator += self._learning_rate * (denominator - self._denominator)

    def _train(self, frame: Frame, box: Box) -> tuple[np.ndarray, np.ndarray]:
        samples, true_exponent = self._pyramid_holding(frame, box)
        label = np.exp(-0.5 * ((self._exponents - true_exponent) / self._sigma) ** 2)
        numerator = fft.rfft(label.astype(np.float32))[:, None] * samples.conj()
        parts = samples.view(np.float32)
        return numerator, np.einsum("ij,ij->i", parts, parts)

    def _pyramid_holding(self, frame: Frame, box: Box) -> tuple[np.ndarray, float]:
        """Moving the label along the pyramid that was just searched saves building a second."""
        if self._last is not None and self._last[0] is frame:
            _, searched, samples = self._last
            exponent = math.log(box.w / searched.w, self._step)
            if abs(exponent) < 2 and searched.grown(box.w / searched.w).iou(box) > 0.99:
                return samples, exponent
        return self._samples(frame, box), 0.0

    def _samples(self, frame: Frame, box: Box) -> np.ndarray:
        factors = self._step**self._exponents
        # One anti-aliased cut serves all scales, so that none is sharper than its neighbour.
        width, height = (round(1.5 * factors[-1] * side) for side in self._size)
        cut = frame.patch(box.grown(factors[-1]), (width, height))
        shares = (factors / factors[-1]).astype(np.float32)[:, None, None]
        across, down = (
            (np.arange(side, dtype=np.float32) + 0.5) / side - 0.5 for side in self._size
        )
        xs, ys = np.broadcast_arrays(
            (0.5 + shares * across) * width - 0.5, (0.5 + shares * down[:, None]) * height - 0.5
        )
        stack = cv2.remap(
            cut,
            xs.reshape(-1, len(across)),
            ys.reshape(-1, len(across)),
            cv2.INTER_LINEAR,
            borderMode=cv2.BORDER_REPLICATE,
        )
        patches = stack.reshape(len(factors), len(down), len(across), 3)
        return fft.rfft(np.array([hog(patch).ravel() for patch in patches]) * self._taper, axis=0)
