"""The correlation filters of detected tracks: they learn from detections, and hold what stops."""

from __future__ import annotations

from collections.abc import Sequence

from movdet_ros.core.boxes import Detection
from movdet_ros.networks.embedding import embed
from movdet_ros.tracking.association import INSIDE
from movdet_ros.tracking.life_cycle import FOLLOWED, Phase
from movdet_ros.tracking.measurement import FILTER_ERROR, Measurement, Source
from movdet_ros.tracking.timeline import BufferedFrame
from movdet_ros.tracking.track import Track
from movdet_ros.tracking.visual.filters.cnn_windows import compute_together
from movdet_ros.tracking.visual_tracker import VisualTracker

# Between searches: for a detected track whose filter has agreed, and for a lost one.
REFRESH_SECONDS, LOST_SECONDS = 0.5, 0.3
AGREEMENT_SECONDS = 0.2  # Sooner after its start, a filter on the background would agree too.
MOTION_GATE = 13.8  # Chi-squared with two degrees of freedom, at 99.9%.
# Log-odds, for a followed and for a lost track. A box that has slid on to the background has less.
LEAST_IDENTITY = -1.0, 1.0


def due_for_refresh(tracks: Sequence[Track], now: BufferedFrame) -> list[Track]:
    """While detections see a target, its filter looks only often enough to keep up with its
    appearance, and not all do so at once."""
    stale = {
        track: track.visual.searched_at
        for track in tracks
        if track.visual and track.phase in FOLLOWED and not track.chosen
        if now.seconds - track.visual.searched_at >= REFRESH_SECONDS * track.visual.has_agreed
        or not (track.visual.result.state.update or track.covered)
    }
    return sorted(stale, key=stale.__getitem__)[: 2 + len(tracks) // 6]


def search(tracks: Sequence[Track], now: BufferedFrame, *, refine: bool) -> None:
    """Once in a frame."""
    due = {t: t.visual for t in tracks if t.visual and t.visual.searched_at < now.seconds}
    compute_together(now.frame, [o for t, v in due.items() for o in v.tracker.orders(t.box)])
    for track, visual in due.items():
        visual.search(now, track.box, refine=refine)


def hold(tracks: Sequence[Track], now: BufferedFrame, movers: Sequence[Track]) -> None:
    """For tracks without a detection: a match near and like the target is its measurement.

    One within a detected mover's box is a part of it, or behind it, and is not held.
    """
    due: dict[Track, VisualTracker] = {}
    for track in tracks:
        visual, pause = track.visual, LOST_SECONDS * (track.phase is Phase.LOST)
        if visual and not track.chosen and visual.judged_at + pause < now.seconds:
            visual.holds, visual.judged_at = False, now.seconds
            if all(m is track or track.box.inside(m.box) < INSIDE for m in movers):
                due[track] = visual
    search(list(due), now, refine=True)
    for track, visual in due.items():
        box, least = visual.result.box, LEAST_IDENTITY[track.phase is Phase.LOST]
        visual.holds = bool(
            visual.result.state.update
            and track.motion.now.estimate.mahalanobis_squared(box, FILTER_ERROR) < MOTION_GATE
            and track.appearance.log_odds(embed(now.frame, [box])[0]) > least
        )
        if visual.holds:
            found = Measurement(Detection(box, 0), FILTER_ERROR, Source.FILTER)
            track.motion.correct([now], found._replace(is_clear=not track.covered))


def refine(track: Track, then: BufferedFrame) -> None:
    """After a detection. A filter that disagrees with a clear one learns the target afresh."""
    if visual := track.visual:
        visual.holds = False
        can_judge = track.clear_at == then.seconds <= visual.searched_at
        if can_judge and visual.agrees_with(track.box_at(visual.searched_at)):
            visual.has_agreed |= then.seconds - visual.started_at > AGREEMENT_SECONDS - 1e-3
        elif can_judge:
            visual.restart(then, track.box_at(then.seconds))
