"""OpenCV's trackers, as peers."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from movdet_ros.core.boxes import Box
from movdet_ros.core.errors import InputError, SettingsError

NANOTRACK = "opencv-nanotrack"
OPENCV_TRACKERS = {
    "opencv-csrt": "TrackerCSRT_create",
    "opencv-kcf": "TrackerKCF_create",
    "opencv-mil": "TrackerMIL_create",
}


class OpenCvTracker:
    def __init__(self, name: str, models: tuple[Path, ...] = ()) -> None:
        self._tracker = _nanotrack(*models) if models else _classic(name)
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


def _classic(name: str) -> Any:
    if name not in OPENCV_TRACKERS:
        raise SettingsError(f"unknown peer {name!r}; there are {', '.join(OPENCV_TRACKERS)}")
    if not hasattr(cv2, OPENCV_TRACKERS[name]):
        raise SettingsError(f"{name} needs an OpenCV with the contrib modules")
    return getattr(cv2, OPENCV_TRACKERS[name])()


def _nanotrack(backbone: Path, head: Path) -> Any:
    if not hasattr(cv2, "TrackerNano"):
        raise SettingsError(f"NanoTrack needs OpenCV 4.7 or later, and this is {cv2.__version__}")
    models = cv2.TrackerNano.Params()
    models.backbone, models.neckhead = str(backbone), str(head)
    try:
        tracker, blank = cv2.TrackerNano.create(models), np.zeros((64, 64, 3), np.uint8)
        tracker.init(blank, (16, 16, 32, 32))
        tracker.update(blank)
    except cv2.error:
        raise InputError(
            f"{backbone} and {head} are not NanoTrack v2's backbone and head"
        ) from None
    return tracker
