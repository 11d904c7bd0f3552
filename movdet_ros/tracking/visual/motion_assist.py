"""Section 4.4 of the detector paper: its probability map corrects a tracker's position."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from movdet_ros.core.boxes import Box
from movdet_ros.core.frame import Frame
from movdet_ros.core.settings import Settings, setting
from movdet_ros.detection.paper.box_ascent import ascend
from movdet_ros.detection.paper.probability import innermost_point, location_probability
from movdet_ros.features.hog import hog
from movdet_ros.tracking.visual.filters.colour_model import ColourModel

SIDE = 96
MOVING_SHARE = 0.8
LOCATION_SIGMA = SIDE / 5


@dataclass(frozen=True)
class MotionAssistSettings(Settings):
    centre: str = setting(
        "motion",
        "Where the location map is centred: on the filter's result or on the moving area.",
        choices=("filter", "motion"),
    )
    colour_rate: float = setting(0.04, "Weight of each new box in the colour model.", 0, 1)
    ascent_rate: float = setting(1.0, "Learning rate of Eq. 9-10.", 0, 1000)
    iterations: int = setting(100, "Most gradient steps.", 0, 1000)


class MotionAssist:
    def __init__(self, settings: MotionAssistSettings) -> None:
        self._settings = settings

    def init(self, frame: Frame, box: Box) -> None:
        self._colours = ColourModel(self._settings.colour_rate)
        self.learn(frame, box)

    def refine(self, frame: Frame, box: Box, search_area: Box) -> Box:
        """The box, at its own size, moved uphill on the target map of the search area."""
        patch = frame.patch(search_area, (SIDE, SIDE))
        sx, sy = SIDE / search_area.w, SIDE / search_area.h
        start = box.shifted(-search_area.x, -search_area.y).rescaled(sx, sy)
        centre = start.centre
        if self._settings.centre == "motion":
            centre = _moving_centre(self._previous.patch(search_area, (SIDE, SIDE)), patch)
        location = location_probability(patch.shape, centre, (LOCATION_SIGMA, LOCATION_SIGMA))
        end = ascend(
            self._colours.probability(patch) * location,
            start,
            size_reward=0.0,
            rate=self._settings.ascent_rate,
            disturbance=1.0,
            iterations=self._settings.iterations,
            resize=False,
        )
        dx, dy = np.subtract(end.centre, start.centre)
        return box.shifted(dx / sx, dy / sy)

    def learn(self, frame: Frame, box: Box) -> None:
        self._colours.learn(frame, box)
        if self._settings.centre == "motion":
            # Callers may reuse their buffer for the next frame.
            self._previous = Frame(frame.image.copy())


def _moving_centre(previous: np.ndarray, current: np.ndarray) -> tuple[float, float]:
    difference = np.abs(hog(current) - hog(previous)).sum(axis=2)
    moving = (difference >= MOVING_SHARE * difference.max()).astype(np.float32)
    return innermost_point(cv2.resize(moving, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC) > 0.5)
