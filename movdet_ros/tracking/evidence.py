"""Gathers what the life cycle needs to know of a track."""

from __future__ import annotations

from movdet_ros.core.state import TrackState
from movdet_ros.tracking.life_cycle import Evidence, Phase
from movdet_ros.tracking.manager_settings import ManagerSettings
from movdet_ros.tracking.measurement import Source
from movdet_ros.tracking.score import FLOOR, ScoreModel
from movdet_ros.tracking.timeline import BufferedFrame
from movdet_ros.tracking.track import Track

SURE_TRAVEL = 0.06  # Box sizes that a track is credited with if our detector is sure of it.
LEAST_IN_VIEW = 0.35
# The share of the score that is needed where parallax cannot pass for motion: before a standing
# camera, or for a box with depth that is above these log-odds.
STANDING_SHARE, RANGED_SHARE, RANGED_ODDS = 0.31, 0.2, 0.25
SETTLED_STEPS = 3  # Earlier, the detector has too little history to tell rain from a mover.


def evidence_of(
    track: Track,
    now: BufferedFrame,
    answered_at: float,
    settings: ManagerSettings,
    model: ScoreModel,
) -> Evidence:
    """`answered_at` is the time of the last frame that the detector measured."""
    box, visual = track.box, track.visual
    is_silent = now.seconds - answered_at > settings.buffer_time + now.elapsed
    detected = track.detected_at == answered_at and not (is_silent or track.chosen)
    is_tentative = track.phase is Phase.TENTATIVE
    confirmed = is_tentative and detected and _has_proved(track, now, settings, model)
    refuted = not track.held and (track.score <= FLOOR or is_silent or track.chosen)
    undetected = max(answered_at - track.detected_at, 0)
    if (known := track.recognition) and track.is_recognised(now.seconds):
        is_wanted = settings.report_standing and known.is_settled
        confirmed, refuted = known.moves or is_wanted, False
        detected, undetected = detected or known.is_seen, undetected * (not is_wanted)
    if detected or track.held:
        track.seen_at = now.seconds
    least_in_view = 0 if detected or (track.chosen and track.held) else LEAST_IN_VIEW
    return Evidence(
        confirmed=confirmed,
        refuted=refuted,
        in_view=box.clipped(*now.frame.size).area > least_in_view * box.area,
        chosen=track.chosen,
        detected=detected,
        held=track.held,
        covered=track.covered,
        deformed=bool(visual and visual.result.is_deformed),
        response=visual.result.state if visual else TrackState.TRACKING,
        seconds_undetected=undetected,
        seconds_unseen=now.seconds - track.seen_at,
    )


def _has_proved(
    track: Track, now: BufferedFrame, settings: ManagerSettings, model: ScoreModel
) -> bool:
    threshold, is_own = (
        model.threshold(settings.confirm_time),
        track.last.source is Source.CANDIDATE,
    )
    # Without depth one box makes no track, unless the user asks for no wait at all.
    is_ranged = is_own and track.last.log_odds > RANGED_ODDS and now.has_depth_in(track.box)
    has_persisted = track.detected_at > track.born_at or is_ranged or not threshold
    # Before sky or water the camera's fit may lock on to the mover, and hide its travel.
    is_sure = is_own and now.camera_moves and model.is_proven(track.score)
    travel = track.travel + SURE_TRAVEL * (is_ranged or is_sure)
    is_standing = is_own and not now.camera_moves and now.key_steps >= SETTLED_STEPS
    threshold *= RANGED_SHARE if is_ranged else STANDING_SHARE if is_standing else 1
    return has_persisted and track.score >= threshold and travel >= settings.confirm_travel
