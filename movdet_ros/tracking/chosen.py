"""A target that the user chose. Its filter leads, and its appearance says whether to believe it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from movdet_ros.core.boxes import Box, Detection
from movdet_ros.core.state import TrackerResult, TrackState
from movdet_ros.motion.plane import carried
from movdet_ros.networks.embedding import embed
from movdet_ros.tracking.kalman import Estimate
from movdet_ros.tracking.life_cycle import FOLLOWED, Phase
from movdet_ros.tracking.measurement import FILTER_ERROR, Measurement, Source
from movdet_ros.tracking.score import weight_of
from movdet_ros.tracking.timeline import BufferedFrame
from movdet_ros.tracking.track import Track
from movdet_ros.tracking.visual.filters.cnn_windows import compute_together
from movdet_ros.tracking.visual.tracker import Tracker, touching
from movdet_ros.tracking.visual_tracker import VisualTracker

# The identity sums the log-odds of the views between these bounds. The target is lost at zero.
LEAST, REGAINED, SURE = -2.0, 4.0, 8.0
# Log-odds of one view: a good one, the most that any counts, and one without a match.
GOOD, MOST, NO_MATCH = 1.0, 3.0, -3.0
CONTINUITY = 2.0  # Log-odds that are added to a match that continues the last one.
# Penalties for a re-detection: for a change of size, and for overlapping no mover.
SIZE_WEIGHT, SCENERY = 2.5, -2.0
# Seconds for which it is extrapolated: behind a neighbour, and when lost.
COVERED_SECONDS, DRIFT_SECONDS = 1.5, 2.5


def begin(track: Track, frames: Sequence[BufferedFrame], tracker: Tracker) -> None:
    """From the track's box in the first of the frames, through the others."""
    track.visual = visual = VisualTracker(tracker, frames[0], track.box)
    visual.holds = track.phase is not Phase.LOST
    track.identity = SURE if visual.holds else LEAST
    track.appearance.remember({})
    for frame in frames[1:]:
        track.predict(frame, -np.inf)
        follow([track], frame)
        visual.learn(track.box, visual.result.state)


def follow(tracks: Sequence[Track], now: BufferedFrame) -> None:
    """One frame, for the chosen ones among the tracks."""
    due = [(t, t.visual, _expected(t, t.visual, now)) for t in tracks if t.chosen and t.visual]
    compute_together(now.frame, [o for _, visual, box in due for o in visual.tracker.orders(box)])
    for track, visual, box in due:
        _follow(track, visual, now, box, tracks)


def _expected(track: Track, visual: VisualTracker, now: BufferedFrame) -> Box:
    """Where the filter last was, unless that may have been on something else."""
    if track.clear_at < visual.searched_at or track.identity == LEAST:
        return touching(track.motion.now.clear.box, now.frame)
    box = visual.result.box
    return touching(box if now.camera is None else carried(box, now.camera), now.frame)


def _follow(
    track: Track, visual: VisualTracker, now: BufferedFrame, expected: Box, others: Sequence[Track]
) -> None:
    assert track.identity is not None
    is_lost = not visual.holds
    found = visual.search(now, expected, widen=not (is_lost or track.covered))
    least_response = (visual.tracker.thresholds or (0, 0))[1]
    follows_on = not is_lost and found.response > least_response and found.box.iou(expected) > 0.3
    movers = [t for t in others if t.phase is not Phase.LOST and not t.chosen]
    odds, view = _judged(track, now, found, movers if is_lost else None)
    neighbours = (t.box for t in movers if t.serial in track.appearance.neighbours)
    is_lured = any(found.box.iou(box) > max(found.box.iou(expected), 0.5) for box in neighbours)
    if odds >= GOOD or not (track.covered or is_lured):
        track.clear_at = now.seconds
    elif not is_lost and now.seconds - track.clear_at < COVERED_SECONDS:
        # The match may be on the occluder, so the target keeps its last clear velocity.
        visual.result = replace(found, box=expected, state=TrackState.OCCLUDED)
        track.motion.replace([now], track.motion.now.clear)
        return
    for place in _other_places(track, now, movers) if odds < GOOD and now.is_key else ():
        other = visual.tracker.look(now.frame, place, widen=False)
        if (judged := _judged(track, now, other, movers))[0] > max(odds, 0) + GOOD:
            if other.box.iou(found.box) < 0.3:
                track.identity, is_lost, follows_on = 0.0, True, False
            visual.result, found, (odds, view) = other, other, judged
    step = min(odds + CONTINUITY * follows_on, MOST) * weight_of(now.elapsed)
    track.identity = min(max(track.identity + step, LEAST), SURE)
    visual.holds = track.identity >= REGAINED if is_lost else track.identity > 0
    if odds < 0 and found.state.update:
        visual.result = found = replace(found, state=TrackState.OCCLUDED, is_deformed=True)
    if visual.holds and is_lost:
        track.motion.replace([now], Estimate.at(found.box, FILTER_ERROR))
    elif visual.holds:
        is_clear = found.state.update and track.clear_at == now.seconds
        measured = Measurement(Detection(found.box, 0), FILTER_ERROR, Source.FILTER, 0, is_clear)
        track.motion.correct([now], measured)
        if now.is_key and follows_on and step > 0 and not track.covered:
            _remember(track, view, movers)
    elif now.seconds - track.seen_at > DRIFT_SECONDS:
        track.motion.replace([now], Estimate.at(touching(track.box, now.frame), FILTER_ERROR))


def _judged(
    track: Track, now: BufferedFrame, found: TrackerResult, movers: Sequence[Track] | None
) -> tuple[float, np.ndarray]:
    """The log-odds that the match is the target, and its view. With `movers`, it is a
    re-detection."""
    view = embed(now.frame, [found.box])[0]
    odds = float(track.appearance.log_odds(view))
    if movers is not None:
        odds -= SIZE_WEIGHT * min(abs(np.log(found.box.side / track.box.side)), 0.7)
        odds += SCENERY * all(found.box.inside(mover.box) < 0.5 for mover in movers)
    return odds if found.state.flag else min(odds, NO_MATCH), view


def _other_places(track: Track, now: BufferedFrame, movers: Sequence[Track]) -> list[Box]:
    """The mover that looks most like the target. A lost target may stand still, so the frame is
    also scanned for it."""
    odds = {t.box: float(track.appearance.log_odds(t.appearance.recent)) for t in movers}
    best = sorted((box for box in odds if odds[box] > NO_MATCH), key=odds.__getitem__)[-1:]
    return best if track.held else [*best, _swept(track.box, now)]


def _swept(box: Box, now: BufferedFrame) -> Box:
    """The box at a place that changes with time, and covers the frame evenly (Roberts, 2018)."""
    turn, (width, height) = now.seconds // 0.07, now.frame.size
    return Box.around(width * (0.7549 * turn % 1), height * (0.5698 * turn % 1), box.w, box.h)


def _remember(track: Track, view: np.ndarray, movers: Sequence[Track]) -> None:
    """Only movers that do not overlap the target are stored as negatives."""
    track.appearance.add(view)
    clear = (t for t in movers if t.phase in FOLLOWED and t.clear_at == t.detected_at)
    track.appearance.remember(
        {t.serial: t.appearance.recent for t in clear if not t.box.iou(track.box)}
    )
