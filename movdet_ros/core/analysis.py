"""What a detector makes of one frame."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from movdet_ros.core.boxes import Detection

# A method's four stages by their titles, as maps in [0, 1] that span the frame.
Maps = dict[str, np.ndarray]


def _no_maps() -> Maps:
    return {"no earlier frame yet": np.zeros((16, 16), np.float32)}


def no_mask() -> np.ndarray:
    """Of a result that no detector made."""
    return np.zeros((0, 0), np.uint8)


@dataclass(frozen=True)
class Analysis:
    """Detections, best first. `maps` and `mask` are computed only if they are called.

    `candidates` are for the tracker: every box that was measured in this frame, however weak.
    They are None between key frames, where the detections are only carried forward.
    """

    detections: list[Detection]
    maps: Callable[[], Maps] = _no_maps
    candidates: list[Detection] | None = None
    mask: Callable[[], np.ndarray] = no_mask
