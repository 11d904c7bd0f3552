"""OpenCV's trackers, as peers."""

from __future__ import annotations

import cv2
import numpy as np

from movdet_ros.core.boxes import Box
from movdet_ros.core.errors import SettingsError

OPENCV_TRACKERS = {
    "opencv-csrt": "TrackerCSRT_create",
    "opencv-kcf": "TrackerKCF_create",
    "opencv-mil": "TrackerMIL_create",
}


class OpenCvTracker:
    def __init__(self, name: str) -> None:
        if name not in OPENCV_TRACKERS:
            raise SettingsError(f"unknown peer {name!r}; there are {', '.join(OPENCV_TRACKERS)}")
        if not hasattr(cv2, OPENCV_TRACKERS[name]):
            raise SettingsError(f"{name} needs an OpenCV with the contrib modules")
        self._tracker = getattr(cv2, OPENCV_TRACKERS[name])()
        self._started = False

    def init(self, image: np.ndarray, box: Box) -> None:
        inside = box.clipped(image.shape[1], image.shape[0])
        try:
            self._tracker.init(image, tuple(round(value) for value in inside))
            self._started = True
        except cv2.error:
            self._started = False

    def update(self, image: np.ndarray) -> Box | None:
        """None where the peer gives up. It raises on tiny boxes and at the frame's edge."""
        try:
            found, box = self._tracker.update(image) if self._started else (False, ())
        except cv2.error:
            return None
        return Box(*map(float, box)) if found else None
