"""A track's correlation filter: when it last searched, and what it found."""

from __future__ import annotations

import math
from dataclasses import replace

from movdet_ros.core.boxes import Box
from movdet_ros.core.frame import Frame
from movdet_ros.core.state import TrackerResult, TrackState
from movdet_ros.tracking.timeline import BufferedFrame
from movdet_ros.tracking.visual.tracker import Tracker, touching

MOST_RESHAPING = 0.45  # Logarithm of the change in aspect ratio.
AGREEMENT = 0.5  # IoU.


class VisualTracker:
    """It `holds` its target if the last search gave the track a measurement.

    One that `has_agreed` with a later detection has learnt the mover, and not the ground behind it.
    """

    def __init__(self, tracker: Tracker, then: BufferedFrame, box: Box) -> None:
        self.tracker, self.has_agreed = tracker, False
        self.restart(then, box)

    def restart(self, then: BufferedFrame, box: Box) -> None:
        """Learns the target afresh."""
        box = touching(box, then.frame)
        self.tracker.start(then.frame, box)
        self.result, self.holds = TrackerResult(box, TrackState.TRACKING, 1.0), False
        self.started_at = self.searched_at = self.judged_at = then.seconds
        self._first_box = box
        self._unlearnt: Frame | None = None

    def search(
        self, now: BufferedFrame, expected: Box, *, widen: bool = False, refine: bool = True
    ) -> TrackerResult:
        self.result = self.tracker.look(now.frame, expected, widen=widen, refine=refine)
        self._unlearnt, self.searched_at = now.frame, now.seconds
        return self.result

    def agrees_with(self, box: Box) -> bool:
        """Whether the filter found this box, in about the shape in which it learnt it."""
        reshaping = box.w / box.h * self._first_box.h / self._first_box.w
        is_on_it = self.result.state.update and self.result.box.iou(box) > AGREEMENT
        return is_on_it and abs(math.log(reshaping)) < MOST_RESHAPING

    def learn(self, box: Box, state: TrackState) -> None:
        """From the frame that was last searched, once."""
        if self._unlearnt:
            self.tracker.accept(self._unlearnt, replace(self.result, box=box, state=state))
        self._unlearnt = None
