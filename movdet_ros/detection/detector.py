"""The `default` and `accurate` presets: one network for a camera that stands, pans or travels.

It runs on key frames. Between them, each box goes on with the camera and with its own velocity.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from movdet_ros.core.analysis import Analysis, Maps
from movdet_ros.core.boxes import Detection
from movdet_ros.core.frame import Frame
from movdet_ros.core.observation import Observation
from movdet_ros.detection.base import Detector
from movdet_ros.detection.boxes_from_maps import propose
from movdet_ros.detection.maps import maps_for_people
from movdet_ros.detection.masks import Mask, Silhouettes
from movdet_ros.detection.runtime_factory import load_runtime
from movdet_ros.detection.settings import DetectorSettings
from movdet_ros.detection.tones import at_tones_of
from movdet_ros.detection.velocity import ShiftMeter
from movdet_ros.detection.view import Answer, View
from movdet_ros.detection.zoom import ZoomChoice
from movdet_ros.motion.ego_motion import EgoMotion
from movdet_ros.motion.plane import carried
from movdet_ros.motion.warping import warp

# The least scores of a detection, and of a candidate, which only the tracker gets.
DETECTION_SCORE, CANDIDATE_SCORE = 0.3, 0.03
PAIR_SCORE = 0.25  # A pair has no later frames, so weaker boxes are returned too.
MOST_CANDIDATES = 200  # More than `max_detections`, or a crowd's boxes would flicker.
MASK_SCORE = 0.1
VELOCITY_SCORE = 0.1  # Fainter boxes are many, and not worth the search.
# The share of the last mask that is carried along the flow, and the flow's error that halves it.
# A mover that has outrun the flow would otherwise be blended with the ground that it now covers.
MASK_MEMORY, LOST_BY_FLOW = 0.7, 8.0
PAIR_SECONDS = 0.1


class MotionDetector(Detector):
    _last_cells: np.ndarray | None

    def __init__(self, settings: DetectorSettings) -> None:
        self._runtime = load_runtime(settings)
        super().__init__(settings, self._runtime.placement)
        self.reset()

    def reset(self) -> None:
        self._choice = ZoomChoice()
        self._use_zoom(1.0)
        self._movers: list[Detection] = []
        self._silhouettes: Silhouettes | None = None
        self._maps, self._seconds = Analysis([]).maps, 0.0

    def begin(
        self, observation: Observation, *, is_overlapped: bool = False
    ) -> Callable[[], Analysis]:
        self._follow_zoom()
        pending = self._view.begin(observation, self.settings, is_overlapped=is_overlapped)
        return lambda: self._conclude(pending() if pending else None)

    def _conclude(self, answer: Answer | None) -> Analysis:
        motion = self.ego_motion.latest
        frame, candidates = motion.now.observation.frame, None
        if not motion.is_repeat:
            self._carry(motion)
        if answer and motion.step:
            answer = self._steadied(answer, motion)
            candidates = self._wanted(
                _movers(motion, answer, CANDIDATE_SCORE), frame, frame.size, MOST_CANDIDATES
            )
            self.ego_motion.note_movers(candidates)
            self._movers = [found for found in candidates if found.score > DETECTION_SCORE]
            self._silhouettes = _silhouettes(motion, answer, candidates)
            self._maps = self._maps_of(self._view, answer)
            boxes = [found.box for found in self._movers]
            elapsed = motion.now.seconds - motion.step.earlier.seconds
            self._choice.update(boxes, frame, self.settings.small_mover_zoom, elapsed)
        elif motion.is_key:
            self._movers, self._last_cells, self._silhouettes = [], None, None
            candidates = [] if motion.is_quiet else None
        mask = self._mask_of(self._silhouettes, frame, self._seconds)
        return Analysis(self._wanted(self._movers, frame, frame.size), self._maps, candidates, mask)

    def _compare(self, previous: Frame, current: Frame) -> Analysis:
        settings = replace(self.settings, key_interval=0)
        view = View(self._runtime, settings)
        view.begin(Observation(at_tones_of(current, previous), 0), settings)
        pending = view.begin(Observation(current, PAIR_SECONDS), settings, trusting=True)
        assert pending
        answer, motion = pending(), view.ego_motion.latest
        found = self._wanted(_movers(motion, answer, PAIR_SCORE), current, current.size)
        mask = self._mask_of(_silhouettes(motion, answer, found), current, PAIR_SECONDS)
        return Analysis(found, self._maps_of(view, answer), mask=mask)

    def _use_zoom(self, zoom: float) -> None:
        self._view = View(self._runtime, self.settings, zoom)
        self.ego_motion, self._last_cells = self._view.ego_motion, None

    def _follow_zoom(self) -> None:
        """The new view starts from the last frame, so that no step of the camera is missed."""
        zoom = self.settings.small_mover_zoom if self._choice.is_zoomed else 1.0
        if zoom != self._view.zoom:
            last = self.ego_motion.latest.now.observation
            self._use_zoom(zoom)
            self._view.begin(last, self.settings)

    def _maps_of(self, view: View, answer: Answer) -> Callable[[], Maps]:
        cues, mask = view.cues, answer.mask
        return lambda: maps_for_people(*cues, mask * self._watched(mask.shape))

    def _mask_of(self, movers: Silhouettes | None, frame: Frame, seconds: float) -> Mask:
        if movers is None:
            return self._mask(frame)
        image = frame.resized((movers.image.shape[1], movers.image.shape[0]))
        return self._mask(frame, partial(movers.probability, image, seconds))

    def _carry(self, motion: EgoMotion) -> None:
        elapsed, self._seconds = motion.now.seconds - self._seconds, motion.now.seconds
        for index, mover in enumerate(self._movers):
            vx, vy = mover.velocity or (0, 0)
            box = carried(mover.box, motion.camera).shifted(vx * elapsed, vy * elapsed)
            self._movers[index] = mover.at(box)

    def _steadied(self, answer: Answer, motion: EgoMotion) -> Answer:
        assert motion.step
        if self._last_cells is not None:
            earlier = warp(self._last_cells, motion.step.flow.vectors, motion.now.size)
            error = cv2.blur(self._view.cues[1]["flow_difference"], (3, 3))
            memory = MASK_MEMORY / (1 + (error / LOST_BY_FLOW) ** 2)
            answer = answer._replace(mask=answer.mask + memory * (earlier - answer.mask))
        self._last_cells = answer.mask
        return answer


def _movers(motion: EgoMotion, answer: Answer, least_score: float) -> list[Detection]:
    now, step = motion.now, motion.step
    assert step
    scale = np.divide(now.observation.frame.size, now.size)
    to_velocity = -scale / (now.seconds - step.earlier.seconds)
    meter, found = ShiftMeter(now, step, answer.mask), []
    own_flow = step.flow.vectors - step.plane_flow
    for box, score, flow in propose(
        answer.mask, answer.reach, answer.quality, own_flow, least_score
    ):
        shift = meter.shift(box, flow) if score > VELOCITY_SCORE else None
        velocity = None if shift is None else tuple((shift * to_velocity).tolist())
        found.append(Detection(box.rescaled(*scale.tolist()), score, velocity=velocity))
    return found


def _silhouettes(motion: EgoMotion, answer: Answer, found: list[Detection]) -> Silhouettes | None:
    now, step, frame = motion.now, motion.step, motion.now.observation.frame
    assert step
    boxes = [
        d.box.rescaled(1 / frame.width, 1 / frame.height) for d in found if d.score > MASK_SCORE
    ]
    if not boxes:
        return None
    rate = step.flow.vectors / np.float32(now.seconds - step.earlier.seconds)
    return Silhouettes(
        frame.resized(now.size), now.seconds, boxes, answer.mask, answer.quarters, rate
    )
