"""A small Siamese network that fits a box to its target, where a filter has found it."""

from __future__ import annotations

import math
from functools import cache
from pathlib import Path

import numpy as np
from scipy.special import expit

from movdet_ros.core.boxes import Box
from movdet_ros.core.frame import Frame
from movdet_ros.features.crops import (
    KEY_CHANNELS,
    SEARCH_CELLS,
    SEARCH_CONTEXT,
    SEARCH_SIDE,
    TEMPLATE_CELLS,
)
from movdet_ros.networks.onnx_session import OnnxSession

NO_TEMPLATE = np.zeros((1, KEY_CHANNELS, TEMPLATE_CELLS**2), np.float32)
# Each cell's centre (xy, cell), in cells from the middle of the crop.
PLACES = np.indices((SEARCH_CELLS,) * 2)[::-1].reshape(2, -1) + 0.5 - SEARCH_CELLS / 2
PRIOR = np.exp(-(PLACES**2).sum(axis=0) / (2 * 4.0**2))
VOTING_CELLS = 1.5  # The cells within this distance of the best one vote on the box.


@cache
def _network() -> OnnxSession:
    return OnnxSession(Path(__file__).with_suffix(".onnx"), 1)


def template_of(frame: Frame, box: Box) -> np.ndarray:
    return _network()(_crop(frame, box), NO_TEMPLATE)[1]


def fit_box(frame: Frame, box: Box, template: np.ndarray) -> tuple[Box, float]:
    """The template's target near this box, and the IoU that the network expects it to have."""
    maps = _network()(_crop(frame, box), template)[0].reshape(5, -1)
    scores = expit(maps[0])
    best = (scores * PRIOR).argmax()
    weights = scores**2 * (((PLACES - PLACES[:, best, None]) ** 2).sum(axis=0) < VOTING_CELLS**2)
    maps[1:3] += PLACES
    dx, dy, wider, taller = (maps[1:] * weights).sum(axis=1) / (weights.sum() + 1e-30)
    cell = SEARCH_CONTEXT / SEARCH_CELLS
    centre = box.shifted(dx * cell * box.w, dy * cell * box.h).centre
    fitted = Box.around(*centre, box.w * math.exp(wider / 2), box.h * math.exp(taller / 2))
    return fitted, float(scores[best])


def _crop(frame: Frame, box: Box) -> np.ndarray:
    return frame.patch(box.grown(SEARCH_CONTEXT), (SEARCH_SIDE, SEARCH_SIDE))[None]
