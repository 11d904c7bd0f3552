"""Predicts the tracks, gives them their measurements, and moves each through its life cycle.

Every mover is followed, also those that are not reported: knowing where they are, and how they
look, is what keeps a reported track from slipping on to them.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from numbers import Real

from movdet_ros.core.boxes import Detection, checked_box, shares_inside
from movdet_ros.core.errors import InputError
from movdet_ros.core.reports import PipelineResult, TrackId, id_order
from movdet_ros.core.state import Reason, TrackState
from movdet_ros.motion.ego_motion import EgoMotion
from movdet_ros.networks.embedding import embed
from movdet_ros.tracking import chosen, holding, objects
from movdet_ros.tracking.association import INSIDE, SAME_TARGET, are_covered, associate, views_of
from movdet_ros.tracking.duplicates import Duplicates
from movdet_ros.tracking.evidence import evidence_of
from movdet_ros.tracking.life_cycle import FOLLOWED, Phase, next_phase
from movdet_ros.tracking.manager_settings import ManagerSettings
from movdet_ros.tracking.measurement import FILTER_ERROR, Measurement, Source, measurements_of
from movdet_ros.tracking.picking import thing_at, track_at
from movdet_ros.tracking.score import INTERVAL, ScoreModel, weight_of
from movdet_ros.tracking.selection import reported_tracks
from movdet_ros.tracking.spatial.contact import ContactTimer
from movdet_ros.tracking.spatial.locator import Locator
from movdet_ros.tracking.spatial.target import Target
from movdet_ros.tracking.timeline import BufferedFrame, Timeline
from movdet_ros.tracking.track import Track
from movdet_ros.tracking.track_ids import TrackIds, as_id
from movdet_ros.tracking.visual.factory import build_tracker
from movdet_ros.tracking.visual_tracker import VisualTracker
from movdet_ros.tracking.zones import ZoneCounter

MOST_FOLLOWED = 400
MANY_FILTERS = 4
SLOW_SECONDS = 0.2  # Once the detector's last answer is older, the filters carry the tracks.


class TrackManager:
    """`step` takes frames in order of time and of one size; call `reset` when either breaks.

    A caller that `is_prompt` gives no box for an earlier frame, so few frames need to be kept.
    """

    def __init__(
        self, settings: ManagerSettings, model: ScoreModel | None = None, *, is_prompt: bool = False
    ) -> None:
        self._is_prompt = is_prompt
        self.settings, self._model, self._ids = settings, model or ScoreModel.fitted(), TrackIds()
        self.reset()

    @property
    def is_busy(self) -> bool:
        """Whether its filters have enough work on a key frame to be worth a core of their own."""
        filtered = [track for track in self._tracks if track.visual]
        return len(filtered) >= MANY_FILTERS or any(t.chosen or t.held for t in filtered)

    def restart(self) -> None:
        """Ends all tracks, for a stream that starts over. Their ids are never used again."""
        self._tracks: list[Track] = []
        self._timeline, self._locator, self._contacts = Timeline(), Locator(), ContactTimer()
        self._duplicates = Duplicates()
        self._now: BufferedFrame | None = None
        self._answered_at = self._recognised_at = -math.inf

    def reset(self) -> None:
        """Also forgets that the user has chosen a target."""
        self._zones = ZoneCounter()
        self.end_tracks()
        self.restart()

    def end_tracks(self) -> None:
        """As `reset`, but the stream goes on, so a box can be given straight away."""
        self._tracks = []
        self._chosen_id: TrackId | None = None

    def step(
        self,
        motion: EgoMotion,
        detections: Sequence[Detection] | None,
        source: Source = Source.CANDIDATE,
    ) -> PipelineResult:
        """`detections` is None if the frame was not measured, or if they may still come."""
        self.advance(motion)
        self.observe(detections, motion.now.seconds, source)
        result = self.conclude()
        self.train()
        return result

    def advance(self, motion: EgoMotion) -> None:
        """The first part of `step`. It needs no detections, so it can run beside the detector."""
        self._motion, tracks = motion, self._tracks
        span = self.settings.buffer_time
        if self._is_prompt:
            span = min(span, motion.now.seconds - self._answered_at)
        self._now = now = self._timeline.add(motion, span)
        for track in tracks:
            track.predict(now, self._timeline.oldest)
        for track, covered in zip(tracks, are_covered(tracks), strict=True):
            track.covered = covered
        if not now.is_corrupt:
            chosen.follow(tracks, now)
        if now.is_key:
            if now.seconds - self._answered_at > SLOW_SECONDS + now.elapsed:
                holding.hold(tracks, now, [])
            holding.search([t for t in tracks if t.held and not t.chosen], now, refine=True)
            refine = not self.settings.size_from_detections
            holding.search(holding.due_for_refresh(tracks, now), now, refine=refine)

    def observe(
        self,
        detections: Sequence[Detection] | None,
        seconds: float,
        source: Source = Source.CANDIDATE,
    ) -> bool:
        """Applies detections to the frame of their time. False if that frame is gone."""
        if detections is None:
            return True
        frames = self._timeline.since(seconds)
        if not frames or seconds <= self._answered_at:
            return False
        if (then := frames[0]).is_corrupt:
            return True
        model, settings = self._model, self.settings
        interval = seconds - self._answered_at if math.isfinite(self._answered_at) else INTERVAL
        self._answered_at = seconds
        usable = [d for d in detections if d.score >= settings.min_score]
        found = measurements_of(usable, source, then.frame.size, model)
        present = [track for track in self._tracks if seconds in track.motion.steps]
        known = [track for track in present if track.is_recognised(seconds)]
        weight = weight_of(interval)
        found = objects.weigh_motion(known, found, frames, weight, model, settings.confirm_time)
        boxes, tracks = [each.box for each in found], [t for t in present if t not in known]
        # The best come first. The faint ones are many, and their boxes too rough to be compared.
        views = views_of(tracks, [each.box for each in found if each.log_odds >= 0], then)
        pairs = associate(tracks, found, views, then)
        gains = [each.gain(interval) for each in found]
        miss = model.miss * weight
        odds = {track: gains[pairs[track]] if track in pairs else miss for track in tracks}
        movers = [t for t in pairs if t.phase in FOLLOWED and odds[t] >= 0]
        movers += [track for track in known if track.detected_at == seconds]
        holding.hold([t for t in tracks if t.is_proven and odds[t] < 0], frames[-1], movers)
        hidden = [t for t in tracks if t.phase is not Phase.TENTATIVE and t not in pairs]
        inside = shares_inside([t.motion.steps[seconds].clear.box for t in hidden], boxes)
        for track in tracks:
            if odds[track] < 0 and track.held and (track.is_proven or track.chosen):
                track.score = max(track.score, model.confirm)
                continue
            track.score = model.added(track.score, odds[track], settings.confirm_time)
            if track.visual and track.visual.has_agreed:
                track.is_proven |= model.is_proven(track.score)
            if (col := pairs.get(track)) is not None:
                view = views[col] if col < len(views) else None
                track.observe(frames, found[col], view, any(inside[:, col] > INSIDE))
            if not track.chosen:
                holding.refine(track, then)
        duplicates = self._duplicates.found(tracks, movers, interval)
        self._tracks = [track for track in self._tracks if track not in duplicates]
        is_part = (shares_inside(boxes, [track.box for track in movers]) > INSIDE).any(axis=1)
        for col in sorted(set(range(len(found))) - set(pairs.values())):
            if gains[col] > 0 and not is_part[col] and len(self._tracks) < MOST_FOLLOWED:
                self._tracks.append(track := Track(frames, found[col], views[col]))
                track.score = model.added(0, gains[col], settings.confirm_time)
        return True

    def observe_objects(self, found: Sequence[Detection], seconds: float) -> bool:
        """Applies a class detector's boxes to the frame of their time. False if that is gone."""
        frames = self._timeline.since(seconds)
        if not frames or seconds <= self._recognised_at:
            return False
        interval = seconds - self._recognised_at if math.isfinite(self._recognised_at) else 1.0
        self._recognised_at = seconds
        if not frames[0].is_corrupt:
            measured = measurements_of(found, Source.OBJECT, frames[0].frame.size, self._model)
            new = objects.recognise(self._tracks, measured, frames, interval)
            self._tracks += new[: max(MOST_FOLLOWED - len(self._tracks), 0)]
        return True

    def conclude(self) -> PipelineResult:
        """The last part of `step`. A `reset` in between leaves nothing to conclude."""
        if (now := self._now) is None:
            return PipelineResult([], [], [])
        for track in self._tracks:
            was_lost = track.phase is Phase.LOST
            evidence = evidence_of(track, now, self._answered_at, self.settings, self._model)
            track.enter(*next_phase(track.phase, evidence, self.settings), now)
            if track.chosen and was_lost and track.held:
                # Drop the duplicate track that followed it while it was lost.
                self._tracks = [
                    t for t in self._tracks if t.chosen or t.box.iou(track.box) < SAME_TARGET
                ]
        self._tracks = [track for track in self._tracks if track.phase is not Phase.ENDED]
        self._choose_reported(now)
        reports = [(t.visual, t.report(now)) for t in self._tracks if t.id is not None]
        reports.sort(key=lambda pair: id_order(pair[1]))
        result = PipelineResult(
            [],
            [report for visual, report in reports if visual and report.state.flag],
            [report for visual, report in reports if visual and not report.state.flag],
            [report for visual, report in reports if not visual and report.state.flag],
            chosen_id=self._chosen_id,
        )
        for track in self._tracks:
            if track.visual:
                track.visual.learn(track.box, TrackState(track.phase.value))
        result = self._zones.count(result, self.settings, now.frame.size, now.seconds)
        targets = (
            Target(
                t.serial,
                t.id,
                t.box,
                TrackState(t.phase.value),
                t.detected_at,
                t.last.source is not Source.USER,
            )
            for t in self._tracks
            if t.phase is not Phase.TENTATIVE
        )
        result = self._locator.locate(self._motion, result, targets, self.settings.hold_time)
        return self._contacts.timed(result, now.frame.size, now.seconds)

    def train(self) -> None:
        """The filters' training. It changes no result, so it can wait for an idle moment."""
        for track in self._tracks:
            if track.visual:
                track.visual.tracker.train()

    def start(
        self, box: Iterable[float], seconds: float | None = None, name: TrackId | None = None
    ) -> TrackId:
        """Starts a track from a user's box in the frame of that time, or in the newest one.

        It replaces a track that has this `name` as its id, or that lies on the same target.
        """
        if self._now is None:
            raise InputError("no frame has arrived yet to start a track in")
        frames = self._timeline.since(self._now.seconds if seconds is None else seconds)
        if not frames:
            raise InputError("the box's frame is no longer buffered; raise buffer_time")
        then, name = frames[0], None if name is None else as_id(name)
        checked = checked_box(box, *then.frame.size)
        is_known = name is not None and any(track.id == name for track in self._tracks)
        places = {t: t.motion.steps.get(then.seconds, t.motion.now).estimate for t in self._tracks}
        apart = (track for track, place in places.items() if place.box.iou(checked) < SAME_TARGET)
        kept = [track for track in apart if name is None or track.id != name]
        settings = self.settings
        if sum(bool(t.visual) for t in kept) >= settings.max_tracks and not settings.single_target:
            raise InputError(f"there are already max_tracks ({settings.max_tracks}) tracks")
        first = Measurement(Detection(checked, 1.0), FILTER_ERROR, Source.USER)
        track = Track([then], first, embed(then.frame, [checked])[0])
        track.id = self._ids.new() if name is None else name if is_known else self._ids.claim(name)
        track.phase, track.reason, self._tracks = Phase.TRACKING, Reason.STARTED, [*kept, track]
        self._choose(track, frames)
        return track.id

    def select(self, name: TrackId) -> None:
        """The track is held as a user's box is. With `single_target`, it is the one from now on."""
        track = self._named(name)
        self._choose(track, [self._now] if self._now and not track.chosen else [])

    def pick(self, x: float, y: float) -> TrackId:
        """Selects the track at this pixel of the newest frame, or starts one on the thing there."""
        if self._now is None:
            raise InputError("no frame has arrived yet to pick a track in")
        width, height = self._now.frame.size
        if not (
            isinstance(x, Real) and isinstance(y, Real) and 0 <= x <= width and 0 <= y <= height
        ):
            raise InputError(f"({x!r}, {y!r}) is no pixel of the {width}x{height} frame")
        if (track := track_at(self._tracks, x, y)) is None:
            return self.start(thing_at(self._now.frame, x, y))
        if track.id is None:
            return self.start(track.box)
        self.select(track.id)
        return track.id

    def stop(self, name: TrackId) -> None:
        self._tracks.remove(self._named(name))

    def _named(self, name: TrackId) -> Track:
        present = {track.id: track for track in self._tracks if track.id is not None}
        if as_id(name) not in present:
            raise InputError(f"there is no track {name!r}; the tracks are {list(present)}")
        return present[as_id(name)]

    def _choose(self, track: Track, frames: Sequence[BufferedFrame]) -> None:
        """Its filter starts in the first of the frames, and catches up through the others."""
        self._chosen_id = track.id
        for other in self._tracks:
            if self.settings.single_target and other is not track:
                other.identity = other.visual = None
        if frames:
            chosen.begin(track, frames, build_tracker(self.settings))

    def _choose_reported(self, now: BufferedFrame) -> None:
        settings = self.settings
        confirmed = [track for track in self._tracks if track.phase is not Phase.TENTATIVE]
        reported = reported_tracks(confirmed, settings, has_chosen=self._chosen_id is not None)
        is_offered = settings.single_target and settings.start_from_detections
        for track in confirmed:
            if track.id is None and (is_offered or track in reported):
                track.id = self._ids.new()
            if track not in reported:
                track.identity = track.visual = None
                # Users treat an id that is no longer reported as ended, so it is not reused.
                track.id = track.id if is_offered else None
            elif not track.visual:
                then = (self._timeline.since(max(self._answered_at, track.born_at)) or [now])[0]
                box = track.box_at(then.seconds)
                tracker = build_tracker(settings.for_detected_targets())
                track.visual = VisualTracker(tracker, then, box)
