"""The network's answer for a stream at one working size."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import expit, logit

from movdet_ros.core.observation import Observation
from movdet_ros.detection.cues import CueMaker, Cues, mirrored, packed
from movdet_ros.detection.runtime import Runtime
from movdet_ros.detection.settings import DetectorSettings
from movdet_ros.motion.ego_motion import EgoMotionEstimator

REAL_VIDEO_BIAS = 0.7  # By this logit, the network is less sure of real movers than of rendered.
SENSITIVITY_POWER = 3.0  # The mask's odds are multiplied by the setting's, to this power.
MIRRORED_OUTPUTS = [0, 3, 2, 1, 4, 5, 7, 6, 9, 8]  # Left and right change places.


class Answer(NamedTuple):
    """Per cell: the probability that it lies on a mover, the distances in cells (4, rows, cols) to
    the left, top, right and bottom of that mover's box, that box's expected IoU, and what each
    quarter (4, rows, cols) adds to the first one's logit."""

    mask: np.ndarray
    reach: np.ndarray
    quality: np.ndarray
    quarters: np.ndarray

    @classmethod
    def of(cls, output: np.ndarray, sensitivity: float) -> Answer:
        shift = REAL_VIDEO_BIAS + SENSITIVITY_POWER * float(logit(np.clip(sensitivity, 0.01, 0.75)))
        mask = expit(output[0] + shift)
        reach = np.exp(np.minimum(output[1:5], 6)) - 0.5
        return cls(mask, reach, expit(output[5]), output[6:].copy())


class View:
    """`zoom` enlarges the working size."""

    def __init__(self, runtime: Runtime, settings: DetectorSettings, zoom: float = 1.0) -> None:
        self.ego_motion, self.zoom = EgoMotionEstimator(settings, zoom), zoom
        self.cues: tuple[Cues, Cues] = {}, {}
        self._runtime, self._mirrors_next = runtime, False
        self._maker: CueMaker | None = None

    def begin(
        self,
        observation: Observation,
        settings: DetectorSettings,
        *,
        trusting: bool = False,
        is_overlapped: bool = False,
    ) -> Callable[[], Answer] | None:
        """An answer to wait for. None between key frames, for a stream's first frame, and while
        the scene is quiet."""
        self.ego_motion.settings = settings
        motion = self.ego_motion.estimate(observation, trusting=trusting)
        if motion.is_key and not motion.step:
            self._maker = CueMaker(motion.now)
        if motion.is_quiet and self._maker:
            self._maker.rest(motion.now, settings.background_memory)
        if motion.is_quiet or not (motion.step and self._maker):
            return None
        # The network's errors differ on a mirror image, so alternating averages them out.
        is_mirrored, self._mirrors_next = self._mirrors_next, not self._mirrors_next
        image = cv2.flip(motion.now.image, 1) if is_mirrored else motion.now.image
        go_on = self._runtime.begin(image, is_overlapped=is_overlapped)
        self.cues = self._maker.cues(motion, settings.background_memory)
        planes = packed(*self.cues)
        output = go_on(mirrored(planes) if is_mirrored else planes)
        return lambda: Answer.of(
            output()[MIRRORED_OUTPUTS, :, ::-1] if is_mirrored else output(), settings.sensitivity
        )
