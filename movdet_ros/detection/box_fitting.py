"""From the peaks of a coarse motion map to boxes with pixel-level edges (sections 3.2 and 3.3)."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from movdet_ros.core.boxes import Box
from movdet_ros.core.colours import COLOUR_BINS, colour_bins
from movdet_ros.detection.extents import mask_extent, side_by_side, without_specks
from movdet_ros.detection.view import CELL

MOST_BLOBS = 16
WEAKEST = 0.35  # Of the strongest peak.
# Of a blob's own level: its coarse moving area, and its pixels.
MOVING, TARGET = 0.4, 0.6


class Blob(NamedTuple):
    """One target in working pixels. The maps cover `window`; `strength` is 1 for the best blob."""

    box: Box
    strength: float
    window: Box
    moving: np.ndarray
    colour: np.ndarray
    location: np.ndarray
    target: np.ndarray

    @property
    def mask(self) -> np.ndarray:
        """The target's pixels within the window."""
        mask = np.zeros(self.target.shape, bool)
        inside = self.box.shifted(-self.window.x, -self.window.y).pixels()
        mask[inside] = self.target[inside] > TARGET
        return mask

    def parts(self) -> list[Blob]:
        boxes = side_by_side(mask) if (mask := self.mask).any() else []
        return [self._replace(box=box.shifted(*self.window[:2])) for box in boxes]


def fit_blobs(image: np.ndarray, motion: np.ndarray, allowed: np.ndarray) -> list[Blob]:
    """Best first. `motion` and `allowed`, which says where a peak may lie, are maps of cells."""
    smooth = cv2.GaussianBlur(motion, (0, 0), 1.5) * allowed
    is_peak = (smooth >= cv2.dilate(smooth, np.ones((5, 5), np.uint8))) & allowed
    peaks = sorted(map(tuple, np.argwhere(is_peak)), key=lambda at: -smooth[at])
    floor = float(np.median(motion))
    taken = np.zeros(motion.shape, bool)
    blobs: list[Blob] = []
    for peak in peaks:
        if smooth[peak] <= max(floor, WEAKEST * smooth[peaks[0]]) or len(blobs) == MOST_BLOBS:
            break
        if taken[peak]:
            continue
        relative = np.clip((motion - floor) / (smooth[peak] - floor), 0, 1)
        relative[peak] = 1
        _, labels = cv2.connectedComponents((relative > MOVING).view(np.uint8))
        area = labels == labels[peak]
        # An area that runs into a stronger target is that target's slope.
        if not (area & taken).any():
            blobs.append(_refined(image, area, relative, float(smooth[peak] / smooth[peaks[0]])))
        taken |= area
    return blobs


def _refined(image: np.ndarray, area: np.ndarray, relative: np.ndarray, strength: float) -> Blob:
    coarse = Box(*cv2.boundingRect(area.view(np.uint8)))
    margin = round(coarse.side / 2) + 2
    cells = Box.around(*coarse.centre, coarse.w + 2 * margin, coarse.h + 2 * margin)
    cells = cells.clipped(area.shape[1], area.shape[0])
    window = cells.rescaled(CELL, CELL)
    size = round(window.w), round(window.h)
    own_cells = area[cells.pixels()].astype(np.float32)
    moving, own = cv2.resize(relative[cells.pixels()], size), cv2.resize(own_cells, size) > 0.5
    nearness = cv2.GaussianBlur(own_cells, (0, 0), 4.5)
    location = moving * cv2.resize((nearness / nearness.max()) ** np.float32(0.3), size)
    colour = _colour_probability(image[window.pixels()], moving * own, (1 - moving) ** 2 * ~own)
    target = np.sqrt(colour * location)
    target /= max(float(np.percentile(target[own], 90)), 1e-6)
    mask = without_specks(target > TARGET)
    box = mask_extent(mask if mask.any() else own).shifted(window.x, window.y)
    return Blob(box, strength, window, own, colour, location, target)


def _colour_probability(image: np.ndarray, target: np.ndarray, ground: np.ndarray) -> np.ndarray:
    """Eq. 5 with soft masks and equal priors, against the target's own surroundings."""
    bins = colour_bins(image)
    counts = (np.bincount(bins.ravel(), mask.ravel(), COLOUR_BINS) for mask in (target, ground))
    inside, outside = (count / (count.sum() + 1e-6) + 1e-4 for count in counts)
    return cv2.GaussianBlur(
        (inside / (inside + outside)).astype(np.float32).take(bins), (7, 7), 1.2
    )
