"""One target: its Kalman filter, its correlation filter, and the evidence that they gather."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from movdet_ros.core.boxes import Box, Detection
from movdet_ros.core.reports import TrackId, TrackReport
from movdet_ros.core.state import Reason, TrackState
from movdet_ros.motion.plane import carried
from movdet_ros.tracking.appearance import likeness, signature
from movdet_ros.tracking.association import DETECTION_ERROR, Expectation
from movdet_ros.tracking.kalman import Estimate
from movdet_ros.tracking.life_cycle import DOUBTFUL_SCORE, Evidence, Phase
from movdet_ros.tracking.timeline import BufferedFrame
from movdet_ros.tracking.visual_tracker import VisualTracker

# The correlation filter's standard deviation, as a share of the box's sides. It counts for more
# where there is no detection to correct it.
FILTER_ERROR, LONE_FILTER_ERROR = 0.08, 0.02
MOTION_GATE = 13.8  # Chi-squared with two degrees of freedom, at 99.9%.
ALIKE = 0.8  # The likeness of colours by which a lost target is known again.
COLOUR_SECONDS, SCORE_SECONDS, RELEARN_SECONDS = 1.0, 0.25, 0.3
LEAST_IN_VIEW = 0.35
VANISHING_SECONDS = 1.5  # A new shape that lasts this long is the target's own.
# A view is not clear if width or height has changed by more than these logarithms.
RESHAPED = 0.4, 0.2
YOUNG_HITS = 4
# A filter holds a target that has stopped once it has been detected this well and has come this
# far, in seconds at full score and in box sizes. Until then it holds it for as long as it was seen.
PROVEN_CREDIT, PROVEN_TRAVEL = 0.35, 0.7
RANKS = {Phase.TRACKING: 0, Phase.OCCLUDED: 0, Phase.LOST: 1, Phase.TENTATIVE: 2}


class Step(NamedTuple):
    """The estimate in one frame, and the filter's box if that went into it.

    `clear` goes on from the last clear view alone. Scenery or a neighbour that hides a part of the
    target drags the estimate off, and then the target reappears where `clear` expects it.
    """

    estimate: Estimate
    clear: Estimate
    found: Box | None = None

    def predicted(self, moment: BufferedFrame) -> Step:
        estimate = self.estimate.predicted(moment.elapsed, moment.camera)
        if self.clear is self.estimate:
            return Step(estimate, estimate)
        return Step(estimate, self.clear.predicted(moment.elapsed, moment.camera))


class Track:
    """It has an `id` once users can see it, and a `hold` while it is reported."""

    def __init__(self, moments: Sequence[BufferedFrame], start: Detection) -> None:
        """`moments` run from the frame of the detection to the newest."""
        self.id: TrackId | None = None
        self.hold: VisualTracker | None = None
        self.phase, self.reason = Phase.TENTATIVE, Reason.DETECTED
        self.score, self.class_id = start.score, start.class_id
        self._mean_score = start.score
        self.chosen = self.dismissed = self.covered = False
        self._colours = signature(moments[0].frame, start.box)
        self._origin = self._detection = start.box
        seconds = self.last_detected = self._first_detected = moments[0].seconds
        self._fitted_at = self._last_seen = self._clear_at = seconds
        self._hits, self._credit, self._is_believed = 1, 0.0, False
        self._ranged_travel = self._seconds_ranged = 0.0
        first = Estimate.at(start.box, DETECTION_ERROR)
        self._steps = {seconds: Step(first, first)}
        self._replay(moments)

    @property
    def box(self) -> Box:
        return self._now.box

    @property
    def velocity(self) -> tuple[float, float]:
        return self._now.velocity

    @property
    def is_clear(self) -> bool:
        """Whether its last detection showed it whole, and no neighbour has come in front since."""
        return self._clear_at == self.last_detected and not self.covered

    @property
    def _now(self) -> Estimate:
        return self._steps[self._seconds].estimate

    def _amend(self, **changes: Any) -> None:
        self._steps[self._seconds] = self._steps[self._seconds]._replace(**changes)

    def box_at(self, seconds: float) -> Box | None:
        return self._steps[seconds].estimate.box if seconds in self._steps else None

    def predict(self, moment: BufferedFrame, keep_from: float) -> None:
        self._steps[moment.seconds] = self._steps[self._seconds].predicted(moment)
        self._seconds: float = moment.seconds
        while (oldest := next(iter(self._steps))) < keep_from:
            del self._steps[oldest]
        if self.phase is Phase.TENTATIVE and moment.camera is not None:
            self._origin = carried(self._origin, moment.camera)
        if self.hold:
            self.hold.carry(moment)

    def search(self, moment: BufferedFrame, *, is_detected: bool, unaided: bool) -> None:
        """`unaided` says that no detection will point out where a lost target reappears."""
        assert self.hold
        is_lost, alone = self.phase is Phase.LOST, unaided or (self.chosen and not is_detected)
        self.hold.search(moment, self.box, widen=alone and not self.covered)
        found = self.hold.result
        is_near = self._now.mahalanobis_squared(found.box, FILTER_ERROR) < MOTION_GATE
        # A leap is believed only of a sure filter, and where no neighbour can have lured it.
        self._is_believed = (found.state.flag and is_near) or (
            found.state.update and not self.covered
        )
        if self._is_believed and (is_lost or not is_near):
            is_alike = likeness(self._colours, signature(moment.frame, found.box)) > ALIKE
            self._is_believed = bool(is_alike and found.state.update and not self.covered)
        if self._is_believed:
            before = self._now if is_near else Estimate.at(found.box, FILTER_ERROR)
            is_clear = found.state.update and not self.covered
            is_sure = is_clear and not is_detected
            error = LONE_FILTER_ERROR if is_sure else FILTER_ERROR * (1 if is_clear else 3)
            resize = self.hold.tracker.resizes and is_sure
            self._amend(estimate=before.updated(found.box, error, resize=resize), found=found.box)

    def expectation(self, seconds: float, answered_at: float) -> Expectation | None:
        """In the frame of this time. `answered_at` is that of the detector's answer before it."""
        if seconds not in self._steps:
            return None
        least = ALIKE if self.phase is Phase.LOST else 0.0
        estimate, clear, _ = self._steps[seconds]
        was_detected = self.last_detected >= answered_at
        return Expectation((estimate, clear), self._colours, RANKS[self.phase], least, was_detected)

    def observe(
        self,
        moments: Sequence[BufferedFrame],
        before: Estimate,
        found: Detection,
        colours: np.ndarray,
        *,
        is_rough: bool,
    ) -> None:
        """A detection in the first of the moments, and the rest of its `Pairing`."""
        then = moments[0]
        interval, step = min(then.seconds - self.last_detected, 0.2), self._steps[then.seconds]
        estimate, whole = before.completed(found.box, then.frame.size)
        estimate = estimate.updated(whole, DETECTION_ERROR * (3 if is_rough else 1))
        is_clear = not (self.covered or is_rough) and (
            self._hits < YOUNG_HITS
            or then.seconds - self._clear_at > VANISHING_SECONDS
            or not (estimate.is_narrowing or _is_reshaped(whole, step.clear.box))
        )
        if is_clear:
            self._clear_at = then.seconds
        self._steps[then.seconds] = Step(estimate, estimate if is_clear else step.clear, step.found)
        self._replay(moments)
        self._detection, self.last_detected, self._hits = found.box, then.seconds, self._hits + 1
        self.score, self.class_id = found.score, found.class_id
        self._mean_score += self._rate(interval, SCORE_SECONDS) * (found.score - self._mean_score)
        self._credit += interval * max(found.score - DOUBTFUL_SCORE, 0) / (1 - DOUBTFUL_SCORE)
        if is_clear:
            rate = np.float32(self._rate(interval, COLOUR_SECONDS))
            self._colours += rate * (colours - self._colours)
            self._check_filter(moments)

    def _rate(self, interval: float, memory: float) -> float:
        """Of a running mean over the detections, which is a plain mean while they are few."""
        return max(1 - math.exp(-interval / memory), 1 / self._hits)

    def _check_filter(self, moments: Sequence[BufferedFrame]) -> None:
        """A filter that has long disagreed with clear detections learns the target afresh."""
        then = moments[0]
        if self.hold and self.hold.searched_at >= then.seconds:
            if self.hold.fits(self._steps[self.hold.searched_at].estimate.box):
                self.hold.note_detection()
                self._fitted_at = then.seconds
            elif then.seconds - max(self._fitted_at, self.hold.restarted_at) > RELEARN_SECONDS:
                self.hold.restart(then, self._steps[then.seconds].estimate.box)
                self.catch_up(moments)

    def note_ranged_travel(self, sizes: float, seconds: float) -> None:
        """Of one step between key frames. One without any starts the count afresh."""
        self._ranged_travel = (self._ranged_travel + sizes) * (sizes > 0)
        self._seconds_ranged = (self._seconds_ranged + seconds) * (sizes > 0)

    def catch_up(self, moments: Sequence[BufferedFrame]) -> None:
        """Brings a filter that started in the first of these moments to the last."""
        assert self.hold
        self._seconds = moments[0].seconds
        for moment in moments[1:]:
            self.predict(moment, -math.inf)
            self.search(moment, is_detected=False, unaided=False)
            self.hold.learn(self.box, self.hold.result.state)

    def evidence(
        self, now: BufferedFrame, answered_at: float, *, unaided: bool, is_part: bool
    ) -> Evidence:
        """`answered_at` is the time of the last frame that the detector answered."""
        undetected, box = max(answered_at - self.last_detected, 0), self.box
        detected = not (unaided or undetected) and self._hits > self.chosen
        holds = self._holds(undetected, unaided)
        if detected or holds:
            self._last_seen = now.seconds
        result = self.hold.result if self.hold else None
        moved = math.dist(self._detection.centre, self._origin.centre) / box.side
        return Evidence(
            in_view=box.clipped(*now.frame.size).area > LEAST_IN_VIEW * box.area
            or (detected and box.clipped(*now.frame.size).area > 0),
            dismissed=self.dismissed,
            chosen=self.chosen,
            detected=detected,
            covered=self.covered,
            is_part=is_part,
            deformed=bool(result and result.is_deformed),
            response=result.state if result else TrackState.TRACKING,
            holds=holds,
            seconds_undetected=now.seconds - self.last_detected
            if unaided and not self.hold
            else undetected,
            seconds_unseen=now.seconds - self._last_seen,
            seconds_detected=self.last_detected - self._first_detected,
            hits=self._hits,
            score=self._mean_score,
            travel=max(moved, abs(math.log(self._detection.side / self._origin.side))),
            ranged_travel=self._ranged_travel,
            seconds_ranged=self._seconds_ranged,
        )

    def enter(self, phase: Phase, reason: Reason) -> None:
        is_recent = self._last_seen - self._clear_at < VANISHING_SECONDS
        if phase is Phase.LOST and self.phase is not Phase.LOST and is_recent:
            self._amend(estimate=self._steps[self._seconds].clear)
        elif phase is Phase.TRACKING and not is_recent:
            self._amend(clear=self._now)
        if phase is not self.phase:
            self.phase, self.reason = phase, reason

    def learn(self) -> None:
        if self.hold:
            self.hold.learn(self.box, TrackState(self.phase.value))

    def report(self, size: tuple[int, int]) -> TrackReport:
        assert self.id is not None
        result = self.hold.result if self.hold else None
        return TrackReport(
            self.id,
            self.box.clipped(*size),
            TrackState(self.phase.value),
            result.response if result else 0.0,
            self.score,
            result.deformation if result else None,
            self.reason,
            self.class_id,
            self.velocity,
            self.hold.tracker.thresholds if self.hold else None,
        )

    def _holds(self, undetected: float, unaided: bool) -> bool:
        """Whether the filter alone vouches for the target."""
        if not (self.hold and self._is_believed):
            return False
        if self.chosen or unaided:
            return not self.covered
        is_proven = self._credit > PROVEN_CREDIT and self.hold.travel > PROVEN_TRAVEL
        is_sure = (
            self.hold.result.state.update and self.hold.is_as_when_detected and not self.covered
        )
        return is_sure and (is_proven or undetected < self._credit)

    def _replay(self, moments: Sequence[BufferedFrame]) -> None:
        """After a change in the first of the moments, the later estimates follow from it."""
        self._seconds = moments[0].seconds
        for moment in moments[1:]:
            found = self._steps[moment.seconds].found if moment.seconds in self._steps else None
            self._steps[moment.seconds] = self._steps[self._seconds].predicted(moment)
            self._seconds = moment.seconds
            if found:
                estimate = self._now.updated(found, FILTER_ERROR / 2, resize=False)
                self._amend(estimate=estimate, found=found)


def _is_reshaped(box: Box, usual: Box) -> bool:
    return (
        abs(math.log(box.w / usual.w)) > RESHAPED[0] or abs(math.log(box.h / usual.h)) > RESHAPED[1]
    )
