"""A few points followed back to the key frame: enough for the camera between key frames."""

from __future__ import annotations

import cv2
import numpy as np

from movdet_ros.motion.flow import at_exposure_of
from movdet_ros.motion.matches import Matches
from movdet_ros.motion.working_image import CELL, WorkingImage

WINDOW, LEVELS = (8, 8), 3
STOP = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 0.03
HALF_WEIGHT_ERROR = 6.0  # The mean difference of a window, in grey levels.


def followed_back(
    now: WorkingImage, key: WorkingImage, points: np.ndarray, guess: np.ndarray
) -> Matches:
    """By pyramidal Lucas-Kanade at half the working size. `points` are textured places of the key
    frame, and `guess` is a flow back to it."""
    if not len(points):
        return Matches(points, points, np.empty(0))
    cols, rows = (points // CELL).astype(int).T
    starts, guesses = (
        (each - 0.5).astype(np.float32) / 2 for each in (points, points - guess[rows, cols])
    )
    ends, is_found, errors = cv2.calcOpticalFlowPyrLK(
        at_exposure_of(now.half_grey, key.half_grey),
        now.half_grey,
        starts,
        guesses,
        winSize=WINDOW,
        maxLevel=LEVELS,
        criteria=STOP,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    # OpenCV leaves the errors of lost points undefined.
    found = is_found.ravel() > 0
    weights = 1 / (1 + (errors.ravel()[found].astype(float) / HALF_WEIGHT_ERROR) ** 2)
    return Matches(2 * ends[found].astype(float) + 0.5, points[found], weights)
