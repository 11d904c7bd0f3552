"""A class detector's boxes. They say where things are and what; our candidates say which move."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from movdet_ros.core.boxes import overlaps, shares_inside
from movdet_ros.networks.embedding import embed
from movdet_ros.tracking import holding
from movdet_ros.tracking.association import INSIDE, associate
from movdet_ros.tracking.kalman import Estimate
from movdet_ros.tracking.life_cycle import FOLLOWED
from movdet_ros.tracking.measurement import Measurement
from movdet_ros.tracking.recognition import Recognition
from movdet_ros.tracking.score import ScoreModel
from movdet_ros.tracking.timeline import BufferedFrame
from movdet_ros.tracking.track import Track

# The IoU of an object with a box of ours that holds it among others, that shows it, and that
# shows nothing else.
SHARED, SAME, ALONE = 0.2, 0.4, 0.55
# A box leads its track for this many seconds, or intervals of a slow detector.
LEAD_SECONDS, LEAD_INTERVALS, LONGEST_LEAD = 0.3, 2.2, 2.5
# The object is known to be real, so even a weak candidate on it is evidence of motion.
NEUTRAL_SHARE = 0.45
# Box sizes a second, and a share of the candidate's speed, by which the two may differ.
SPEED_SLACK, RELATIVE_SLACK = 0.8, 0.6


def recognise(
    tracks: Sequence[Track],
    found: Sequence[Measurement],
    frames: Sequence[BufferedFrame],
    interval: float,
) -> list[Track]:
    """Gives the tracks their objects. Returns a new track for each other object."""
    then = frames[0]
    tracks = [track for track in tracks if then.seconds in track.motion.steps]
    views = embed(then.frame, [each.box for each in found])
    pairs: dict[Track, int] = {}
    # Known objects choose first, or a mover of no class would take the box of one that it passes.
    for group in ([t for t in tracks if t.recognition], [t for t in tracks if not t.recognition]):
        free = sorted(set(range(len(found))) - set(pairs.values()))
        own = associate(group, [found[col] for col in free], views[free], then)
        pairs |= {t: free[n] for t, n in own.items() if _may_be(t, found[free[n]], then)}
    for track in tracks:
        if track.recognition:
            track.recognition.is_seen = False
        if (col := pairs.get(track)) is not None and not track.chosen:
            if not track.is_recognised(then.seconds):
                # Our own box may have held a neighbour too.
                velocity = track.motion.steps[then.seconds].estimate.velocity
                start = Estimate.at(found[col].box, found[col].error, velocity)
                track.motion.replace(frames, start)
            track.observe(frames, found[col], views[col], is_shared=False)
    unpaired = sorted(set(range(len(found))) - set(pairs.values()))
    new = {Track(frames, found[col], views[col]): col for col in unpaired}
    lead = min(max(LEAD_SECONDS, LEAD_INTERVALS * interval), LONGEST_LEAD)
    for track, col in (pairs | new).items():
        was_moving = track.phase in FOLLOWED and then.seconds - track.detected_at < LEAD_SECONDS
        known = track.recognition = track.recognition or Recognition(moves=was_moving)
        known.valid_until, known.is_seen = frames[-1].seconds + lead, True
        known.votes[found[col].detection.class_id] += 1
    return list(new)


def _may_be(track: Track, found: Measurement, then: BufferedFrame) -> bool:
    overlap = track.box_at(then.seconds).iou(found.box)
    if not track.recognition:
        return overlap > SHARED
    return overlap > SAME or found.detection.class_id in track.recognition.votes


def weigh_motion(
    tracks: Sequence[Track],
    found: Sequence[Measurement],
    frames: Sequence[BufferedFrame],
    weight: float,
    model: ScoreModel,
    confirm_time: float,
) -> list[Measurement]:
    """Adds the candidates to the scores of recognised tracks. Returns those that show none."""
    if not tracks:
        return list(found)
    then, lenient = frames[0], replace(model, neutral=NEUTRAL_SHARE * model.neutral)
    is_shown = _shown(tracks, found, then)
    for row, col in np.argwhere(is_shown):
        is_shown[row, col] = _goes_along(tracks[row], found[col], then)
    for track, own in zip(tracks, is_shown, strict=True):
        assert track.recognition
        col = next(iter(np.flatnonzero(own)), None)
        odds = model.miss if col is None else lenient.log_odds(found[col].detection.score)
        if col is not None and odds > 0:
            track.last, track.detected_at = found[col], then.seconds
            # Our box bridges a slow detector's gaps, and holds what the mover rides or carries.
            if is_shown[:, col].sum() == 1 and found[col].log_odds > 0:
                track.motion.correct(frames, found[col])
        track.score = model.added(track.score, odds * weight, confirm_time)
        track.is_proven |= model.is_proven(track.score)
        least = 0 if track.recognition.moves else model.threshold(confirm_time)
        track.recognition.moves = track.score > least
        holding.refine(track, then)
    return [each for each, is_used in zip(found, is_shown.any(axis=0), strict=True) if not is_used]


def _shown(
    tracks: Sequence[Track], found: Sequence[Measurement], then: BufferedFrame
) -> np.ndarray:
    """Which candidates show each track. Only neighbours of one class share one, so a rider's
    bicycle is no mover of its own."""
    places, boxes = [t.box_at(then.seconds) for t in tracks], [each.box for each in found]
    overlap, classes = overlaps(places, boxes), np.array([t.class_id for t in tracks])
    best, is_alike = overlap.max(axis=0), classes[:, None] == classes[overlap.argmax(axis=0)]
    is_within = (overlap > SHARED) & (shares_inside(places, boxes) > INSIDE)
    return np.asarray((overlap == best) & (best > SAME) | is_within & is_alike & (best < ALONE))


def _goes_along(track: Track, candidate: Measurement, then: BufferedFrame) -> bool:
    """Whether their velocities agree, so that a passer-by does not make a still object `moving`."""
    velocity, own = candidate.detection.velocity, track.motion.steps[then.seconds].estimate
    if velocity is None or not (track.recognition and track.recognition.is_settled):
        return True
    slack = SPEED_SLACK * own.box.side + RELATIVE_SLACK * math.hypot(*velocity)
    return math.dist(velocity, own.velocity) < slack
