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
    def begin(self, observation: Observation) -> Callable[[], Analysis]:
        """`analyse` in two halves. Between them the network runs, and the caller is free."""

    @abstractmethod
    def reset(self) -> None:
        """Forgets the stream so far."""

    @abstractmethod
    def _compare(self, previous: Frame, current: Frame) -> Analysis: ...

    def warm_up(self) -> None:
        """Compiles and loads what the first frames would otherwise wait for."""
        for observation, _ in rehearsal():
            self.analyse(observation)
        self.reset()

    def _wanted(
        self, found: Iterable[Detection], frame: Frame, working: tuple[int, int]
    ) -> list[Detection]:
        """From working pixels to the frame's, without the boxes that the settings rule out."""
        shares = (d.at(d.box.rescaled(1 / working[0], 1 / working[1]).clipped(1, 1)) for d in found)
        kept = [
            Detection(d.box.rescaled(*frame.size), float(d.score), velocity=d.velocity)
            for d in sorted(shares, key=lambda detection: -detection.score)
            if self._admits(d.box)
        ]
        return kept[: self.settings.max_detections]

    def _admits(self, share: Box) -> bool:
        """For a box in shares of the frame."""
        is_ignored = math.fsum(share.inside(region) for region in self._ignored) > 0.5
        fits = self.settings.min_size <= share.side <= self.settings.max_size
        return share.area > 0 and fits and not is_ignored

    def _watched(self, shape: tuple[int, ...]) -> np.ndarray:
        """A map that is false in the regions to ignore."""
        watched = np.ones(shape[:2], bool)
        for region in self._ignored:
            watched[region.rescaled(shape[1], shape[0]).pixels()] = False
        return watched
