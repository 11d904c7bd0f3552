"""Starts tracks from detections, refines them with later ones, and ends those that are gone."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from movdet_ros.core.boxes import Detection, checked_box, overlaps
from movdet_ros.core.errors import InputError
from movdet_ros.core.frame import Frame
from movdet_ros.core.reports import TrackReport
from movdet_ros.core.state import TrackState
from movdet_ros.tracking.candidates import DOUBTFUL_SCORE, Candidate, Candidates
from movdet_ros.tracking.factory import build_tracker
from movdet_ros.tracking.filters.cnn_windows import compute_together
from movdet_ros.tracking.filters.eco import FEWEST_CELLS
from movdet_ros.tracking.manager_settings import ManagerSettings
from movdet_ros.tracking.matching import Matching, is_at_edge, recognise
from movdet_ros.tracking.timeline import Moment, Timeline
from movdet_ros.tracking.track import Track

MOST_DETECTIONS = 200
DOUBLE_OVERLAP, DOUBLE_SECONDS = 0.6, 0.4
# How long a track may go undetected before it must show that its target has merely stopped.
GRACE_SECONDS, GRACE_AT_EDGE_SECONDS = 0.2, 0.1
PROVEN_JOURNEY = 1.0  # In target sizes.
PATIENCE, DOUBTFUL_PATIENCE = 0.3, 2.0  # Shares of the time for which it was detected.
LEAST_IN_VIEW = 0.35


class TrackManager:
    """`step` takes frames in order of time and of one size; call `reset` when either breaks."""

    def __init__(self, settings: ManagerSettings) -> None:
        self.settings = settings
        self._ids = itertools.count(1)
        self.reset()

    def reset(self) -> None:
        """Ends all tracks. Their ids are never used again."""
        self._tracks: list[Track] = []
        self._timeline = Timeline()
        self._candidates = Candidates()
        self._now: Moment | None = None
        self._observed_at = -math.inf
        self._together: dict[tuple[int, int], float] = {}

    def step(
        self, frame: Frame, seconds: float, detections: Sequence[Detection] | None
    ) -> list[TrackReport]:
        """All tracks in this frame, lost ones too. `detections` is None if they may still come."""
        self.advance(frame, seconds)
        reports = self.conclude(detections)
        self.learn()
        return reports

    def advance(self, frame: Frame, seconds: float) -> None:
        """The first part of `step`. It needs no detections, so it can run beside the detector."""
        self._now = now = self._timeline.add(frame, seconds, self.settings.buffer_time)
        unaided = seconds - self._observed_at > self.settings.buffer_time + now.elapsed
        compute_together(frame, [order for track in self._tracks for order in track.predict(now)])
        for track in self._tracks:
            track.search(now, unaided=unaided)

    def conclude(self, detections: Sequence[Detection] | None) -> list[TrackReport]:
        """The second part of `step`. A `reset` in between leaves nothing to conclude."""
        if (now := self._now) is None:
            return []
        if detections is not None:
            self._observe(detections, now.seconds, live=True)
        self._drop_doubles(now)
        for track in self._tracks:
            if self._has_drifted(track, now):
                track.coast(TrackState.LOST)
            track.settle(now, now.seconds - self.settings.buffer_time)
        self._tracks = [track for track in self._tracks if not self._has_ended(track, now)]
        del self._tracks[self._capacity :]
        return [track.report(now.frame) for track in self._tracks]

    def learn(self) -> None:
        """The last part of `step`. The reports do not depend on it, so they can go out first."""
        for track in self._tracks:
            track.learn()

    def observe(self, detections: Sequence[Detection], seconds: float) -> bool:
        """Applies late detections to the frame of their time. False if that frame is gone."""
        return self._observe(detections, seconds, live=False)

    def start(self, box: Iterable[float], seconds: float | None = None) -> int:
        """Starts a track from a user's box in the frame of that time, or in the newest one."""
        if self._now is None:
            raise InputError("no frame has arrived yet to start a track in")
        moments = self._timeline.since(self._now.seconds if seconds is None else seconds)
        if not moments:
            raise InputError("the box's frame is no longer buffered; raise buffer_time")
        checked = checked_box(box, *self._now.frame.size)
        others = [
            track
            for track in self._tracks
            if track.places.get(moments[0].seconds, track.box).iou(checked) < 0.5
            and not self.settings.single_target
        ]
        if len(others) >= self.settings.max_tracks:
            raise InputError(f"there are already max_tracks ({self.settings.max_tracks}) tracks")
        self._tracks = others
        track = self._new_track(moments[0], Detection(checked, 1.0), from_user=True)
        track.catch_up(moments)
        return track.id

    @property
    def _capacity(self) -> int:
        return 1 if self.settings.single_target else self.settings.max_tracks

    def _observe(self, detections: Sequence[Detection], seconds: float, live: bool) -> bool:
        moments = self._timeline.since(seconds)
        if not moments or seconds <= self._observed_at:
            return False
        camera = self._timeline.camera_between(self._observed_at, seconds)
        interval, self._observed_at = min(seconds - self._observed_at, 1.0), seconds
        size = moments[0].frame.size
        clipped = (Detection(box.clipped(*size), score) for box, score in detections)
        usable = [d for d in clipped if min(d.box[2:]) >= 2 and d.score >= self.settings.min_score]
        matching = Matching(self._tracks, moments, interval, live)
        unclaimed = matching.apply(sorted(usable, key=lambda d: -d.score)[:MOST_DETECTIONS])
        self._tracks = [track for track in self._tracks if track not in matching.absorbed]
        if self.settings.start_from_detections:
            side = math.sqrt(size[0] * size[1])
            for candidate in self._candidates.observe(
                unclaimed, seconds, camera, side, self.settings
            ):
                self._confirm(candidate, moments)
        return True

    def _confirm(self, candidate: Candidate, moments: list[Moment]) -> None:
        if track := recognise(self._tracks, moments[0], candidate.box):
            track.restart(moments[0], candidate.box)
        elif len(self._tracks) < self._capacity:
            track = self._new_track(moments[0], Detection(candidate.box, candidate.score))
        else:
            return
        track.velocity = candidate.velocity
        track.catch_up(moments)

    def _new_track(self, moment: Moment, start: Detection, from_user: bool = False) -> Track:
        settings = self.settings
        if settings.size_from_detections and not from_user:
            cells = max(round(settings.detected_resolution * settings.eco.cells), FEWEST_CELLS)
            settings = replace(settings, eco=replace(settings.eco, scale_gain=0, cells=cells))
        self._tracks.append(
            Track(next(self._ids), build_tracker(settings), moment, start, from_user)
        )
        return self._tracks[-1]

    def _has_drifted(self, track: Track, now: Moment) -> bool:
        """A target that stops has come from somewhere, and still looks as it did."""
        undetected = self._observed_at - track.last_detected
        at_edge = is_at_edge(track.box, now.frame)
        if (
            track.from_user
            or track.is_lost
            or undetected <= (GRACE_AT_EDGE_SECONDS if at_edge else GRACE_SECONDS)
        ):
            return False
        # Parallax takes still things on journeys too, and the detector's score shows that doubt.
        travelled = np.hypot(*track.journey) > PROVEN_JOURNEY * track.box.side
        patience = (DOUBTFUL_PATIENCE if travelled else PATIENCE) * track.alone
        proven = (travelled and track.score > DOUBTFUL_SCORE) or undetected < patience
        return not proven or track.has_faded or track.scenery.shows(now, track.box)

    def _drop_doubles(self, now: Moment) -> None:
        """Of two tracks that stay on one object, the younger or the undetected one goes."""
        followed = [track for track in self._tracks if not track.is_lost]
        boxes = [track.box for track in followed]
        overlap, pairs = overlaps(boxes, boxes), []
        for row, col in np.argwhere(np.triu(overlap > 0.05, 1)):
            older, younger = followed[row], followed[col]
            if overlap[row, col] > DOUBLE_OVERLAP or _rides_on(younger, older):
                pairs.append((older.id, younger.id))
            elif _rides_on(older, younger):
                pairs.append((younger.id, older.id))
        self._together = {pair: self._together.get(pair, now.seconds) for pair in pairs}
        doubles = {
            pair[1]
            for pair, since in self._together.items()
            if now.seconds - since > DOUBLE_SECONDS
        }
        self._tracks = [t for t in self._tracks if t.id not in doubles or t.from_user]

    def _has_ended(self, track: Track, now: Moment) -> bool:
        if track.box.clipped(*now.frame.size).area < LEAST_IN_VIEW * track.box.area:
            return True
        if track.is_lost:
            return now.seconds - track.last_followed > self.settings.lost_time
        # Only a detector that is heard can say that a target has stopped.
        undetected = self._observed_at - track.last_detected
        return not track.from_user and undetected > self.settings.hold_time + GRACE_SECONDS


def _rides_on(track: Track, host: Track) -> bool:
    """Whether a track without detections of its own moves along with one that has them."""
    speed = np.hypot(*track.velocity)
    in_step = (
        speed > 0.2 * track.box.side and np.hypot(*(track.velocity - host.velocity)) < speed / 2
    )
    return bool(in_step and track.last_detected < host.last_detected)
