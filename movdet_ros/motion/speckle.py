"""The dots that a depth camera projects into its infrared image. They travel with the camera, so
the flow would follow them instead of the scene."""

from __future__ import annotations

import cv2
import numpy as np

from movdet_ros.numerics.quantiles import median

DOT_SIDE = 5  # Working pixels.
LEVELS = 12  # By which a speck differs from its surroundings.
# A scene has about as many dark specks as bright ones. These are shares of pixels beyond that.
ENTER, LEAVE = 0.02, 0.01


def is_speckled(image: np.ndarray, was_speckled: bool) -> bool:
    """For a BGR image at the working size."""
    if np.ptp(image[::16, ::16], axis=2).max() > 2:
        return False
    grey = cv2.extractChannel(image, 1)
    specks = cv2.subtract(grey, cv2.medianBlur(grey, DOT_SIDE), dtype=cv2.CV_32F)
    excess = (specks > LEVELS) - np.float32(1.5) * (specks < -LEVELS)
    tiles = cv2.resize(excess, (4, 4), interpolation=cv2.INTER_AREA)
    return median(tiles) > (LEAVE if was_speckled else ENTER)


def despeckled(image: np.ndarray, zoom: float) -> np.ndarray:
    side = int(DOT_SIDE * zoom) | 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
    return cv2.morphologyEx(image, cv2.MORPH_OPEN, disc)
