"""What users set on the life of tracks."""

from __future__ import annotations

from dataclasses import dataclass, replace

from movdet_ros.core.settings import setting
from movdet_ros.core.zones import ZoneSettings
from movdet_ros.tracking.score import CONFIRM_TIME
from movdet_ros.tracking.visual.factory import TrackerSettings


@dataclass(frozen=True)
class ManagerSettings(ZoneSettings, TrackerSettings):
    max_tracks: int = setting(50, "Most tracks at one time.", 1, 200)
    single_target: bool = setting(False, "Follow one target only; a user's box replaces it.")
    start_from_detections: bool = setting(True, "If false, only users' boxes start tracks.")
    size_from_detections: bool = setting(
        True, "While detections size a track's box, the box head is skipped."
    )
    detected_resolution: float = setting(
        0.8,
        "With size_from_detections, such tracks use this share of eco.cells, to save time.",
        0.5,
        1,
    )
    min_score: float = setting(0.0, "Detections below this score are ignored.", 0, 1)
    confirm_time: float = setting(
        CONFIRM_TIME, "How long clear motion must persist; faint motion needs longer.", 0, 10, "s"
    )
    confirm_travel: float = setting(
        0.06, "How far, in its own sizes, a target must travel first; 0 admits still ones.", 0, 10
    )
    report_standing: bool = setting(False, "Also report the `objects` that have never moved.")
    hold_time: float = setting(10.0, "How long a target that has stopped is kept.", 0, 86400, "s")
    lost_time: float = setting(2.5, "How long a hidden target is searched for.", 0, 600, "s")
    chosen_lost_time: float = setting(
        300.0, "The same for a target that you started or selected.", 0, 86400, "s"
    )
    buffer_time: float = setting(1.0, "How late a detection may come and still count.", 0, 10, "s")

    def for_detected_targets(self) -> ManagerSettings:
        """The filter's settings for a track whose size the detections keep right."""
        if not self.size_from_detections:
            return self
        # Such a filter gets fewer samples, so each counts for more.
        eco = replace(
            self.eco.coarser(self.detected_resolution),
            learning_rate=min(3 * self.eco.learning_rate, 0.5),
            samples_per_training=max(self.eco.samples_per_training // 2, 1),
        )
        return replace(self, eco=eco)
