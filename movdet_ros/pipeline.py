"""Observations in, tracks out: the detector and the track manager together, without ROS."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from movdet_ros.core.boxes import Detection, checked_objects
from movdet_ros.core.camera import Camera
from movdet_ros.core.clock import StreamClock
from movdet_ros.core.errors import InputError, SettingsError
from movdet_ros.core.frame import Frame, as_bgr
from movdet_ros.core.observation import Observation, checked_camera, checked_depth, checked_pose
from movdet_ros.core.points import Points, checked_points
from movdet_ros.core.reports import PipelineResult, TrackId
from movdet_ros.detection.factory import build_detector
from movdet_ros.detection.settings import DetectorSettings
from movdet_ros.motion.settings import MotionSettings
from movdet_ros.tracking.manager import TrackManager
from movdet_ros.tracking.manager_settings import ManagerSettings
from movdet_ros.tracking.spatial.sight_check import Answer, SightCheck
from movdet_ros.tracking.warm_up import warm_up_tracking


class Pipeline:
    def __init__(
        self,
        detector: DetectorSettings | Mapping[str, Any] | None = None,
        tracker: ManagerSettings | Mapping[str, Any] | None = None,
    ) -> None:
        """Each argument holds that node's settings, or only the changed ones by dotted name."""
        if not isinstance(detector, DetectorSettings):
            detector = DetectorSettings().changed(detector or {})
        if not isinstance(tracker, ManagerSettings):
            detector, own = _with_motion_settings(detector, tracker or {})
            tracker = ManagerSettings().changed(own)
        self.detector = build_detector(detector)
        self._manager = TrackManager(tracker, is_prompt=True)
        self._clock, self._sight = StreamClock(), SightCheck()
        self.candidates: list[Detection] | None = None  # Of the last frame, for evaluations.
        self.detector.warm_up(may_overlap=True)
        warm_up_tracking(tracker)

    def process(
        self,
        frame: np.ndarray,
        seconds: float,
        depth: np.ndarray | None = None,
        camera: Camera | np.ndarray | None = None,
        pose: np.ndarray | None = None,
        *,
        points: Points | np.ndarray | None = None,
        objects: Iterable[tuple[Iterable[float], float, str | int] | Detection] | None = None,
    ) -> PipelineResult:
        """`seconds` is the frame's time. A large jump in it, or a new size, resets the tracks.

        `depth` is float metres along the optical axis, registered to the frame; 0 and NaN are
        unknown. It needs `camera`, the frame's 3x3 intrinsic matrix. `pose` is 4x4, from the
        optical frame to a fixed world frame. `points` (N, 3) are a scanner's or a lidar's, in
        metres in the optical frame. They give the range where there is no depth.

        `objects` holds `(box, score, class_id)` for all that a class detector sees in this frame,
        moving or not. It is None if that detector did not look at the frame.
        """
        if camera is None and not (depth is None and points is None):
            raise InputError("depth and points need the camera's intrinsic matrix too")
        if not isinstance(seconds, Real) or not math.isfinite(seconds):
            raise InputError(f"the frame's time must be a number of seconds, not {seconds!r}")
        # The frame is buffered, and the caller may draw on it or reuse it.
        own = Frame(as_bgr(frame).copy())
        depth = None if depth is None else checked_depth(depth, own.size)
        camera = None if camera is None else checked_camera(camera, own.size)
        pose = None if pose is None else checked_pose(pose)
        points = None if points is None else checked_points(points)
        things = None if objects is None else checked_objects(objects)
        tick = self._clock.tick(float(seconds), own.size)
        if tick.restarted:
            self.detector.reset()
            self._manager.restart()
            self._sight = SightCheck()
        observation = Observation(own, tick.seconds, depth, camera, pose, points)
        analysis = self.detector.begin(observation, is_overlapped=self._manager.is_busy)
        motion = self.detector.ego_motion.estimate(observation)
        # On a key frame the detector's network may be running now, on another core or the GPU.
        if motion.is_key:
            self._manager.train()
        self._manager.advance(motion)
        if things is not None:
            self._manager.observe_objects(things, tick.seconds)
        found = analysis()
        self.candidates = found.candidates
        self._manager.observe(found.candidates, tick.seconds)
        answer = Answer(tick.seconds, found.candidates is not None)
        result = self._sight.judged(
            self._manager.conclude(), motion, [answer], self.detector.settings.ignored
        )
        return replace(result, detections=found.detections, make_mask=found.mask)

    def start_track(self, box: Iterable[float], id: TrackId | None = None) -> TrackId:
        """Follows a box of the last frame, whether or not it moves. Returns the track's id."""
        return self._manager.start(box, name=id)

    def select_track(self, id: TrackId) -> None:
        """Holds this track however long it stands. With `single_target`, no other is reported."""
        self._manager.select(id)

    def pick_track(self, x: float, y: float) -> TrackId:
        """Chooses the mover at this pixel of the last frame, or the thing there if none moves."""
        return self._manager.pick(x, y)

    def stop_track(self, id: TrackId) -> None:
        self._manager.stop(id)

    def reset(self) -> None:
        self.detector.reset()
        self._manager.reset()
        self._sight = SightCheck()


def _with_motion_settings(
    detector: DetectorSettings, tracker: Mapping[str, Any]
) -> tuple[DetectorSettings, dict[str, Any]]:
    """Each node measures the camera's motion, but a pipeline does so once, for both.

    Returns the detector's settings with the tracker's on that motion, and the tracker's others.
    """
    defaults = {name: value for name, _, value in MotionSettings().entries()}
    shared = {name: value for name, value in tracker.items() if name in defaults}
    merged = detector.changed(shared)
    for name in shared:
        if getattr(detector, name) not in (defaults[name], getattr(merged, name)):
            raise SettingsError(f"the detector and the tracker share {name}, but differ in it")
    return merged, {name: value for name, value in tracker.items() if name not in defaults}
