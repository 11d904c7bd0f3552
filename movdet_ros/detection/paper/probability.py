"""The detector paper's colour and location probabilities (section 3.2)."""

from __future__ import annotations

import cv2
import numpy as np

from movdet_ros.features.colours import histogram, target_share


def colour_probability(bins: np.ndarray, moving: np.ndarray) -> np.ndarray:
    """P(target | colour) for each pixel, given the mask of the moving area."""
    return target_share(histogram(bins[moving]), histogram(bins)).take(bins)


def innermost_point(mask: np.ndarray) -> tuple[float, float]:
    """The pixel (x, y) that repeated erosion leaves last: the peak of the distance transform."""
    x, y, w, h = cv2.boundingRect(mask.view(np.uint8))
    inside = np.pad(mask[y : y + h, x : x + w], 1)
    depth = cv2.distanceTransform(inside.view(np.uint8), cv2.DIST_L2, 3)
    row, col = np.unravel_index(depth.argmax(), depth.shape)
    return float(x + col) - 0.5, float(y + row) - 0.5


def location_probability(
    shape: tuple[int, ...], centre: tuple[float, float], sigma: tuple[float, float]
) -> np.ndarray:
    """A Gaussian of height 1. `centre` and `sigma` are (x, y), in pixels."""
    across, down = (
        np.exp(-0.5 * ((np.arange(count, dtype=np.float32) + 0.5 - middle) / spread) ** 2)
        for count, middle, spread in zip(shape[1::-1], centre, sigma, strict=True)
    )
    return np.outer(down, across)
