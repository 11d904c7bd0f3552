"""The camera's own motion, measured once for each frame of a stream.

Each frame is compared with the last key frame: a key frame densely, for the detector, and the
others at a few points, only to follow the camera.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from movdet_ros.core.boxes import Detection
from movdet_ros.core.observation import Observation
from movdet_ros.motion.flow import (
    Flow,
    FlowEstimator,
    at_exposure_of,
    local_shifts,
    overall_shift,
)
from movdet_ros.motion.key_frames import EarlyKeys, LateKeys, Quiet, Repeats
from movdet_ros.motion.matches import Matches, best_matches
from movdet_ros.motion.plane import fit_plane, is_still, transformed
from movdet_ros.motion.rigid import Rigid, fit_rigid
from movdet_ros.motion.settings import MotionSettings
from movdet_ros.motion.sparse_flow import followed_back
from movdet_ros.motion.speckle import is_speckled
from movdet_ros.motion.warping import warp
from movdet_ros.motion.working_image import CELL, WorkingImage, grid, working_size
from movdet_ros.numerics.matrices import inverted
from movdet_ros.numerics.quantiles import median, medians

FAR = 12.0  # Working pixels. The flow's search does not recover from a guess that is further off.
JUMP = 48.0  # Working pixels. No camera changes its shift by as much from one frame to the next.
UNLIKE_LEVELS = 12
FEW_BLOCKS = 70


@dataclass(frozen=True)
class KeyStep:
    """From one key frame back to the last. Flows are per cell, in working pixels.

    `homography` and `plane_flow` are those of the dominant plane. `matches` leave out what
    rides with the camera. They and `homography` are without the lens's distortion. `rigid` needs
    depth. That `is_ranged` unless its driver has stalled, and sent the last depth again.
    """

    earlier: WorkingImage
    flow: Flow
    homography: np.ndarray
    plane_flow: np.ndarray
    matches: Matches
    rigid: Rigid | None
    is_ranged: bool


@dataclass(frozen=True)
class EgoMotion:
    """`camera` takes the frame before's pixels to this one's. It means nothing unless `valid`.

    A key frame has a `step`, unless it is the first of a stream or follows a cut. A frame that
    fits neither its past nor the camera's course `is_corrupt`, and should be passed over. One
    that shows the last picture again `is_repeat`. A key frame in which nothing has changed
    for a while `is_quiet`, and its step is the last one that was measured.
    """

    now: WorkingImage
    camera: np.ndarray = field(default_factory=lambda: np.eye(3))
    valid: bool = False
    is_key: bool = False
    is_corrupt: bool = False
    step: KeyStep | None = None
    is_repeat: bool = False
    is_quiet: bool = False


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
        self._transform, self._early, self._repeats = np.eye(4), EarlyKeys(), Repeats()
        self._step: KeyStep | None = None
        self._anchors: np.ndarray | None = None
        self._quiet, self._late = Quiet(), LateKeys()

    @property
    def latest(self) -> EgoMotion:
        assert self._last
        return self._last

    def estimate(self, observation: Observation, *, trusting: bool = False) -> EgoMotion:
        """With `trusting`, no frame is taken for corrupt or for a cut.

        Asking again for the same observation costs nothing.
        """
        if self._last is None or self._last.now.observation is not observation:
            self._last = self._estimate(observation, trusting)
        return self._last

    def note_movers(self, candidates: Iterable[Detection]) -> None:
        """Those of the last key frame. A brisk one keeps the next key frames on time."""
        self._late.note_movers(candidates, self.latest.now.observation.frame.size)

    def _estimate(self, observation: Observation, trusting: bool) -> EgoMotion:
        key, frame = self._key, observation.frame
        size, has_dots = working_size(frame, self._zoom), bool(key and key.is_speckled)
        now = WorkingImage(observation, size, has_dots)
        if key is None:
            return self._start(self._despeckled(now))
        if self._repeats.is_repeat(frame, now.seconds) and not trusting:
            return EgoMotion(now, valid=self.latest.valid, is_repeat=True)
        is_due = now.seconds - key.seconds >= self.settings.key_interval - 1e-6
        is_quiet = self._quiet.holds(observation)
        if is_due and self._quiet.is_unchanged:
            # Whatever ends the rest is new, and should be confirmed soon.
            self._late = LateKeys()
        if is_quiet and self._step and not (trusting or self._doubts):
            if not is_due:
                return EgoMotion(now, valid=True)
            self._key, step = now, replace(self._step, earlier=key)
            return EgoMotion(now, valid=True, is_key=True, step=step, is_quiet=True)
        between = None if is_due and not self._may_wait(now, key) else self._between_keys(now, key)
        return between or self._key_frame(now, key, trusting)

    def _may_wait(self, now: WorkingImage, key: WorkingImage) -> bool:
        """Whether the next frame will do as the key frame."""
        step = 2 * now.seconds - self.latest.now.seconds - key.seconds
        return not self._doubts and self._late.allows(step, self.settings.key_interval)

    def _between_keys(self, now: WorkingImage, key: WorkingImage) -> EgoMotion | None:
        """None if the frame has to be a key frame after all."""
        foreseen = self._flow_rate * np.float32(now.seconds - key.seconds)
        if self._stands:
            # Should the camera have started to move, the next key frame makes up for it.
            is_needed = self._early.is_needed(now, key, [np.zeros_like(foreseen), foreseen])
            return None if is_needed else EgoMotion(now, valid=True)
        plane = fit_plane(followed_back(now, key, self._points(key), foreseen), now.size)
        cells = grid(now.size, CELL)
        flow = foreseen if plane is None else transformed(cells, plane) - cells
        if self._early.is_needed(now, key, [flow, foreseen]) or _is_unlike(now, key, flow):
            return None
        if plane is None:
            return EgoMotion(now)
        return EgoMotion(now, self._camera(plane, now), valid=True)

    def _points(self, key: WorkingImage) -> np.ndarray:
        """The most reliable of the key frame's matches, all over the frame."""
        if self._anchors is None:
            flow = self._step.flow if self._step else local_shifts(key.detail, key.detail)
            still = flow._replace(vectors=np.zeros_like(flow.vectors))
            self._anchors = best_matches(still, self._watched(flow.trust.shape), FEW_BLOCKS).now
        return self._anchors

    def _key_frame(self, now: WorkingImage, key: WorkingImage, trusting: bool) -> EgoMotion:
        now = self._despeckled(now)
        if now.is_speckled != key.is_speckled:
            key = WorkingImage(key.observation, now.size, now.is_speckled)
        flow = self._measure(now, key)
        watched = self._watched(flow.texture.shape)
        matches = best_matches(flow, watched)
        plane = fit_plane(matches, now.size)
        homography = np.eye(3) if plane is None else plane
        is_unlike = not trusting and _is_unlike(now, key, flow.vectors)
        has_jumped = abs(self._jump(homography, now) - self._last_jump) > JUMP * self._zoom
        if (is_unlike or has_jumped) and not (trusting or self._doubts):
            self._doubts = True
            return EgoMotion(now, is_corrupt=True)
        if is_unlike:
            return self._start(now)
        camera = self._camera(homography, now)
        self._step = self._key_step(now, key, flow, matches, homography, watched)
        self._key, self._to_key, self._anchors = now, np.eye(3), None
        self._stands = plane is not None and is_still(plane)
        self._flow_rate = flow.vectors / np.float32(now.seconds - key.seconds)
        self._late.note_key(flow.vectors - self._step.plane_flow, now.seconds - key.seconds)
        self._quiet.note_key(now.observation, stands=self._stands)
        return EgoMotion(now, camera, plane is not None, is_key=True, step=self._step)

    def _jump(self, to_key: np.ndarray, now: WorkingImage) -> float:
        centre = np.array(now.size) / 2
        return float(np.hypot(*(transformed(centre, to_key) - transformed(centre, self._to_key))))

    def _camera(self, to_key: np.ndarray, now: WorkingImage) -> np.ndarray:
        """Takes this frame as the last one, and returns the step to it."""
        camera = _in_frame_pixels(inverted(to_key) @ self._to_key, now)
        self._doubts, self._to_key, self._last_jump = False, to_key, self._jump(to_key, now)
        return camera

    def _despeckled(self, now: WorkingImage) -> WorkingImage:
        frame = now.observation.frame
        has_dots = is_speckled(frame.resized(working_size(frame)), now.is_speckled)
        return (
            now
            if has_dots == now.is_speckled
            else WorkingImage(now.observation, now.size, has_dots)
        )

    def _measure(self, now: WorkingImage, key: WorkingImage) -> Flow:
        def measure() -> Flow:
            guess = self._flow_rate * np.float32(now.seconds - key.seconds)
            shift = overall_shift(now, key)
            if np.hypot(*(shift - medians(guess[::4, ::4]))) > FAR:
                guess = np.zeros_like(guess) + shift
            return self._flow.estimate(now, key, guess)

        return now.observation.frame.once((key.observation.frame.serial, now.size), measure)

    def _start(self, now: WorkingImage) -> EgoMotion:
        self.reset()
        self._repeats.is_repeat(now.observation.frame, now.seconds)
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
        cells, matches = grid(now.size, CELL), matches.undistorted(now.lens)
        if now.lens.distorts and (plane := fit_plane(matches, now.size)) is not None:
            homography = plane
        plane_flow = np.zeros_like(cells)
        if not is_still(homography):
            plane_flow = now.lens.moved(cells, homography) - cells
            # Drop matches that stand still while the camera moves: they are on the robot, or move
            # with it.
            own = np.hypot(*(matches.earlier - matches.now).T)
            world = np.hypot(*(transformed(matches.now, homography) - matches.now).T)
            matches = matches.where((own > 0.3) | (world < 1.5))
        rigid = fit_rigid(now, key, flow, watched, self._transform)
        self._transform = rigid.transform if rigid else np.eye(4)
        is_ranged = rigid is not None and not np.array_equal(now.inverse_depth, key.inverse_depth)  # type: ignore[arg-type]
        return KeyStep(key, flow, homography, plane_flow, matches, rigid, is_ranged)


def _is_unlike(now: WorkingImage, key: WorkingImage, flow: np.ndarray) -> bool:
    """Whether most of the picture differs even where the flow has put it."""
    before = at_exposure_of(now.cell_grey, warp(key.cell_grey, flow, now.size))
    difference = median(cv2.absdiff(before, now.cell_grey)[::2, ::2])
    return difference > max(UNLIKE_LEVELS, 0.4 * cv2.meanStdDev(now.cell_grey)[1].item())


def _in_frame_pixels(homography: np.ndarray, now: WorkingImage) -> np.ndarray:
    """Boxes count from the first pixel's corner."""
    if is_still(homography):
        return homography
    sx, sy = np.divide(now.size, now.observation.frame.size)
    to_working = np.array([[sx, 0, -0.5], [0, sy, -0.5], [0, 0, 1]])
    return inverted(to_working) @ homography @ to_working
