"""The network's answer for a stream at one working size, and the fusion of several answers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import expit, logit

from movdet_ros.core.observation import Observation
from movdet_ros.detection.cues import MIRROR_ORDER, MIRROR_SIGNS, CueMaker, Cues, packed
from movdet_ros.detection.runtime import Runtime
from movdet_ros.detection.settings import DetectorSettings
from movdet_ros.motion.ego_motion import EgoMotionEstimator

SENSITIVITY_POWER = 3.0  # The mask's odds are multiplied by the setting's, to this power.
MIRRORED_OUTPUTS = [0, 3, 2, 1, 4, 5]  # Left and right change places.


class Answer(NamedTuple):
    """Per cell: the probability that it lies on a mover, the distances in cells (4, rows, cols) to
    the left, top, right and bottom of that mover's box, and that box's expected IoU."""

    mask: np.ndarray
    reach: np.ndarray
    quality: np.ndarray

    @classmethod
    def of(cls, output: np.ndarray, sensitivity: float) -> Answer:
        mask = expit(output[0] + SENSITIVITY_POWER * float(logit(np.clip(sensitivity, 0.01, 0.8))))
        return cls(mask, np.exp(np.minimum(output[1:5], 6)) - 0.5, expit(output[5]))


def fused(answers: Sequence[Answer]) -> Answer:
    """On the first one's cells. A box counts as far as its answer believes in it."""
    if len(answers) == 1:
        return answers[0]
    rows, cols = answers[0].mask.shape
    total = np.zeros((7, rows, cols), np.float32)
    for mask, reach, quality in answers:
        weight = (mask * quality**2) ** 2 + np.float32(1e-9)
        stretch = np.array([cols / mask.shape[1], rows / mask.shape[0]] * 2, np.float32)
        planes = mask, mask * quality, weight, *(weight * reach * stretch[:, None, None])
        total += [cv2.resize(plane, (cols, rows)) for plane in planes]
    return Answer(total[0] / len(answers), total[3:] / total[2], total[1] / (total[0] + 1e-9))


class View:
    """`zoom` enlarges the working size. With `mirrors`, the network also sees the mirror image."""

    def __init__(
        self, runtime: Runtime, settings: DetectorSettings, zoom: float, mirrors: bool
    ) -> None:
        self.ego_motion = EgoMotionEstimator(settings, zoom)
        self.cues: tuple[Cues, Cues] = {}, {}
        self._runtime, self._mirrors = runtime, mirrors
        self._maker: CueMaker | None = None

    def begin(
        self, observation: Observation, settings: DetectorSettings, *, trusting: bool = False
    ) -> list[Callable[[], Answer]]:
        """Answers to wait for. None between key frames, and none for a stream's first frame."""
        self.ego_motion.settings = settings
        motion = self.ego_motion.estimate(observation, trusting=trusting)
        if motion.is_key and not motion.step:
            self._maker = CueMaker(motion.now)
        if not (motion.step and self._maker):
            return []
        go_on = self._runtime.begin(motion.now.image)
        self.cues = self._maker.cues(motion, settings.background_memory)
        planes, sensitivity = packed(*self.cues), settings.sensitivity
        output = go_on(planes)
        answers = [lambda: Answer.of(output(), sensitivity)]
        if self._mirrors:
            go_on = self._runtime.begin(cv2.flip(motion.now.image, 1))
            mirrored = go_on(planes[MIRROR_ORDER, :, ::-1] * MIRROR_SIGNS)
            answers.append(lambda: Answer.of(mirrored()[MIRRORED_OUTPUTS, :, ::-1], sensitivity))
        return answers
