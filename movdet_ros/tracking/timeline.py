"""The last frames, and the camera's motion between them, for detections that arrive late."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from movdet_ros.core.boxes import Box
from movdet_ros.core.frame import Frame
from movdet_ros.motion.ego_motion import EgoMotion
from movdet_ros.motion.plane import is_still

MOST_FRAMES = 120
MOST_BYTES = 256 << 20
DEPTH_SHARE = 0.5
# Metres a second. Faster, a small error in the depth or in its time passes for motion.
FASTEST_CAMERA = 3.0


@dataclass(frozen=True, eq=False)
class BufferedFrame:
    """`camera` takes pixels of the frame before to this one, and is None if that is unknown."""

    frame: Frame
    seconds: float
    elapsed: float
    camera: np.ndarray | None
    is_key: bool
    is_corrupt: bool
    inverse_depth: np.ndarray | None = None  # If it rules parallax out.
    key_steps: int = 0  # Those since the stream began, or was cut.

    def has_depth_in(self, box: Box) -> bool:
        """Stereo has none at one side of the view, and no camera has any on what is far."""
        if (known := self.inverse_depth) is None:
            return False
        own = known[box.rescaled(*np.divide(known.shape[::-1], self.frame.size)).pixels()]
        return np.count_nonzero(own) > DEPTH_SHARE * own.size

    @property
    def camera_moves(self) -> bool:
        return self.camera is None or not is_still(self.camera)


def _reliable_depth(motion: EgoMotion) -> np.ndarray | None:
    step = motion.step
    if not (step and step.rigid and (step.is_ranged or is_still(step.homography))):
        return None
    speed = math.hypot(*step.rigid.transform[:3, 3]) / (motion.now.seconds - step.earlier.seconds)
    return motion.now.inverse_depth if speed < FASTEST_CAMERA else None


class Timeline:
    def __init__(self) -> None:
        self._frames: deque[BufferedFrame] = deque(maxlen=MOST_FRAMES)
        self._key_steps = 0

    def add(self, motion: EgoMotion, span: float) -> BufferedFrame:
        frames, frame, seconds = self._frames, motion.now.observation.frame, motion.now.seconds
        elapsed = seconds - frames[-1].seconds if frames else 0.0
        camera = motion.camera if motion.valid else None
        if motion.is_key:
            self._key_steps = self._key_steps + 1 if motion.step else 0
        frames.append(
            BufferedFrame(
                frame,
                seconds,
                elapsed,
                camera,
                motion.is_key,
                motion.is_corrupt,
                _reliable_depth(motion),
                self._key_steps,
            )
        )
        most = max(MOST_BYTES // frame.image.nbytes, 2)
        while seconds - frames[0].seconds > span or len(frames) > most:
            frames.popleft()
        return frames[-1]

    @property
    def oldest(self) -> float:
        return self._frames[0].seconds

    def since(self, seconds: float) -> list[BufferedFrame]:
        """The frame of this time and all later ones; none if that frame is no longer kept."""
        frames = [kept for kept in self._frames if kept.seconds >= seconds]
        return frames if frames and frames[0].seconds == seconds else []
