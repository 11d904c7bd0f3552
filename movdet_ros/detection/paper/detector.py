"""The `paper` preset: He et al.'s detector as written. One target, and no camera compensation."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np
import torch

from movdet_ros.core.analysis import Analysis, Maps
from movdet_ros.core.boxes import Box, Detection
from movdet_ros.core.frame import Frame
from movdet_ros.core.observation import Observation
from movdet_ros.detection.base import Detector
from movdet_ros.detection.paper.box_ascent import ascend
from movdet_ros.detection.paper.probability import (
    colour_probability,
    innermost_point,
    location_probability,
)
from movdet_ros.detection.settings import DetectorSettings, PaperSettings
from movdet_ros.features.colours import colour_bins
from movdet_ros.features.hog import hog
from movdet_ros.networks.backbones import load_backbone
from movdet_ros.networks.device import choose_placement
from movdet_ros.networks.replay import Replayed

# The paper counts VGG16's convolutions and pools.
VGG_LAYERS = {"layer3": "pool1", "layer14": "pool4", "conv5_3": "conv5_3"}
MOVING_AREA, TARGET = "moving area", "target probability"
Features = dict[str, torch.Tensor]


class PaperDetector(Detector):
    def __init__(self, settings: DetectorSettings) -> None:
        self._names = list(dict.fromkeys(settings.paper.features.split("+")))
        self._deep = [name for name in self._names if name in VGG_LAYERS]
        self._vgg = load_backbone("vgg16", settings.compute) if self._deep else None
        super().__init__(settings, str(choose_placement(settings.compute)))
        self.reset()

    def reset(self) -> None:
        self.ego_motion.reset()
        self._last: Features | None = None

    def begin(
        self, observation: Observation, *, is_overlapped: bool = False
    ) -> Callable[[], Analysis]:
        frame = observation.frame
        earlier, later = self._last, self.features(frame)
        self._last = later

        def analysis() -> Analysis:
            found = self.locate(frame, earlier, later) if earlier else self._nothing(frame)
            return replace(found, candidates=found.detections)

        return analysis

    def _compare(self, previous: Frame, current: Frame) -> Analysis:
        return self.locate(current, self.features(previous), self.features(current))

    def features(self, frame: Frame) -> Features:
        """Maps (h, w, C) by the names of the `features` setting."""
        image = self._working_image(frame)
        found = {}
        if self._vgg:
            layers = self._vgg(image[None], [VGG_LAYERS[name] for name in self._deep])
            for name, layer in zip(self._deep, layers, strict=True):
                found[name] = layer[0].permute(1, 2, 0)
        if "raw" in self._names:
            found["raw"] = torch.from_numpy(image)
        if "hog" in self._names:
            found["hog"] = torch.from_numpy(hog(image))
        return found

    def locate(self, frame: Frame, earlier: Features, later: Features) -> Analysis:
        """The three steps of section 3, from features that `features` gave."""
        image = self._working_image(frame)
        size = image.shape[1], image.shape[0]
        difference = _fused([_difference(earlier[name], later[name]) for name in self._names])
        difference *= self._watched(difference.shape)
        if not difference.any():
            return self._nothing(frame)
        area = (difference >= self.settings.paper.threshold * difference.max()).astype(np.float32)
        moving = cv2.resize(area, size, interpolation=cv2.INTER_CUBIC) > 0.5
        if not moving.any():
            return self._nothing(frame)
        box, maps = _fit(image, moving, difference, self.settings.paper)
        inside = maps[TARGET][box.pixels()]
        found = Detection(box, float(inside.mean()) if inside.size else 0.0)
        wanted = self._wanted([found], frame, size)

        def within_box() -> np.ndarray:
            boxed = np.zeros(size[::-1], np.float32)
            boxed[box.pixels()] = inside * bool(wanted)
            return boxed

        return Analysis(
            wanted,
            lambda: {MOVING_AREA: moving.astype(np.float32)} | maps,
            mask=self._mask(frame, within_box),
        )

    def _nothing(self, frame: Frame) -> Analysis:
        return Analysis([], mask=self._mask(frame))

    def _working_image(self, frame: Frame) -> np.ndarray:
        scale = min(self.settings.paper.longest_side / max(frame.size), 1)
        width, height = (max(round(side * scale / 16), 2) * 16 for side in frame.size)
        return frame.resized((width, height))


def _difference(earlier: torch.Tensor, later: torch.Tensor) -> np.ndarray:
    return summed_change(later.device, earlier, later)[0].cpu().numpy()


@Replayed
def summed_change(earlier: torch.Tensor, later: torch.Tensor) -> list[torch.Tensor]:
    """Eq. 1, summed over channels. Absolute, because signed differences cancel."""
    return [(later.float() - earlier.float()).abs().sum(2)]


def _fused(differences: list[np.ndarray]) -> np.ndarray:
    """The mean on the finest grid, with each kind of feature scaled to a maximum of 1."""
    size = max(part.shape for part in differences)[::-1]
    return np.mean([cv2.resize(part / max(part.max(), 1e-9), size) for part in differences], axis=0)


def _fit(
    image: np.ndarray, moving: np.ndarray, difference: np.ndarray, settings: PaperSettings
) -> tuple[Box, Maps]:
    """With a map switched off, the target map is what Table 1's methods 7 to 9 use instead."""
    height, width = moving.shape
    centre = innermost_point(moving)
    colour = colour_probability(colour_bins(image), moving)
    sigma = settings.location_sigma * width, settings.location_sigma * height
    location = location_probability(moving.shape, centre, sigma)
    if settings.colour:
        target = colour * location if settings.location else colour
    else:
        target = cv2.resize(difference, (width, height)) * location if settings.location else moving
    target = cv2.normalize(np.asarray(target, np.float32), None, 1, 0, cv2.NORM_INF)  # type: ignore[call-overload]
    side = math.sqrt(2 * np.count_nonzero(moving))
    box = Box.around(*centre, side, side)
    if settings.optimise:
        box = ascend(
            target,
            box,
            size_reward=settings.size_reward,
            rate=settings.ascent_rate,
            disturbance=settings.disturbance,
            iterations=settings.iterations,
        )
    return box, {
        "colour probability": colour,
        "location probability": location,
        TARGET: target,
    }
