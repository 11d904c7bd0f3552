"""The camera's own motion, measured once for each frame of a stream.

About ten frames a second are key frames, chosen by their times. Each frame is compared with the
last key frame: a key frame finely, for the detector, and the others only to follow the camera.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import cv2
import numpy as np

from movdet_ros.core.observation import Observation
from movdet_ros.motion.flow import Flow, FlowEstimator, at_exposure_of, overall_shift, warp
from movdet_ros.motion.matches import Matches, best_matches
from movdet_ros.motion.plane import fit_plane, is_still, transformed
from movdet_ros.motion.rigid import Rigid, fit_rigid
from movdet_ros.motion.settings import MotionSettings
from movdet_ros.motion.working_image import CELL, WorkingImage, grid, working_size
from movdet_ros.numerics.matrices import inverted
from movdet_ros.numerics.quantiles import median, medians

FAR = 12.0  # Working pixels. The flow's search does not recover from a guess that is further off.
JUMP = 48.0  # Working pixels. No camera changes its shift by as much from one frame to the next.
UNLIKE_LEVELS = 12


@dataclass(frozen=True)
class KeyStep:
    """From one key frame back to the last. Flows are per cell, in working pixels.

    `homography` and `plane_flow` are those of the dominant plane. `matches` leave out what
    rides with the camera. `rigid` needs depth.
    """

    earlier: WorkingImage
    flow: Flow
    homography: np.ndarray
    plane_flow: np.ndarray
    matches: Matches
    rigid: Rigid | None


@dataclass(frozen=True)
class EgoMotion:
    """`camera` takes the frame before's pixels to this one's. It means nothing unless `valid`.

    A key frame has a `step`, unless it is the first of a stream or follows a cut. A frame that
    fits neither its past nor the camera's course `is_corrupt`, and should be passed over.
    """

    now: WorkingImage
    camera: np.ndarray = field(default_factory=lambda: np.eye(3))
    valid: bool = False
    is_key: bool = False
    is_corrupt: bool = False
    step: KeyStep | None = None


class EgoMotionEstimator:
    """For one stream. `zoom` enlarges the working size."""

    def __init__(self, settings: MotionSettings, zoom: float = 1.0) -> None:
        self.settings, self._zoom = settings, zoom
        self._flow = FlowEstimator()
        self.reset()

    def reset(self) -> None:
        self._key: WorkingImage | None = None
        self._last: EgoMotion | None = None
        # The last frame's homography to the key frame, and how far it moved the frame's centre.
        self._to_key, self._last_jump, self._doubts = np.eye(3), 0.0, False
        self._flow_rate, self._stands = np.zeros(0, np.float32), False
        self._transform = np.eye(4)

    @property
    def latest(self) -> EgoMotion:
        assert self._last
        return self._last

    def _is_due(self, seconds: float) -> bool:
        """Whether a frame of this time would be compared finely."""
        return (
            self._key is not None
            and seconds - self._key.seconds >= self.settings.key_interval - 1e-6
        )

    def estimate(self, observation: Observation, *, trusting: bool = False) -> EgoMotion:
        """With `trusting`, no frame is taken for corrupt or for a cut.

        Asking again for the same observation costs nothing.
        """
        if self._last is None or self._last.now.observation is not observation:
            self._last = self._estimate(observation, trusting)
        return self._last

    def _estimate(self, observation: Observation, trusting: bool) -> EgoMotion:
        now = WorkingImage(observation, working_size(observation.frame, self._zoom))
        if (key := self._key) is None:
            return self._start(now)
        elapsed = now.seconds - key.seconds
        is_key = self._is_due(now.seconds)
        if self._stands and not is_key:
            # Should the camera have started to move, the next key frame makes up for it.
            return EgoMotion(now, valid=True)
        flow = observation.frame.once(
            (key.observation.frame.serial, now.size, is_key), lambda: self._measure(now, key)
        )
        watched = self._watched(flow.texture.shape)
        matches = best_matches(flow, watched)
        plane = fit_plane(matches, now.size)
        homography = np.eye(3) if plane is None else plane
        is_unlike = not trusting and _is_unlike(now, key, flow)
        centre = np.array(now.size) / 2
        jump = np.hypot(*(transformed(centre, homography) - transformed(centre, self._to_key)))
        has_jumped = abs(jump - self._last_jump) > JUMP * self._zoom
        if (is_unlike or has_jumped) and not (trusting or self._doubts):
            self._doubts = True
            return EgoMotion(now, is_corrupt=True)
        if is_unlike:
            return self._start(now)
        camera = _in_frame_pixels(inverted(homography) @ self._to_key, now)
        self._doubts, self._to_key, self._last_jump = False, homography, jump
        if not is_key:
            return EgoMotion(now, camera, plane is not None)
        step = self._key_step(now, key, flow, matches, homography, watched)
        self._key, self._to_key = now, np.eye(3)
        self._stands = plane is not None and is_still(plane)
        self._flow_rate = flow.vectors / np.float32(elapsed)
        return EgoMotion(now, camera, plane is not None, is_key=True, step=step)

    def _measure(self, now: WorkingImage, key: WorkingImage) -> Flow:
        guess = self._flow_rate * np.float32(now.seconds - key.seconds)
        shift = overall_shift(now, key)
        if np.hypot(*(shift - medians(guess[::4, ::4]))) > FAR:
            guess = np.zeros_like(guess) + shift
        return self._flow.estimate(now, key, guess, fine=self._is_due(now.seconds))

    def _start(self, now: WorkingImage) -> EgoMotion:
        self.reset()
        self._key, self._flow_rate = now, np.zeros_like(grid(now.size, CELL))
        return EgoMotion(now, is_key=True)

    def _watched(self, shape: tuple[int, ...]) -> np.ndarray:
        watched = np.ones(shape, bool)
        for region in self.settings.ignored():
            watched[region.rescaled(shape[1], shape[0]).inset(-1).pixels()] = False
        return watched

    def _key_step(
        self,
        now: WorkingImage,
        key: WorkingImage,
        flow: Flow,
        matches: Matches,
        homography: np.ndarray,
        watched: np.ndarray,
    ) -> KeyStep:
        cells = grid(now.size, CELL)
        plane_flow = transformed(cells, homography) - cells
        if not is_still(homography):
            # What keeps its pixels while the world goes by is the robot's own body, or goes along.
            own = np.hypot(*(matches.earlier - matches.now).T)
            world = np.hypot(*(transformed(matches.now, homography) - matches.now).T)
            matches = matches.where((own > 0.3) | (world < 1.5))
        rigid = fit_rigid(now, key, flow, watched, self._transform)
        self._transform = rigid.transform if rigid else np.eye(4)
        return KeyStep(key, flow, homography, plane_flow, matches, rigid)


def _is_unlike(now: WorkingImage, key: WorkingImage, flow: Flow) -> bool:
    """Whether most of the picture differs even where the flow has put it."""
    before = at_exposure_of(now.cell_grey, warp(key.cell_grey, flow.vectors, now.size))
    difference = median(cv2.absdiff(before, now.cell_grey)[::2, ::2])
    return difference > max(UNLIKE_LEVELS, 0.4 * cv2.meanStdDev(now.cell_grey)[1].item())


def _in_frame_pixels(homography: np.ndarray, now: WorkingImage) -> np.ndarray:
    """Boxes count from the first pixel's corner."""
    if is_still(homography):
        return homography
    sx, sy = np.divide(now.size, now.observation.frame.size)
    to_working = np.array([[sx, 0, -0.5], [0, sy, -0.5], [0, 0, 1]])
    return inverted(to_working) @ homography @ to_working
