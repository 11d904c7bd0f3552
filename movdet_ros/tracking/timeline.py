"""The last frames, and the camera's motion between them, for detections that arrive late."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from movdet_ros.core.frame import Frame
from movdet_ros.motion.camera_motion import QUICK, estimate_motion

MOTION_PIXELS = 240 * 180
MOST_FRAMES = 120
MOST_BYTES = 256 << 20


@dataclass(frozen=True)
class Moment:
    """`camera` takes pixels of the frame before to this one. `thumbnail` is small and grey."""

    frame: Frame
    thumbnail: np.ndarray
    seconds: float
    elapsed: float
    camera: np.ndarray


class Timeline:
    def __init__(self) -> None:
        self._moments: deque[Moment] = deque(maxlen=MOST_FRAMES)

    def add(self, frame: Frame, seconds: float, span: float) -> Moment:
        size = frame.size_of(MOTION_PIXELS)
        grey = cv2.cvtColor(frame.resized(size), cv2.COLOR_BGR2GRAY)
        camera, elapsed, moments = np.eye(3), 0.0, self._moments
        if moments:
            shrink = np.diag([size[0] / frame.width, size[1] / frame.height, 1])
            camera = (
                np.linalg.inv(shrink)
                @ estimate_motion(moments[-1].thumbnail, grey, effort=QUICK).homography
                @ shrink
            )
            elapsed = seconds - moments[-1].seconds
        moments.append(Moment(frame, grey, seconds, elapsed, camera))
        most = max(MOST_BYTES // frame.image.nbytes, 2)
        while seconds - moments[0].seconds > span or len(moments) > most:
            moments.popleft()
        return moments[-1]

    def since(self, seconds: float) -> list[Moment]:
        """The moment at this time and all later ones; none if that moment is no longer kept."""
        moments = [moment for moment in self._moments if moment.seconds >= seconds]
        return moments if moments and moments[0].seconds == seconds else []

    def camera_between(self, earlier: float, later: float) -> np.ndarray:
        """The camera's motion from one time to another, as far back as frames are kept."""
        camera = np.eye(3)
        for moment in self._moments:
            if earlier < moment.seconds <= later:
                camera = moment.camera @ camera
        return camera
