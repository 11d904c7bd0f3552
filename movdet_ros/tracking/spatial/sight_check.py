"""The one place that decides whether an empty cloud would mean a clear way."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from movdet_ros.core.boxes import Box
from movdet_ros.core.reports import PipelineResult
from movdet_ros.core.sight import NO_RANGE, STARTING, Sight
from movdet_ros.motion.ego_motion import EgoMotion
from movdet_ros.tracking.spatial.picture_check import PictureCheck
from movdet_ros.tracking.spatial.rangers import ranger_of

OLDEST_ANSWER = 0.45  # Seconds from the last frame that the detector has measured.
RECOVERY_SECONDS = 0.25  # After a fault, the time to confirm a mover that came while it lasted.
START_SECONDS = 0.15  # The same at the start, from the first frame to a measured one.


class Answer(NamedTuple):
    """The detector's, for the frame of this time. Between key frames it measures nothing."""

    seconds: float
    is_measured: bool


class SightCheck:
    """For one stream. Sight is clear while the range, the picture and the detector all are."""

    def __init__(self) -> None:
        self._picture = PictureCheck()
        self._repeats: deque[float] = deque(maxlen=64)
        self._began_at: float | None = None
        self._measured_at = self._heard_at = self._fault_at = -math.inf
        self._cause = self._found = STARTING.cause

    def judged(
        self,
        result: PipelineResult,
        motion: EgoMotion,
        answers: Iterable[Answer],
        ignored: Callable[[], Sequence[Box]],
    ) -> PipelineResult:
        """`result.sight` holds the locator's verdict on the range. `ignored` is the detector's."""
        seconds = motion.now.seconds
        self._note(answers, motion)
        if result.sight is NO_RANGE:
            return result
        picture = self._picture.fault(motion, ranger_of(motion.now.observation), ignored)
        fault = result.sight.cause or picture or self._detector_fault(seconds)
        if fault:
            # The frame in which a fault ends often shows a different fault.
            if fault == self._found or not self._found or self._cause == STARTING.cause:
                self._cause = fault
            self._fault_at = seconds
        self._found = fault
        is_clear = not fault and seconds - self._fault_at >= self._recovery()
        return replace(result, sight=Sight("" if is_clear else self._cause, result.sight.is_ranged))

    def _recovery(self) -> float:
        return 0 if self._cause == STARTING.cause else RECOVERY_SECONDS

    def _note(self, answers: Iterable[Answer], motion: EgoMotion) -> None:
        if self._began_at is None:
            self._began_at = motion.now.seconds
        if motion.is_repeat:
            self._repeats.append(motion.now.seconds)
        for seconds, is_measured in answers:
            self._heard_at = max(self._heard_at, seconds)
            # A picture that comes again needs no second measurement.
            if is_measured or seconds in self._repeats:
                self._measured_at = max(self._measured_at, seconds)

    def _detector_fault(self, seconds: float) -> str:
        assert self._began_at is not None
        age = seconds - self._began_at
        if seconds - self._measured_at <= OLDEST_ANSWER:
            return STARTING.cause * (self._measured_at - self._began_at < START_SECONDS)
        if age <= OLDEST_ANSWER:
            return STARTING.cause
        if seconds - self._heard_at <= OLDEST_ANSWER:
            return "the detector measures too few frames: check the images and key_interval"
        return f"detections are missing, or over {OLDEST_ANSWER} s late: is the detector alive?"
