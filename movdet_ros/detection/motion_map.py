"""The motion map of a frame pair: a weighted geometric mean of change and distinctness."""

from __future__ import annotations

import cv2
import numpy as np

from movdet_ros.core.frame import Frame
from movdet_ros.detection.distinctness import distinctness
from movdet_ros.detection.view import STRIDES, View, on_cells, pooled
from movdet_ros.networks.backbones import Backbone
from movdet_ros.networks.dinov2 import PATCH

# Exponents of the cues. They were chosen on every other pair sequence and confirmed on the rest.
EXPONENTS = {
    "default": {"pixels": 0.5, "features": 0.8, "border": 3.0, "afar": 2.0, "mean": 1.2},
    "accurate": {"pixels": 0.5, "features": 0.8, "border": 1.5, "afar": 1.0, "mean": 0.5}
    | {"dino_border": 4.0, "dino_afar": 2.0, "dino_spread": 2.0},
}
DINO_PIXELS = 480 * 384
RIM_CELLS = 8


def resnet_cues(
    view: View, raw_change: np.ndarray, feature_change: np.ndarray
) -> dict[str, np.ndarray]:
    looks = distinctness(view.layers["layer3"])
    return {"pixels": pooled(raw_change), "features": feature_change} | {
        name: on_cells(cue, STRIDES["layer3"]) for name, cue in looks.items()
    }


def dino_cues(frame: Frame, dino: Backbone, cues: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    width, height = frame.size_of(DINO_PIXELS, multiple=PATCH)
    layer = dino(frame.resized((width, height))[None], ("output",))[0][0].permute(1, 2, 0)
    change = np.sqrt(_floored(cues["pixels"]) * _floored(cues["features"]))
    change = cv2.resize(change, (width // PATCH, height // PATCH), interpolation=cv2.INTER_AREA)
    size = cues["pixels"].shape[::-1]
    return {
        f"dino_{name}": cv2.resize(cue, size) for name, cue in distinctness(layer, change).items()
    }


def combined(cues: dict[str, np.ndarray], exponents: dict[str, float]) -> np.ndarray:
    """A map of cells with its maximum at 1."""
    energy = _rim_penalty(cues["pixels"].shape)
    for name, exponent in exponents.items():
        energy += exponent * np.log(_floored(cv2.GaussianBlur(cues[name], (0, 0), 0.8)))
    return np.exp((energy - energy.max()) * np.float32(2 / sum(exponents.values())))


def _floored(cue: np.ndarray) -> np.ndarray:
    """So that no single cue can veto a place."""
    return cue + np.float32(0.5 * np.median(cue[::2, ::2]) + 1e-4)


def _rim_penalty(shape: tuple[int, ...]) -> np.ndarray:
    """Padding makes a CNN's features at the frame's rim unusual whatever is there."""
    down, across = (np.minimum(np.arange(n), np.arange(n)[::-1]) + 1 for n in shape)
    return np.log(np.minimum(np.minimum.outer(down, across), RIM_CELLS), dtype=np.float32)
