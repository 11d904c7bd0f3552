"""A frame at the detector's working size, with its CNN features, each computed once."""

from __future__ import annotations

from functools import cached_property

import cv2
import numpy as np
import torch

from movdet_ros.core.frame import Frame
from movdet_ros.networks.backbones import Backbone

WORKING_PIXELS = 320 * 256
CELL = 4
STRIDES = {"layer1": 4, "layer2": 8, "layer3": 16}


class View:
    def __init__(self, frame: Frame, seconds: float, resnet: Backbone) -> None:
        self.seconds = seconds
        self.size = frame.size_of(WORKING_PIXELS, multiple=16)
        self.image = frame.resized(self.size)
        self.grey = cv2.cvtColor(self.image, cv2.COLOR_BGR2GRAY)
        self._resnet = resnet

    @cached_property
    def layers(self) -> dict[str, torch.Tensor]:
        """Maps (h, w, C) on the device. Lazy: a frame in which no pixel changed needs none."""
        maps = self._resnet(self.image[None], tuple(STRIDES))
        return {name: layer[0].permute(1, 2, 0) for name, layer in zip(STRIDES, maps, strict=True)}

    @cached_property
    def shallow(self) -> torch.Tensor:
        if "layers" in self.__dict__:
            return self.layers["layer1"]
        return shallow_features(self.image, self._resnet)


def shallow_features(image: np.ndarray, resnet: Backbone) -> torch.Tensor:
    return resnet(image[None], ("layer1",))[0][0].permute(1, 2, 0)


def pooled(image: np.ndarray) -> np.ndarray:
    """A map of working pixels, averaged over cells."""
    size = image.shape[1] // CELL, image.shape[0] // CELL
    return cv2.resize(image.astype(np.float32), size, interpolation=cv2.INTER_AREA)


def on_cells(layer_map: np.ndarray, stride: int) -> np.ndarray:
    """A ResNet map on the grid of cells. Its entry i is centred on pixel stride * i."""
    step, offset = CELL / stride, (CELL - 1) / 2 / stride
    return cv2.warpAffine(
        layer_map,
        np.array([[step, 0, offset], [0, step, offset]]),
        (layer_map.shape[1] * stride // CELL, layer_map.shape[0] * stride // CELL),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
