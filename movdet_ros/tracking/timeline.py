"""The last frames, and the camera's motion between them, for detections that arrive late."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass

import numpy as np

from movdet_ros.core.frame import Frame
from movdet_ros.motion.ego_motion import EgoMotion
from movdet_ros.motion.plane import is_still

MOST_FRAMES = 120
MOST_BYTES = 256 << 20


@dataclass(frozen=True, eq=False)
class BufferedFrame:
    """`camera` takes pixels of the frame before to this one, and is None if that is unknown."""

    frame: Frame
    seconds: float
    elapsed: float
    camera: np.ndarray | None
    is_key: bool
    is_corrupt: bool
    has_depth: bool = False

    @property
    def camera_moves(self) -> bool:
        return self.camera is None or not is_still(self.camera)


class Timeline:
    def __init__(self) -> None:
        self._moments: deque[BufferedFrame] = deque(maxlen=MOST_FRAMES)

    def add(self, motion: EgoMotion, span: float) -> BufferedFrame:
        moments, frame, seconds = self._moments, motion.now.observation.frame, motion.now.seconds
        elapsed = seconds - moments[-1].seconds if moments else 0.0
        camera = motion.camera if motion.valid else None
        moments.append(
            BufferedFrame(
                frame,
                seconds,
                elapsed,
                camera,
                motion.is_key,
                motion.is_corrupt,
                bool(motion.step and motion.step.rigid),
            )
        )
        most = max(MOST_BYTES // frame.image.nbytes, 2)
        while seconds - moments[0].seconds > span or len(moments) > most:
            moments.popleft()
        return moments[-1]

    @property
    def oldest(self) -> float:
        return self._moments[0].seconds

    def since(self, seconds: float) -> list[BufferedFrame]:
        """The moment at this time and all later ones; none if that moment is no longer kept."""
        moments = [moment for moment in self._moments if moment.seconds >= seconds]
        return moments if moments and moments[0].seconds == seconds else []
