"""What all presets share: the two ways to call a detector, and the user's limits on its boxes."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable

import numpy as np

from movdet_ros.core.analysis import Analysis
from movdet_ros.core.boxes import Box, Detection
from movdet_ros.core.errors import InputError
from movdet_ros.core.frame import Frame
from movdet_ros.core.observation import Observation
from movdet_ros.detection.masks import Mask, painted
from movdet_ros.detection.settings import DetectorSettings
from movdet_ros.motion.ego_motion import EgoMotionEstimator
from movdet_ros.simulation.rehearsal import rehearsal


class Detector(ABC):
    def __init__(self, settings: DetectorSettings, placement: str) -> None:
        self.placement, self.ego_motion = placement, EgoMotionEstimator(settings)
        self.retune(settings)

    def retune(self, settings: DetectorSettings) -> None:
        """Takes settings that need no other network, and keeps what it knows of the stream."""
        self.settings, self._ignored = settings, settings.ignored()
        self.ego_motion.settings = settings

    def detect_pair(self, previous: np.ndarray, current: np.ndarray) -> list[Detection]:
        """What moved between two frames, boxed in the second, best first. Uses no history."""
        return self.analyse_pair(previous, current).detections

    def analyse_pair(self, previous: np.ndarray, current: np.ndarray) -> Analysis:
        first, second = Frame(previous), Frame(current)
        if first.size != second.size:
            raise InputError(
                f"the frames differ in size: {first.width}x{first.height} "
                f"and {second.width}x{second.height}"
            )
        return self._compare(first, second)

    def analyse(self, observation: Observation) -> Analysis:
        """The next frame of a stream. Its time must rise, and the size stay, until `reset`."""
        return self.begin(observation)()

    @abstractmethod
    def begin(
        self, observation: Observation, *, is_overlapped: bool = False
    ) -> Callable[[], Analysis]:
        """`analyse` in two halves. The network runs between them if it `is_overlapped` with the
        caller's work, and leaves it a core."""

    @abstractmethod
    def reset(self) -> None:
        """Forgets the stream so far."""

    @abstractmethod
    def _compare(self, previous: Frame, current: Frame) -> Analysis: ...

    def warm_up(self, *, may_overlap: bool = False) -> None:
        """Compiles and loads what the first frames would otherwise wait for."""
        # The network runs from the second frame on: overlapped there, and alone in the third.
        for index, (observation, _) in enumerate(rehearsal()):
            self.begin(observation, is_overlapped=may_overlap and index == 1)()
        self.reset()

    def _wanted(
        self, found: Iterable[Detection], frame: Frame, working: tuple[int, int], most: int = 0
    ) -> list[Detection]:
        """From working pixels to the frame's, without the boxes that the settings rule out."""
        to_frame, kept = (frame.width / working[0], frame.height / working[1]), []
        for detection in sorted(found, key=lambda detection: -detection.score):
            box = detection.box.rescaled(*to_frame).clipped(*frame.size)
            if self._admits(box, frame):
                kept.append(detection.at(box))
        return kept[: most or self.settings.max_detections]

    def _admits(self, box: Box, frame: Frame) -> bool:
        ignored = sum(box.inside(region.rescaled(*frame.size)) for region in self._ignored)
        side = math.sqrt(box.area / (frame.width * frame.height))
        return (
            side > 0 and self.settings.min_size <= side <= self.settings.max_size and ignored <= 0.5
        )

    def _watched(self, shape: tuple[int, ...]) -> np.ndarray:
        """A map that is false in the regions to ignore."""
        return ~painted(self._ignored, shape)

    def _mask(self, frame: Frame, probability: Callable[[], np.ndarray] | None = None) -> Mask:
        return Mask(frame.size, self.settings.mask_margin, self._ignored, probability)
