"""A learned embedding of a box's appearance, in which views of one thing lie close together."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from movdet_ros.core.boxes import Box
from movdet_ros.core.frame import Frame
from movdet_ros.networks.crops import EMBEDDING_CROP, EMBEDDING_SIZE
from movdet_ros.networks.onnx_session import OnnxSession


@cache
def _network() -> OnnxSession:
    return OnnxSession(Path(__file__).with_suffix(".onnx"), 1)


def embed(frame: Frame, boxes: Sequence[Box]) -> np.ndarray:
    """A unit vector for each of the boxes."""

    def vectors() -> np.ndarray:
        return _network()(np.array([frame.patch(box, EMBEDDING_CROP) for box in boxes]))[0]

    return frame.once((embed, *boxes), vectors) if boxes else np.empty((0, EMBEDDING_SIZE))
