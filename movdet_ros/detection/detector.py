"""The `default` and `accurate` presets.

A frame is compared with a background model while the camera's motion allows one, and with an
older frame otherwise: for a single pair, and under parallax.
"""

from __future__ import annotations

from collections import deque
from functools import partial

import cv2
import numpy as np

from movdet_ros.core.analysis import Analysis
from movdet_ros.core.boxes import Detection
from movdet_ros.core.frame import Frame
from movdet_ros.detection import motion_map
from movdet_ros.detection.background_comparison import BackgroundComparison
from movdet_ros.detection.base import Detector
from movdet_ros.detection.box_fitting import fit_blobs
from movdet_ros.detection.camera_watch import CameraWatch
from movdet_ros.detection.difference import aligned, pixel_change
from movdet_ros.detection.feature_change import feature_change
from movdet_ros.detection.maps import maps_of_blobs, maps_of_silhouettes
from movdet_ros.detection.parallax import PairGeometry
from movdet_ros.detection.settings import DetectorSettings
from movdet_ros.detection.view import View
from movdet_ros.motion.camera_motion import CameraMotion, estimate_large_motion, estimate_motion
from movdet_ros.networks.backbones import load_backbone, load_quick_resnet

# The least change in grey levels. A stream can wait for clearer evidence than one pair can.
PAIR_FLOOR, STREAM_FLOOR = 2.0, 5.0
NEAR_CHANGE = np.ones((7, 7), np.uint8)
FAINT_EVIDENCE = 0.4
WEAKEST_IN_PARALLAX = 0.7
MOST_VIEWS = 8


class MotionDetector(Detector):
    def __init__(self, settings: DetectorSettings) -> None:
        accurate, compute = settings.preset == "accurate", settings.compute
        self._resnet = (
            load_backbone("resnet18", compute) if accurate else load_quick_resnet(compute)
        )
        self._dino = load_backbone("dinov2", compute) if accurate else None
        self._strictness = 3 ** (1 - 2 * settings.sensitivity)
        super().__init__(settings, str(self._resnet.placement))
        self.reset()

    def reset(self) -> None:
        self._views: deque[View] = deque()
        self._camera = CameraWatch()
        self._background: BackgroundComparison | None = None

    def analyse(self, frame: Frame, seconds: float) -> Analysis:
        view, memory = View(frame, seconds, self._resnet), self.settings.background_memory
        if earlier := self._older_view(view):
            motion = estimate_motion(earlier.grey, view.grey)
            self._camera.update(motion, seconds, seconds - earlier.seconds, view.grey.shape)
            if self._camera.has_parallax or not memory:
                self._background = None
                return self._against_view(
                    frame, view, earlier, motion, STREAM_FLOOR, self._camera.has_parallax
                )
            if self._background and not self._background.is_outdated:
                return self._against_background(frame, view, earlier, motion, self._background)
        self._background = BackgroundComparison(view, self._resnet, memory, self._strictness)
        return Analysis([])

    def _compare(self, previous: Frame, current: Frame) -> Analysis:
        earlier, view = View(previous, 0, self._resnet), View(current, 0, self._resnet)
        motion = estimate_large_motion(earlier.grey, view.grey)
        return self._against_view(current, view, earlier, motion, PAIR_FLOOR, parallax=False)

    def _older_view(self, view: View) -> View | None:
        """A view about `frame_gap` old, or a newer one if the camera is fast. Keeps this one."""
        views, gap = self._views, self.settings.frame_gap
        while len(views) > 1 and view.seconds - views[1].seconds >= gap - 1e-4:
            views.popleft()
        near = (v for v in views if view.seconds - v.seconds <= self._camera.longest_gap)
        older = next(near, views[-1] if views else None)
        if not views or view.seconds - views[-1].seconds >= gap / MOST_VIEWS - 1e-4:
            views.append(view)
        return older

    def _against_view(
        self,
        frame: Frame,
        view: View,
        earlier: View,
        motion: CameraMotion,
        floor: float,
        parallax: bool,
    ) -> Analysis:
        reference, relit = aligned(earlier.image, motion.homography, view.image)
        change = pixel_change(reference, view.image, floor * self._strictness, relit)
        watched = self._watched(change.evidence.shape)
        changed = (change.evidence > 1) & watched
        if not changed.any():
            return Analysis([])
        features = feature_change(view.layers["layer1"], earlier.shallow, motion.homography)
        cues = motion_map.resnet_cues(view, change.raw, features)
        if self._dino:
            cues |= motion_map.dino_cues(frame, self._dino, cues)
        moving = motion_map.combined(cues, motion_map.EXPONENTS[self.settings.preset]) * watched
        # Distinct looks alone make no target: a peak must lie near a real change.
        stirred = (change.evidence > FAINT_EVIDENCE).view(np.uint8)
        blobs = fit_blobs(view.image, moving, cv2.dilate(stirred, NEAR_CHANGE).view(bool))
        certainty = _score(float(change.evidence[changed].max()))
        if parallax:
            geometry = PairGeometry(motion, cv2.cvtColor(reference, cv2.COLOR_BGR2GRAY), view.grey)
            parts = [
                part
                for blob in blobs
                if blob.strength > WEAKEST_IN_PARALLAX
                for part in blob.parts()
            ]
            blobs = [
                part for part in parts if geometry.is_independent(part.box, part.window, part.mask)
            ]
            certainty /= 2
        found = [Detection(blob.box, blob.strength * certainty) for blob in blobs]
        return Analysis(self._wanted(found, frame, view.size), partial(maps_of_blobs, view, blobs))

    def _against_background(
        self,
        frame: Frame,
        view: View,
        earlier: View,
        motion: CameraMotion,
        background: BackgroundComparison,
    ) -> Analysis:
        silhouettes = background.compare(
            view, earlier, motion, self._camera, self._watched(view.grey.shape)
        )
        if silhouettes is None:
            return Analysis([])
        found = [Detection(piece.box, _score(piece.evidence)) for piece in silhouettes.found]
        return Analysis(
            self._wanted(found, frame, view.size), partial(maps_of_silhouettes, view, silhouettes)
        )


def _score(evidence: float) -> float:
    """From evidence, which is 1 at the threshold, to [0.5, 1)."""
    return evidence / (1 + evidence)
