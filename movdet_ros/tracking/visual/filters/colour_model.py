"""Which colours are the target's and which its surroundings', learnt from earlier boxes."""

from __future__ import annotations

import cv2
import numpy as np

from movdet_ros.core.boxes import Box
from movdet_ros.core.frame import Frame
from movdet_ros.features.colours import COLOUR_BINS, colour_bins, histogram, target_share

SIDE = 48
TARGET = slice(SIDE // 4, 3 * SIDE // 4)


class ColourModel:
    def __init__(self, learning_rate: float) -> None:
        self._learning_rate = learning_rate
        self._inside = np.zeros(COLOUR_BINS, np.float32)
        self._around = np.zeros(COLOUR_BINS, np.float32)
        self._share = np.zeros(COLOUR_BINS, np.float32)

    def learn(self, frame: Frame, box: Box) -> None:
        bins = colour_bins(frame.patch(box.grown(2), (SIDE, SIDE)))
        inside = histogram(bins[TARGET, TARGET])
        # The surroundings have three times the pixels; both get the same prior.
        around = (histogram(bins) - inside) / 3
        rate = self._learning_rate if self._inside.any() else 1.0
        self._inside += rate * (inside - self._inside)
        self._around += rate * (around - self._around)
        self._share = target_share(self._inside, self._inside + self._around)

    def probability(self, image: np.ndarray) -> np.ndarray:
        """P(target | colour) for each pixel."""
        return self._share.take(colour_bins(image))


def box_means(probability: np.ndarray, width: float, height: float) -> np.ndarray:
    """The mean under a box centred on each pixel. The box's sides are shares of the map's."""
    rows, cols = probability.shape
    size = 2 * round(width * cols / 2) + 1, 2 * round(height * rows / 2) + 1
    return cv2.blur(probability, size, borderType=cv2.BORDER_CONSTANT)
