"""One mover: its motion, its score and its appearance, and what detections add to them."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from movdet_ros.core.boxes import Box
from movdet_ros.core.reports import TrackId, TrackReport
from movdet_ros.core.state import Reason, TrackState
from movdet_ros.motion.plane import carried
from movdet_ros.tracking.appearance import Appearance
from movdet_ros.tracking.life_cycle import Phase
from movdet_ros.tracking.measurement import Measurement, Source
from movdet_ros.tracking.motion_history import MotionHistory
from movdet_ros.tracking.recognition import CONFIDENCE, Recognition
from movdet_ros.tracking.timeline import BufferedFrame
from movdet_ros.tracking.visual_tracker import VisualTracker

SHARED_ERROR = 3  # A box that holds a neighbour too is this many times less exact.
# A view is not clear if width or height has changed by more than these logarithms.
RESHAPED = 0.4, 0.2
# A young track, or a change that lasts, accepts any shape.
YOUNG_SECONDS, LASTING_SECONDS = 0.3, 1.5
# It stands once our detector has not seen it move for so long, and it is slower than so many box
# sizes a second. Parallax may add a share of the speed that the camera gives its box.
STANDING_SECONDS, STANDING_SPEED, PARALLAX = 0.5, 0.15, 0.5
HALF_LIFE = 0.5  # Seconds in which the confidence in a box that nothing measures halves.
_SERIALS = itertools.count()


class Track:
    """It has an `id` once users can see it, and a `visual` tracker while it is reported.

    `identity` is None unless the user chose it. Then it is the log-odds that the box is on that
    target. Each list of `frames` runs from that of the measurement to the newest.
    """

    def __init__(
        self, frames: Sequence[BufferedFrame], first: Measurement, view: np.ndarray
    ) -> None:
        self.id: TrackId | None = None
        self.visual: VisualTracker | None = None
        self.identity: float | None = None
        self.recognition: Recognition | None = None
        self.phase, self.reason, self.serial = Phase.TENTATIVE, Reason.DETECTED, next(_SERIALS)
        self.motion, self.appearance = MotionHistory(frames, first), Appearance(view)
        self.score, self.last, self.covered, self._origin = 0.0, first, False, first.box
        self.is_proven = False  # Its score has been high enough to hold it when it stops.
        self.born_at = self.detected_at = self.seen_at = self.clear_at = frames[0].seconds
        self.embedded_at = -math.inf

    @property
    def chosen(self) -> bool:
        return self.identity is not None

    @property
    def held(self) -> bool:
        return bool(self.visual and self.visual.holds)

    @property
    def box(self) -> Box:
        if self.chosen and self.visual and self.visual.holds:
            return self.visual.result.box
        return self.motion.now.estimate.box

    @property
    def class_id(self) -> str:
        return self.recognition.class_id if self.recognition else self.last.detection.class_id

    @property
    def travel(self) -> float:
        """How far its detections have come or grown, in box sizes and without the camera."""
        box, origin = self.last.box, self._origin
        shift = math.dist(box.centre, origin.centre) / box.side
        return max(shift, abs(math.log(box.side / origin.side)))

    def box_at(self, seconds: float) -> Box:
        return self.motion.steps[seconds].estimate.box

    def is_recognised(self, seconds: float) -> bool:
        """Whether a class detector's boxes lead it."""
        return bool(self.recognition and seconds < self.recognition.valid_until) and not self.chosen

    def predict(self, now: BufferedFrame, keep_from: float) -> None:
        self.motion.predict(now, keep_from)
        if self.phase is Phase.TENTATIVE and now.camera is not None:
            self._origin = carried(self._origin, now.camera)

    def observe(
        self,
        frames: Sequence[BufferedFrame],
        found: Measurement,
        view: np.ndarray | None,
        is_shared: bool,
    ) -> None:
        then = frames[0]
        # A fainter box guides the estimate, but shows no motion. Nor does a class detector's.
        if found.log_odds >= 0 and found.source is not Source.OBJECT:
            self.last, self.detected_at = found, then.seconds
        if self.chosen:
            return
        step, age = self.motion.steps[then.seconds], then.seconds - self.born_at
        usual, whole = step.clear.completed(found.box, then.frame.size)
        is_overdue = then.seconds - self.clear_at > LASTING_SECONDS
        is_reshaped = (abs(np.log(np.divide(whole[2:], usual.box[2:]))) > RESHAPED).any()
        is_clear = not (self.covered or is_shared) and bool(
            age < YOUNG_SECONDS or is_overdue or not is_reshaped
        )
        if is_clear and is_overdue:
            self.motion.replace(frames, step.estimate)
        error = found.error * (SHARED_ERROR if is_shared else 1)
        self.motion.correct(frames, found._replace(error=error, is_clear=is_clear))
        if is_clear and view is not None:
            self.clear_at = then.seconds
            self.appearance.add(view)

    def enter(self, phase: Phase, reason: Reason, now: BufferedFrame) -> None:
        if phase is not self.phase:
            self.phase, self.reason = phase, reason
            if phase is Phase.LOST:
                self.motion.replace([now], self.motion.now.clear)

    def report(self, now: BufferedFrame) -> TrackReport:
        assert self.id is not None
        result, box = self.visual.result if self.visual else None, self.box
        velocity, last = self.motion.now.estimate.velocity, self.last
        shift = 0 if now.camera is None else math.dist(carried(box, now.camera).centre, box.centre)
        least_speed = STANDING_SPEED * box.side + PARALLAX * shift / (now.elapsed or 1)
        was_seen_moving = now.seconds - self.detected_at < STANDING_SECONDS
        moving = (was_seen_moving and last.source is Source.CANDIDATE) or math.hypot(
            *velocity
        ) > least_speed
        belief = float(expit(self.score if self.identity is None else self.identity))
        if (known := self.recognition) and self.is_recognised(now.seconds):
            moving, belief = known.moves, max(belief, CONFIDENCE * known.is_settled)
        halvings = (now.seconds - self.seen_at) / HALF_LIFE + (self.phase is Phase.LOST)
        return TrackReport(
            self.id,
            box.clipped(*now.frame.size),
            TrackState(self.phase.value),
            result.response if result else 0.0,
            last.detection.score,
            result.deformation if result else None,
            self.reason,
            self.class_id,
            velocity,
            self.visual.tracker.thresholds if self.visual else None,
            moving=moving,
            confidence=belief * 0.5**halvings,
        )
