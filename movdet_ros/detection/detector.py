"""The `default` and `accurate` presets: one network for a camera that stands, pans or travels.

It runs on key frames. Between them, each box goes on with the camera and with its own velocity.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from movdet_ros.core.analysis import Analysis, Maps
from movdet_ros.core.boxes import Detection
from movdet_ros.core.frame import Frame
from movdet_ros.core.observation import Observation
from movdet_ros.detection.base import Detector
from movdet_ros.detection.boxes_from_maps import propose
from movdet_ros.detection.maps import maps_for_people
from movdet_ros.detection.runtime_factory import load_runtime
from movdet_ros.detection.settings import DetectorSettings
from movdet_ros.detection.tones import at_tones_of
from movdet_ros.detection.view import Answer, View, fused
from movdet_ros.detection.zoom import ZoomChoice
from movdet_ros.motion.ego_motion import EgoMotion
from movdet_ros.motion.flow import warp
from movdet_ros.motion.plane import carried

# Each preset's working sizes, the finest first, and whether it also looks at the mirror images.
VIEWS = {"default": ((1.0,), False), "accurate": ((1.5, 1.0, 0.7), True)}
# The least scores of a detection, and of a candidate, which only the tracker gets.
DETECTION_SCORE, CANDIDATE_SCORE = 0.3, 0.03
# A pair has no second chance, so there the caller gets the doubtful boxes too. Where there is not
# even one of those, a mere hint counts if it has shifted by this share of the frame's side.
PAIR_SCORE, HINT_SCORE = 0.25, 0.002
HINT_SHIFT = {"default": 0.004, "accurate": 0.0012}
MASK_MEMORY = 0.35  # The share of the last mask, carried along the flow.
PAIR_SECONDS = 0.1


class MotionDetector(Detector):
    _mask: np.ndarray | None

    def __init__(self, settings: DetectorSettings) -> None:
        self._runtime = load_runtime(settings.compute, may_quantise=settings.preset == "default")
        super().__init__(settings, self._runtime.placement)
        self.reset()

    def reset(self) -> None:
        self._choice, self._zoom = ZoomChoice(), 1.0
        self._use(self._new_views())
        self._movers: list[Detection] = []
        self._maps, self._seconds = Analysis([]).maps, 0.0

    def begin(self, observation: Observation) -> Callable[[], Analysis]:
        self._follow_zoom()
        pending = [each for view in self._views for each in view.begin(observation, self.settings)]
        return lambda: self._conclude(observation, [answer() for answer in pending])

    def _conclude(self, observation: Observation, answers: list[Answer]) -> Analysis:
        motion, frame = self.ego_motion.latest, observation.frame
        self._carry(motion)
        candidates = None
        if motion.step:
            answer = self._steadied(fused(answers), motion)
            candidates = self._wanted(_movers(motion, answer, CANDIDATE_SCORE), frame, frame.size)
            self._movers = [found for found in candidates if found.score > DETECTION_SCORE]
            self._maps = self._maps_of(self._views[0], answer)
            boxes = [found.box for found in self._movers]
            elapsed = observation.seconds - motion.step.earlier.seconds
            self._choice.update(boxes, frame, self.settings.small_mover_zoom, elapsed)
        elif motion.is_key:
            self._movers, self._mask = [], None
        return Analysis(self._wanted(self._movers, frame, frame.size), self._maps, candidates)

    def _compare(self, previous: Frame, current: Frame) -> Analysis:
        views, settings = self._new_views(), replace(self.settings, key_interval=0)
        previous = at_tones_of(current, previous)
        for observation in (Observation(previous, 0), Observation(current, PAIR_SECONDS)):
            pending = [a for v in views for a in v.begin(observation, settings, trusting=True)]
        answer = fused([wait() for wait in pending])
        hints = _movers(views[0].ego_motion.latest, answer, HINT_SCORE)
        side = math.sqrt(current.width * current.height)
        least_speed = HINT_SHIFT[settings.preset] * side / PAIR_SECONDS
        found = [m for m in hints if m.score > PAIR_SCORE]
        found = found or [m for m in hints if math.hypot(*m.velocity or ()) > least_speed]
        return Analysis(self._wanted(found, current, current.size), self._maps_of(views[0], answer))

    def _new_views(self, zoom: float = 1.0) -> list[View]:
        zooms, mirrors = VIEWS[self.settings.preset]
        return [View(self._runtime, self.settings, zoom * own, mirrors) for own in zooms]

    def _use(self, views: list[View]) -> None:
        self._views, self.ego_motion = views, views[0].ego_motion
        self._mask = None

    def _follow_zoom(self) -> None:
        """The new views start from the last frame, so that no step of the camera is missed."""
        zooms = self._choice.is_zoomed and self.settings.preset == "default"
        if (zoom := self.settings.small_mover_zoom if zooms else 1.0) != self._zoom:
            last, self._zoom = self.ego_motion.latest.now.observation, zoom
            self._use(self._new_views(zoom))
            for view in self._views:
                view.begin(last, self.settings)

    def _maps_of(self, view: View, answer: Answer) -> Callable[[], Maps]:
        cues, mask = view.cues, answer.mask
        return lambda: maps_for_people(*cues, mask * self._watched(mask.shape))

    def _carry(self, motion: EgoMotion) -> None:
        elapsed, self._seconds = motion.now.seconds - self._seconds, motion.now.seconds
        self._movers = [
            d.at(carried(d.box, motion.camera).shifted(*np.multiply(d.velocity or (0, 0), elapsed)))
            for d in self._movers
        ]

    def _steadied(self, answer: Answer, motion: EgoMotion) -> Answer:
        assert motion.step
        if self._mask is not None:
            earlier = warp(self._mask, motion.step.flow.vectors, motion.now.size)
            answer = answer._replace(mask=answer.mask + MASK_MEMORY * (earlier - answer.mask))
        self._mask = answer.mask
        return answer


def _movers(motion: EgoMotion, answer: Answer, least_score: float) -> list[Detection]:
    now, step = motion.now, motion.step
    assert step
    scale = np.divide(now.observation.frame.size, now.size)
    to_velocity = -scale / (now.seconds - step.earlier.seconds)
    return [
        Detection(box.rescaled(*scale), score, velocity=tuple((flow * to_velocity).tolist()))
        for box, score, flow in propose(*answer, step.flow.vectors - step.plane_flow)
        if score > least_score
    ]
