"""Predicts the tracks, gives them the detections, and moves each through its life cycle.

Every mover is followed, also those that are not reported: knowing where they are is what keeps a
reported track from slipping on to them.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np

from movdet_ros.core.boxes import Box, Detection, checked_box
from movdet_ros.core.errors import InputError
from movdet_ros.core.reports import PipelineResult, TrackId, id_order
from movdet_ros.core.state import Reason
from movdet_ros.motion.ego_motion import EgoMotion
from movdet_ros.tracking.appearance import signature
from movdet_ros.tracking.association import associate
from movdet_ros.tracking.life_cycle import FOLLOWED, Phase, next_phase
from movdet_ros.tracking.manager_settings import ManagerSettings
from movdet_ros.tracking.neighbours import are_covered, find_parts
from movdet_ros.tracking.spatial.locator import Locator
from movdet_ros.tracking.spatial.ranging import measure_travel
from movdet_ros.tracking.timeline import BufferedFrame, Timeline
from movdet_ros.tracking.track import Track
from movdet_ros.tracking.track_ids import TrackIds, as_id
from movdet_ros.tracking.visual.factory import build_tracker
from movdet_ros.tracking.visual.filters.cnn_windows import compute_together
from movdet_ros.tracking.visual_tracker import VisualTracker

MOST_DETECTIONS, MOST_FOLLOWED = 200, 400
REFRESH_SECONDS = 0.5
SAME_TARGET = 0.5  # The IoU from which a user's box replaces a track.


class TrackManager:
    """`step` takes frames in order of time and of one size; call `reset` when either breaks."""

    def __init__(self, settings: ManagerSettings) -> None:
        self.settings, self._ids = settings, TrackIds()
        self._has_chosen = False
        self.restart()

    def restart(self) -> None:
        """Ends all tracks, for a stream that starts over. Their ids are never used again."""
        self._tracks: list[Track] = []
        self._timeline, self._locator = Timeline(), Locator()
        self._now: BufferedFrame | None = None
        self._answered_at = -math.inf

    def reset(self) -> None:
        """Also forgets that the user has chosen a target."""
        self._has_chosen = False
        self.restart()

    def step(self, motion: EgoMotion, detections: Sequence[Detection] | None) -> PipelineResult:
        """`detections` is None if they may still come."""
        self.advance(motion)
        result = self.conclude(detections)
        self.train()
        return result

    def advance(self, motion: EgoMotion) -> None:
        """The first part of `step`. It needs no detections, so it can run beside the detector."""
        self._motion = motion
        self._now = now = self._timeline.add(motion, self.settings.buffer_time)
        for track in self._tracks:
            track.predict(now, self._timeline.oldest)
        for track, covered in zip(self._tracks, are_covered(self._tracks), strict=True):
            track.covered = covered
        searching = self._due_for_search(now)
        orders = [order for t in searching if t.hold for order in t.hold.tracker.orders(t.box)]
        compute_together(now.frame, orders)
        for track in searching:
            track.search(
                now, is_detected=self._was_detected(track, now), unaided=self._is_unaided(now)
            )

    def conclude(self, detections: Sequence[Detection] | None) -> PipelineResult:
        """The second part of `step`. A `reset` in between leaves nothing to conclude."""
        if (now := self._now) is None:
            return PipelineResult([], [], [])
        if detections is not None:
            self.observe(detections, now.seconds)
        parts = find_parts(self._tracks, self._answered_at)
        for track in self._tracks:
            if track.phase is Phase.TENTATIVE and (step := self._motion.step):
                travel = measure_travel(self._motion, track.box)
                track.note_ranged_travel(travel, now.seconds - step.earlier.seconds)
            seen = track.evidence(
                now, self._answered_at, unaided=self._is_unaided(now), is_part=track in parts
            )
            track.enter(*next_phase(track.phase, seen, self.settings))
        self._tracks = [track for track in self._tracks if track.phase is not Phase.ENDED]
        self._choose_reported()
        reports = [(t.hold, t.report(now.frame.size)) for t in self._tracks if t.id is not None]
        reports.sort(key=lambda pair: id_order(pair[1]))
        result = PipelineResult(
            list(detections or ()),
            [report for hold, report in reports if hold and report.state.flag],
            [report for hold, report in reports if hold and not report.state.flag],
            [report for hold, report in reports if not hold and report.state.flag],
        )
        for track in self._tracks:
            track.learn()
        return self._locator.locate(self._motion, result)

    def train(self) -> None:
        """The filters' training. It changes no result, so it can wait for an idle moment."""
        for track in self._tracks:
            if track.hold:
                track.hold.tracker.train()

    def observe(self, detections: Sequence[Detection], seconds: float) -> bool:
        """Applies detections to the frame of their time. False if that frame is gone."""
        moments = self._timeline.since(seconds)
        if not moments or seconds <= self._answered_at:
            return False
        if moments[0].is_corrupt:
            return True
        before, self._answered_at, frame = self._answered_at, seconds, moments[0].frame
        clipped = (d.at(d.box.clipped(*frame.size)) for d in detections)
        usable = [d for d in clipped if min(d.box[2:]) >= 2 and d.score >= self.settings.min_score]
        found = sorted(usable, key=lambda d: -d.score)[:MOST_DETECTIONS]
        boxes, colours = [d.box for d in found], np.array([signature(frame, d.box) for d in found])
        expected = {t: e for t in self._tracks if (e := t.expectation(seconds, before))}
        tracks = list(expected)
        pairings, newcomers = associate(list(expected.values()), boxes, colours, frame.size)
        for row, (col, estimate, is_rough) in pairings.items():
            tracks[row].observe(moments, estimate, found[col], colours[col], is_rough=is_rough)
        room = max(MOST_FOLLOWED - len(self._tracks), 0)
        self._tracks += [Track(moments, found[col]) for col in newcomers[:room]]
        return True

    def start(
        self, box: Iterable[float], seconds: float | None = None, name: TrackId | None = None
    ) -> TrackId:
        """Starts a track from a user's box in the frame of that time, or in the newest one.

        It replaces a track that has this `name` as its id, or that lies on the same target.
        """
        if self._now is None:
            raise InputError("no frame has arrived yet to start a track in")
        moments = self._timeline.since(self._now.seconds if seconds is None else seconds)
        if not moments:
            raise InputError("the box's frame is no longer buffered; raise buffer_time")
        checked, name = (
            checked_box(box, *self._now.frame.size),
            None if name is None else as_id(name),
        )
        namesakes = [track for track in self._tracks if name is not None and track.id == name]
        replaced = namesakes + [
            t
            for t in self._tracks
            if (t.box_at(moments[0].seconds) or t.box).iou(checked) >= SAME_TARGET
        ]
        kept = sum(bool(t.hold) and not t.dismissed and t not in replaced for t in self._tracks)
        if kept >= self.settings.max_tracks and not self.settings.single_target:
            raise InputError(f"there are already max_tracks ({self.settings.max_tracks}) tracks")
        track = Track(moments, Detection(checked, 1.0))
        track.id = self._ids.new() if name is None else name if namesakes else self._ids.claim(name)
        for other in replaced:
            other.dismissed = True
        self._tracks.append(track)
        track.enter(Phase.TRACKING, Reason.STARTED)
        self._choose(track)
        self._take_hold(track, moments)
        return track.id

    def select(self, name: TrackId) -> None:
        """The track is held as a user's box is. With `single_target`, it is the one from now on."""
        self._choose(self._named(name))

    def stop(self, name: TrackId) -> None:
        self._named(name).dismissed = True

    def _named(self, name: TrackId) -> Track:
        present = {t.id: t for t in self._tracks if t.id is not None and not t.dismissed}
        if as_id(name) not in present:
            raise InputError(f"there is no track {name!r}; the tracks are {list(present)}")
        return present[as_id(name)]

    def _choose(self, track: Track) -> None:
        for other in self._tracks:
            other.chosen &= not self.settings.single_target
        track.chosen = self._has_chosen = True

    def _is_unaided(self, now: BufferedFrame) -> bool:
        return now.seconds - self._answered_at > self.settings.buffer_time + now.elapsed

    def _was_detected(self, track: Track, now: BufferedFrame) -> bool:
        """Whether the frame before had a detection of it."""
        return track.last_detected == self._answered_at > now.seconds - now.elapsed - 1e-6

    def _due_for_search(self, now: BufferedFrame) -> list[Track]:
        """Detections alone carry a target between key frames. While they see it clearly, its filter
        looks only often enough to keep up with its appearance, and not all do so at once."""
        needy, stale = [], {}
        for track in self._tracks:
            if not (hold := track.hold) or now.is_corrupt:
                continue
            is_lost = track.phase is Phase.LOST
            is_alone = self._is_unaided(now) if is_lost else not self._was_detected(track, now)
            is_plain = not is_lost and track.is_clear and hold.result.state.update
            if track.chosen or is_alone or (now.is_key and not is_plain):
                needy.append(track)
            elif now.is_key and now.seconds - hold.searched_at >= REFRESH_SECONDS:
                stale[track] = hold.searched_at
        return needy + sorted(stale, key=stale.__getitem__)[: 2 + len(self._tracks) // 6]

    def _choose_reported(self) -> None:
        """Users' choices come first, then those that are reported already, then the best scores."""
        settings = self.settings
        confirmed = [track for track in self._tracks if track.phase is not Phase.TENTATIVE]
        is_open = settings.start_from_detections and not (
            settings.single_target and self._has_chosen
        )
        wanted = [
            t
            for t in confirmed
            if t.chosen
            or (t.hold and not (settings.single_target and self._has_chosen))
            or (is_open and t.phase in FOLLOWED)
        ]
        wanted.sort(key=lambda track: (not track.chosen, not track.hold, -track.score))
        reported = wanted[: 1 if settings.single_target else settings.max_tracks]
        for track in confirmed:
            if track.id is None and (
                track in reported or (settings.single_target and settings.start_from_detections)
            ):
                track.id = self._ids.new()
            if track not in reported:
                track.hold = None
            elif not track.hold:
                assert self._now
                self._take_hold(track, self._timeline.since(track.last_detected) or [self._now])

    def _take_hold(self, track: Track, moments: Sequence[BufferedFrame]) -> None:
        settings = self.settings if track.chosen else self.settings.for_detected_targets()
        box: Box = track.box_at(moments[0].seconds) or track.box
        track.hold = VisualTracker(build_tracker(settings), moments[0], box)
        track.catch_up(moments)
