"""One confirmed target: its filter, its motion and the evidence that it still exists."""

from __future__ import annotations

import math
from dataclasses import replace

import cv2
import numpy as np

from movdet_ros.core.boxes import Box, Detection
from movdet_ros.core.frame import Frame
from movdet_ros.core.reports import TrackReport
from movdet_ros.core.state import TrackerResult, TrackState
from movdet_ros.motion.camera_motion import carried
from movdet_ros.tracking.filters.cnn_windows import Order
from movdet_ros.tracking.scenery import Scenery
from movdet_ros.tracking.timeline import Moment
from movdet_ros.tracking.tracker import Tracker

# Time constants, in seconds, with which a track follows what is measured.
PLACE_LAG, SIZE_LAG, VELOCITY_LAG, COLOUR_LAG = 0.035, 0.05, 0.3, 0.5
SHORTEST_HABIT, LONGEST_HABIT = 0.1, 1.0
LONGEST_DOUBTFUL_LEAP = 0.6  # In target sizes.
MOST_RESHAPING = 0.45  # Log of the change in aspect ratio.
UNFADED = 0.7
ALIKE = 0.7


class Track:
    """Per frame: `predict`, `search`, any corrections, `settle`, then `learn`.

    `alone`, `crowded` and `divided` are the seconds for which it had a detection to itself, shared
    one with other tracks, and held several. `places` are its boxes in the buffered frames.
    """

    def __init__(
        self, number: int, tracker: Tracker, moment: Moment, start: Detection, from_user: bool
    ) -> None:
        self.id, self.score = number, start.score
        self.velocity, self.journey = np.zeros(2), np.zeros(2)
        self.from_user = from_user
        self.alone = self.crowded = self.divided = 0.0
        self.scenery = Scenery(moment)
        self._tracker = tracker
        self._usual_size = np.array(start.box[2:], float)
        self._colours = colour_signature(moment.frame, start.box)
        self.restart(moment, start.box)

    @property
    def box(self) -> Box:
        return self.result.box

    @property
    def is_lost(self) -> bool:
        return self.result.state is TrackState.LOST

    @property
    def has_faded(self) -> bool:
        """Whether the filter is much less sure than when the target was last detected whole."""
        return not self.result.state.update or self.result.response < UNFADED * self._full_response

    @property
    def is_outgrown(self) -> bool:
        """Whether the box has changed shape so much that the filter's picture no longer fits."""
        reshaping = self.box.w / self.box.h * self._learnt_at.h / self._learnt_at.w
        return abs(math.log(reshaping)) > MOST_RESHAPING

    def at_usual_size(self, box: Box) -> Box:
        return Box.around(*box.centre, *self._usual_size)

    def doubted_for(self, seconds: float) -> float:
        return 0.0 if self._doubted_since is None else seconds - self._doubted_since

    def likeness(self, frame: Frame, box: Box) -> float:
        """Bhattacharyya's coefficient between the target's colours and the box's."""
        return float(np.sqrt(self._colours * colour_signature(frame, box)).sum())

    def report(self, frame: Frame) -> TrackReport:
        box, result = self.box.clipped(*frame.size), self.result
        return TrackReport(
            self.id, box, result.state, result.response, self.score, result.deformation
        )

    def restart(self, moment: Moment, box: Box) -> None:
        """Learns the target afresh at this box, and keeps the identity."""
        self._tracker.init(moment.frame, box)
        self.result = TrackerResult(box, TrackState.TRACKING, 1.0)
        self.last_detected = self.last_followed = moment.seconds
        self.places = {moment.seconds: box}
        self._predicted = self._if_still = self._learnt_at = box
        self._full_response = 0.0
        self._settled = True
        self._unlearnt: Frame | None = None
        self._doubted_since: float | None = None

    def predict(self, moment: Moment) -> list[Order]:
        """Returns the CNN features that the search around the predicted place will need."""
        self.scenery.follow(moment)
        self._if_still = carried(self.box, moment.camera)
        self._predicted = self._if_still.shifted(*self.velocity * moment.elapsed)
        return self._tracker.orders(self._predicted)

    def search(self, moment: Moment, *, unaided: bool = False) -> None:
        """`unaided` says that no detections will point out where a lost target reappears."""
        was_lost = self.is_lost
        self.result = self._tracker.look(
            moment.frame, self._predicted, widen=unaided or self.from_user
        )
        leap = math.dist(self.box.centre, self._predicted.centre) / self._predicted.side
        if (not (self.result.state.update or self.from_user) and leap > LONGEST_DOUBTFUL_LEAP) or (
            was_lost and not self.is_lost and self.likeness(moment.frame, self.box) < ALIKE
        ):
            self.coast(TrackState.LOST)
        self.places[moment.seconds] = self.box
        self._settled = False

    def catch_up(self, moments: list[Moment]) -> None:
        """From the first of these moments, where it was started, to the last."""
        for moment in moments[1:]:
            self.predict(moment)
            self.search(moment)
            self.settle(moment, moments[0].seconds)
            self.learn()

    def note_size(self, found: Box, interval: float) -> None:
        """The older a track, the longer it takes to believe in a new size."""
        lag = min(max(self.alone / 2, SHORTEST_HABIT), LONGEST_HABIT)
        self._usual_size *= (found[2:] / self._usual_size) ** _share(interval, lag)

    def refine(self, moment: Moment, found: Detection, interval: float) -> None:
        """Moves towards a detection of this target alone, in this frame or an earlier one."""
        then, box = self.places[moment.seconds], found.box
        # A detection of quite another size is more likely a crowd.
        trust = max(
            min(box.area / area, area / box.area) for area in (then.area, self._usual_size.prod())
        )
        dx, dy = trust * _share(interval, PLACE_LAG) * np.subtract(box.centre, then.centre)
        sx, sy = np.divide(box[2:], then[2:]) ** (trust * _share(interval, SIZE_LAG))
        for seconds, old in self.places.items():
            if seconds >= moment.seconds:
                self.places[seconds] = Box.around(
                    *old.shifted(dx, dy).centre, old.w * sx, old.h * sy
                )
        self.result = replace(self.result, box=self.places[max(self.places)])
        self.score, self._full_response = found.score, min(self.result.response, 0.8)
        if self.result.state.update and box.iou(then) > 0.5:
            colours = colour_signature(moment.frame, box)
            self._colours += _share(interval, COLOUR_LAG) * (colours - self._colours)

    def hold_by_edge(self, part: Box) -> None:
        """Only a part shows. The whole hangs on those of its edges that are where expected."""
        corner = []
        for axis in (0, 1):
            start, expected = part[axis], self._predicted[axis]
            end, expected_end = start + part[axis + 2], expected + self._predicted[axis + 2]
            by_start = abs(start - expected) <= abs(end - expected_end)
            corner.append(start if by_start else end - self._usual_size[axis])
        box = Box(*map(float, (*corner, *self._usual_size)))
        self.result = replace(self.result, box=box, state=TrackState.OCCLUDED)

    def keep_within(self, crowd: Box, share: float) -> None:
        box = self.box
        dx = max(crowd.x - box.x, 0) - max(box.x + box.w - crowd.x - crowd.w, 0)
        dy = max(crowd.y - box.y, 0) - max(box.y + box.h - crowd.y - crowd.h, 0)
        self.result = replace(self.result, box=box.shifted(share * dx, share * dy))

    def coast(self, state: TrackState) -> None:
        """Trusts the motion model instead of the filter."""
        self.result = replace(self.result, box=self._predicted, state=state)

    def pause_learning(self) -> None:
        if self.result.state.update:
            self.result = replace(self.result, state=TrackState.OCCLUDED)

    def settle(self, moment: Moment, keep_from: float) -> None:
        if self._settled:
            return
        self._settled = True
        self._unlearnt = moment.frame
        self.places[moment.seconds] = self.box
        self.places = {at: box for at, box in self.places.items() if at >= keep_from}
        if self.result.state.update:
            self._doubted_since = None
        elif self._doubted_since is None:
            self._doubted_since = moment.seconds
        if not self.is_lost:
            self.last_followed = moment.seconds
            step = np.subtract(self.box.centre, self._if_still.centre)
            self.journey += step
            # A target sliding behind something seems to slow down, so that counts for little.
            lag = VELOCITY_LAG if self.result.state.update else 4 * VELOCITY_LAG
            self.velocity += _share(moment.elapsed, lag) * (step / moment.elapsed - self.velocity)

    def learn(self) -> None:
        if self._unlearnt:
            self._tracker.accept(self._unlearnt, self.result)
        self._unlearnt = None


def _share(elapsed: float, lag: float) -> float:
    """How far a first-order filter moves towards its input in this time."""
    return 1 - math.exp(-elapsed / lag)


def colour_signature(frame: Frame, box: Box) -> np.ndarray:
    """Coarse colour histograms of the upper and the lower half of the box's core. Sums to 1."""
    patch = frame.patch(box.grown(0.75), (16, 24))
    halves = [
        cv2.calcHist([half], [0, 1, 2], None, [6] * 3, [0, 256] * 3) for half in np.split(patch, 2)
    ]
    return np.ravel(halves) / (16 * 24)
