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
    wanted.sort(key=lambda track: (not track.chosen, not track.visual, -track.last.detection.score))
    return wanted[: 1 if settings.single_target else settings.max_tracks]
