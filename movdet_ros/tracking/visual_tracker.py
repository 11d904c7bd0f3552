"""A track's correlation filter, and how far it may be believed where no detection agrees."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from movdet_ros.core.boxes import Box
from movdet_ros.core.state import TrackerResult, TrackState
from movdet_ros.motion.plane import carried
from movdet_ros.tracking.timeline import BufferedFrame
from movdet_ros.tracking.visual.tracker import Tracker

# Below this share of its response while the target was detected, a filter may be on the background.
UNFADED = 0.6
MOST_RESHAPING = 0.45  # Logarithm of the change in aspect ratio.


class VisualTracker:
    """`travel` is how far the filter itself has seen the target go, in box sizes."""

    def __init__(self, tracker: Tracker, moment: BufferedFrame, box: Box) -> None:
        self.tracker, self.travel, self._displacement = tracker, 0.0, np.zeros(2)
        self.restart(moment, box)

    def restart(self, moment: BufferedFrame, box: Box) -> None:
        """Learns the target afresh."""
        self.tracker.start(moment.frame, box)
        self.result = TrackerResult(box, TrackState.TRACKING, 1.0)
        self.searched: BufferedFrame | None = None
        self.searched_at = -math.inf
        self._if_still = self._learnt_at = box
        self.detected_response, self.restarted_at = 0.0, moment.seconds

    def carry(self, moment: BufferedFrame) -> None:
        if moment.camera is not None:
            self._if_still = carried(self._if_still, moment.camera)

    def search(self, moment: BufferedFrame, expected: Box, *, widen: bool) -> None:
        self.result = self.tracker.look(moment.frame, expected, widen=widen)
        self.searched, self.searched_at = moment, moment.seconds
        if self.result.state.flag:
            self._displacement += (
                np.subtract(self.result.box.centre, self._if_still.centre) / expected.side
            )
            self.travel = max(self.travel, math.hypot(*self._displacement))
        self._if_still = self.result.box

    def note_detection(self) -> None:
        rate = 0.5 if self.detected_response else 1
        self.detected_response += rate * (min(self.result.response, 0.8) - self.detected_response)

    @property
    def is_as_when_detected(self) -> bool:
        """False too for a filter that has never agreed with a detection."""
        return self.result.response >= UNFADED * self.detected_response > 0

    def fits(self, box: Box) -> bool:
        """Whether the filter still finds the target, in about the shape in which it learnt it."""
        reshaping = box.w / box.h * self._learnt_at.h / self._learnt_at.w
        is_on_it = self.result.state.update and self.result.box.iou(box) > 0.5
        return is_on_it and abs(math.log(reshaping)) < MOST_RESHAPING

    def learn(self, box: Box, state: TrackState) -> None:
        """From the frame that was last searched, once."""
        if self.searched:
            self.tracker.accept(self.searched.frame, replace(self.result, box=box, state=state))
        self.searched = None
