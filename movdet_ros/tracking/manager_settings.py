"""What users set on the life of tracks."""

from __future__ import annotations

from dataclasses import dataclass, replace

from movdet_ros.core.settings import setting
from movdet_ros.tracking.visual.factory import TrackerSettings
from movdet_ros.tracking.visual.filters.eco import FEWEST_CELLS


@dataclass(frozen=True)
class ManagerSettings(TrackerSettings):
    max_tracks: int = setting(50, "Most tracks at one time.", 1, 200)
    single_target: bool = setting(False, "Follow one target only; a user's box replaces it.")
    start_from_detections: bool = setting(True, "If false, only users' boxes start tracks.")
    size_from_detections: bool = setting(
        True, "Tracks that detections started skip the default filter's scale search."
    )
    detected_resolution: float = setting(
        0.8,
        "With size_from_detections, such tracks use this share of eco.cells, to save time.",
        0.5,
        1,
    )
    min_score: float = setting(0.0, "Detections below this score are ignored.", 0, 1)
    confirm_time: float = setting(
        0.075, "How long motion must persist; up to ten times that at low scores.", 0, 10, "s"
    )
    confirm_travel: float = setting(
        0.06, "How far, in its own sizes, a target must travel first; 0 admits still ones.", 0, 10
    )
    hold_time: float = setting(10.0, "How long a target that has stopped is kept.", 0, 86400, "s")
    lost_time: float = setting(2.5, "How long a hidden target is searched for.", 0, 600, "s")
    buffer_time: float = setting(1.0, "How late a detection may come and still count.", 0, 10, "s")

    def for_detected_targets(self) -> ManagerSettings:
        """The filter's settings for a track whose size the detections keep right."""
        if not self.size_from_detections:
            return self
        cells = max(round(self.detected_resolution * self.eco.cells), FEWEST_CELLS)
        # Such a filter gets fewer samples, so each counts for more.
        rate, wait = (
            min(3 * self.eco.learning_rate, 0.5),
            max(self.eco.samples_per_training // 2, 1),
        )
        eco = replace(self.eco, learning_rate=rate, samples_per_training=wait)
        # It only bridges gaps between detections, and a longer training does that no better.
        steps = (self.eco.iterations + 1) // 2
        return replace(self, eco=replace(eco, scale_gain=0, cells=cells, iterations=steps))
