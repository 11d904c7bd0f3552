"""How well a target that the user has boxed is held among the others."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np

from movdet_ros.core.boxes import Detection
from movdet_ros.core.reports import TrackId
from movdet_ros.evaluation.metrics import state_scores
from movdet_ros.evaluation.mot_sequences import Labelled
from movdet_ros.motion.ego_motion import EgoMotion
from movdet_ros.tracking.manager import TrackManager
from movdet_ros.tracking.manager_settings import ManagerSettings

FIRST_FRAME, FRAMES, ON_IT = 8, 80, 0.3


class ChosenTargets:
    """Each annotated target gets a manager of its own, and its box in its eighth frame."""

    def __init__(self, settings: ManagerSettings) -> None:
        self._settings = settings.changed({"single_target": True, "start_from_detections": False})
        self._managers: dict[TrackId, TrackManager] = {}
        self._ages: Counter[TrackId] = Counter()
        self._frames: list[tuple[float, str]] = []

    def step(
        self, motion: EgoMotion, detections: Sequence[Detection] | None, truth: Labelled
    ) -> None:
        before, self._managers = self._managers, {}
        for name, box in truth:
            self._ages[name] += 1
            age = self._ages[name]
            if age > FIRST_FRAME + FRAMES or (age > 1 and name not in before):
                continue
            manager = self._managers[name] = before.get(name) or TrackManager(self._settings)
            tracks = manager.step(motion, detections).tracks
            if age == FIRST_FRAME and box.clipped(*motion.now.observation.frame.size).area:
                manager.start(box)
            elif age > FIRST_FRAME:
                self._frames.append(
                    (tracks[0].box.iou(box), tracks[0].state) if tracks else (0, "")
                )

    def scores(self) -> dict[str, float | None]:
        on_it = [overlap >= ON_IT for overlap, _ in self._frames]
        return {"chosen_held": float(np.mean(on_it)) if on_it else None} | state_scores(
            self._frames
        )
