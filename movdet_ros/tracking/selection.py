"""Which tracks are reported. It changes nothing in how they are followed."""

from __future__ import annotations

from collections.abc import Sequence

from movdet_ros.tracking.life_cycle import FOLLOWED
from movdet_ros.tracking.manager_settings import ManagerSettings
from movdet_ros.tracking.track import Track


def reported_tracks(
    tracks: Sequence[Track], settings: ManagerSettings, *, has_chosen: bool
) -> list[Track]:
    """Users' choices come first, then those that are reported already, then the best scores."""
    is_taken = settings.single_target and has_chosen
    wanted = [
        track
        for track in tracks
        if track.chosen
        or (not is_taken and track.visual)
        or (not is_taken and settings.start_from_detections and track.phase in FOLLOWED)
    ]
    # A lost one gives its place to a mover in view, unless it is the single target.
    yields = {t: t.phase not in FOLLOWED and not settings.single_target for t in wanted}
    wanted.sort(key=lambda t: (not t.chosen, yields[t], not t.visual, -t.last.detection.score))
    return wanted[: 1 if settings.single_target else settings.max_tracks]
