"""Compiles and loads what tracking would otherwise wait for in its first frames."""

from __future__ import annotations

from dataclasses import replace

from movdet_ros.core.boxes import Detection
from movdet_ros.motion.ego_motion import EgoMotionEstimator
from movdet_ros.motion.settings import MotionSettings
from movdet_ros.simulation.rehearsal import rehearsal
from movdet_ros.tracking.manager import TrackManager
from movdet_ros.tracking.manager_settings import ManagerSettings
from movdet_ros.tracking.spatial.beams import warm_up_beams
from movdet_ros.tracking.visual.factory import build_tracker


def warm_up_tracking(settings: ManagerSettings) -> None:
    build_tracker(settings).warm_up()
    warm_up_beams()
    ego_motion = EgoMotionEstimator(MotionSettings())
    manager = TrackManager(replace(settings, start_from_detections=False))
    for observation, box in rehearsal():
        manager.step(ego_motion.estimate(observation), [Detection(box, 1.0, velocity=(0, 0))])
