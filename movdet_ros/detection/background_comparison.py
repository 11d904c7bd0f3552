"""Compares each frame of a stream with the background model, and keeps that model up to date."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
import torch
from numba import njit

from movdet_ros.detection.camera_watch import CameraWatch
from movdet_ros.detection.difference import NEIGHBOURS, PixelChange, largest_channel
from movdet_ros.detection.feature_change import feature_change
from movdet_ros.detection.parallax import PairGeometry
from movdet_ros.detection.silhouettes import Comparison, Silhouettes, find_silhouettes
from movdet_ros.detection.view import View, shallow_features
from movdet_ros.motion.background import Background
from movdet_ros.motion.camera_motion import (
    QUICK,
    THOROUGH,
    CameraMotion,
    estimate_motion,
    is_still,
    warped,
)
from movdet_ros.networks.backbones import Backbone

READY_SECONDS, YOUNG_SECONDS = 0.12, 2.8
FEATURES_FRESH_SECONDS = 0.5
FLOOR_LEVELS, NOISE_FACTOR, FEATURE_FLOOR = 7.0, 2.4, 4.0
HALVE = np.diag([0.5, 0.5, 1])
SCENE_CHANGE = 0.6
SHADOW_SHARE, DARKEST_SHADOW = 0.6, 0.5


class KeptFeatures(NamedTuple):
    """`to_anchor` takes the map's pixels to those of the model after so many `moves`."""

    seconds: float
    moves: int
    to_anchor: np.ndarray
    features: torch.Tensor


class BackgroundComparison:
    def __init__(self, view: View, resnet: Backbone, memory: float, strictness: float) -> None:
        self.is_outdated = False
        self._model = Background(view.image, view.seconds, memory)
        self._resnet, self._strictness = resnet, strictness
        self._kept: KeptFeatures | None = None

    def compare(
        self,
        view: View,
        earlier: View,
        motion: CameraMotion,
        camera: CameraWatch,
        watched: np.ndarray,
    ) -> Silhouettes | None:
        """None when nothing changed, or the model cannot tell yet."""
        model, misfit = self._model, 0.0
        if not (is_still(motion.homography) and is_still(model.homography)):
            anchor = cv2.cvtColor(model.picture, cv2.COLOR_BGR2GRAY)
            placed = estimate_motion(
                anchor,
                view.grey,
                perspective=not camera.shakes,
                effort=THOROUGH if camera.shakes else QUICK._replace(levels=3),
                corners=motion.later,
            )
            model.homography = placed.homography
            if not is_still(placed.homography):
                misfit = float(np.median(np.linalg.norm(placed.misfit(), axis=1)))
        background, noise = model.seen_from(view.image)
        pixels = _pixel_change(view.image, background, noise, misfit, self._strictness)
        pixels.evidence[~watched] = 0
        changed, age = np.mean(pixels.evidence[::2, ::2] > 1), view.seconds - model.started
        # When the light or the view has changed as a whole, nothing that was learnt holds.
        self.is_outdated = bool(changed > SCENE_CHANGE and age > READY_SECONDS)
        if changed == 0 or age < READY_SECONDS or self.is_outdated:
            nothing = np.zeros(view.grey.shape, bool)
            model.learn(view.image, view.seconds, nothing, nothing, camera.drifts)
            return None
        before = (
            earlier.grey if is_still(motion.homography) else warped(earlier.grey, motion.homography)
        )
        seen = Comparison(
            view.grey,
            cv2.cvtColor(background, cv2.COLOR_BGR2GRAY),
            before,
            pixels,
            self._feature_evidence(view, background),
            slack=min(2 + round(10 * misfit), 8),
            young=age < YOUNG_SECONDS,
            colours=(view.image, background),
        )
        geometry = PairGeometry(motion, before, view.grey)
        found = find_silhouettes(seen, lambda *target: camera.drifts and geometry.creeps(*target))
        model.learn(view.image, view.seconds, found.movers, found.ghosts, camera.drifts)
        return found

    def _feature_evidence(self, view: View, background: np.ndarray) -> np.ndarray:
        """The CNN difference from the background, whose own features are renewed now and then."""
        model, kept = self._model, self._kept
        if (
            not kept
            or view.seconds - kept.seconds > FEATURES_FRESH_SECONDS
            or kept.moves != model.moves
        ):
            features = self._coarse_features(background)
            kept = self._kept = KeptFeatures(
                view.seconds, model.moves, np.linalg.inv(model.homography), features
            )
        change = feature_change(
            self._coarse_features(view.image),
            kept.features,
            HALVE @ model.homography @ kept.to_anchor @ np.linalg.inv(HALVE),
        )
        return change / np.float32(
            FEATURE_FLOOR * self._strictness + 2 * np.percentile(change[::2, ::2], 25)
        )

    def _coarse_features(self, image: np.ndarray) -> torch.Tensor:
        """Pixels draw the outline here and features only vouch for it, so half the size will do."""
        return shallow_features(cv2.resize(image, None, fx=0.5, fy=0.5), self._resnet)


def _pixel_change(
    image: np.ndarray, background: np.ndarray, noise: np.ndarray, misfit: float, strictness: float
) -> PixelChange:
    """Evidence is above 1 where a pixel differs by more than its noise and misalignment explain."""
    contrast = largest_channel(cv2.morphologyEx(background, cv2.MORPH_GRADIENT, NEIGHBOURS))
    misalignment = 0.2 + 0.6 * min(misfit, 1)
    limit = cv2.addWeighted(
        noise, NOISE_FACTOR, contrast, misalignment, FLOOR_LEVELS, dtype=cv2.CV_32F
    )
    change = _change_without_shadow(image.reshape(-1), background.reshape(-1)).reshape(limit.shape)
    evidence = np.minimum(cv2.divide(change, limit, scale=1 / strictness), 3)
    return PixelChange(change, cv2.GaussianBlur(evidence, (5, 5), 1))


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _change_without_shadow(image: np.ndarray, background: np.ndarray) -> np.ndarray:
    """The largest change of a channel. Mere darkening, as in a soft shadow, counts for less."""
    change = np.empty(len(image) // 3, np.float32)
    for i in range(len(change)):
        b, g, r = (
            np.float32(image[3 * i]),
            np.float32(image[3 * i + 1]),
            np.float32(image[3 * i + 2]),
        )
        b0, g0, r0 = (
            np.float32(background[3 * i]),
            np.float32(background[3 * i + 1]),
            np.float32(background[3 * i + 2]),
        )
        light = (b * b0 + g * g0 + r * r0) / (b0 * b0 + g0 * g0 + r0 * r0 + np.float32(1))
        plain = max(abs(b - b0), abs(g - g0), abs(r - r0))
        tint = max(abs(b - light * b0), abs(g - light * g0), abs(r - light * r0))
        softened = min(plain, max(tint + tint, np.float32(SHADOW_SHARE) * plain))
        change[i] = (
            softened if (light > np.float32(DARKEST_SHADOW)) & (light < np.float32(1)) else plain
        )
    return change
