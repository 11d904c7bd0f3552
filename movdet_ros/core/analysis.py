"""What a detector makes of one frame."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from movdet_ros.core.boxes import Detection


class Maps(NamedTuple):
    """The method's stages as maps in [0, 1] that span the frame."""

    moving_area: np.ndarray
    colour: np.ndarray
    location: np.ndarray
    target: np.ndarray


def _no_maps() -> Maps:
    return Maps(*np.zeros((4, 16, 16), np.float32))


@dataclass(frozen=True)
class Analysis:
    """Detections, best first. `maps` is computed only if it is called."""

    detections: list[Detection]
    maps: Callable[[], Maps] = _no_maps
