"""The movers' pixels in a frame. Nothing is computed until a mask is read."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.special import expit, logit

from movdet_ros.core.boxes import Box
from movdet_ros.core.frame import Frame
from movdet_ros.core.observation import Observation
from movdet_ros.motion.flow import FlowEstimator
from movdet_ros.motion.warping import warp
from movdet_ros.motion.working_image import WorkingImage

LEAST_PROBABILITY = 0.42
BOX_SLACK = 1.2  # A mover's pixels lie within its box, grown by this.
# The guided filter's window in working pixels, and the variance under which it sees no edge.
WINDOW, FLATNESS = 5, 100.0


@dataclass(frozen=True, eq=False)
class Silhouettes:
    """The movers of one key frame, whose working image is `image`. `boxes` are in shares of it.

    `cells` holds probabilities, and `quarters` (4, rows, cols) what each quarter of a cell adds to
    their logit. `flow_rate` is the cells' flow in a second.
    """

    image: np.ndarray
    seconds: float
    boxes: list[Box]
    cells: np.ndarray
    quarters: np.ndarray
    flow_rate: np.ndarray

    def probability(self, image: np.ndarray, seconds: float) -> np.ndarray:
        """In the pixels of a working image of this time."""
        (rows, cols), size = self.cells.shape, (image.shape[1], image.shape[0])
        quarters = expit(logit(self.cells.clip(1e-6, 1 - 1e-6)) + self.quarters)
        halves = quarters.reshape(2, 2, rows, cols).transpose(2, 0, 3, 1).reshape(2 * rows, -1)
        boxed = painted([box.grown(BOX_SLACK) for box in self.boxes], halves.shape)
        found = cv2.resize(halves * boxed, size)
        if seconds != self.seconds:
            now, key = (WorkingImage(Observation(Frame(i), 0), size) for i in (image, self.image))
            guess = self.flow_rate * np.float32(seconds - self.seconds)
            found = warp(found, FlowEstimator().estimate(now, key, guess).vectors, size)
        return _guided(found, image)


@dataclass(frozen=True, eq=False)
class Mask:
    """Call it for bytes of this `size`, with 255 on movers and within `margin` pixels of them.

    It holds no frame, only small copies, so results are cheap to keep. `ignored` are in shares.
    """

    size: tuple[int, int]
    margin: int
    ignored: list[Box]
    probability: Callable[[], np.ndarray] | None = None

    def __call__(self) -> np.ndarray:
        if self.probability is None:
            return np.zeros(self.size[::-1], np.uint8)
        mask = cv2.compare(cv2.resize(self.probability(), self.size), LEAST_PROBABILITY, cv2.CMP_GT)  # type: ignore[call-overload]
        if self.margin:
            distance = cv2.distanceTransform(~mask, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
            mask = cv2.compare(distance, self.margin, cv2.CMP_LE)  # type: ignore[call-overload]
        if self.ignored:
            mask[painted(self.ignored, mask.shape)] = 0
        return np.asarray(mask)


def painted(shares: list[Box], shape: tuple[int, ...]) -> np.ndarray:
    inside = np.zeros(shape, bool)
    for box in shares:
        inside[box.rescaled(shape[1], shape[0]).pixels()] = True
    return inside


def _guided(values: np.ndarray, image: np.ndarray) -> np.ndarray:
    """He et al.'s guided filter, which moves soft edges to the image's own."""

    def mean(plane: np.ndarray) -> np.ndarray:
        return cv2.blur(plane, (WINDOW, WINDOW))

    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY).astype(np.float32)
    usual, level = mean(grey), mean(values)
    slope = (mean(grey * values) - usual * level) / (mean(grey * grey) - usual**2 + FLATNESS)
    return mean(slope) * grey + mean(level - slope * usual)
