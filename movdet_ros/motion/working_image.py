"""An observation at the size at which motion is measured, with the maps that are made from it.

Working pixels count from the first pixel's centre, as in OpenCV. A cell is 4x4 of them.
"""

from __future__ import annotations

import math
from functools import cached_property, lru_cache

import cv2
import numpy as np

from movdet_ros.core.frame import Frame, size_with_area
from movdet_ros.core.observation import Observation
from movdet_ros.motion.lens import Lens, lens_of
from movdet_ros.motion.speckle import despeckled

CELL = 4
SHORT_SIDE, PIXELS, MOST_PIXELS = 240, 320 * 240, 3 * 320 * 240


def working_size(frame: Frame, zoom: float = 1.0) -> tuple[int, int]:
    """A wide view gets more pixels than a narrow one, so that its targets are no smaller."""
    return _working_size(frame.size, zoom)


@lru_cache(maxsize=16)
def _working_size(size: tuple[int, int], zoom: float) -> tuple[int, int]:
    pixels = min(SHORT_SIDE**2 * max(size) / min(size), max(math.prod(size), PIXELS), MOST_PIXELS)
    return size_with_area(size, zoom**2 * pixels, multiple=16)


def halved(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def _half_of(frame: Frame, size: tuple[int, int]) -> np.ndarray:
    return frame.once(("half", size), lambda: halved(frame.resized(size)))


def cell_colours(frame: Frame) -> np.ndarray:
    """Each cell's mean, without zoom."""
    half = _half_of(frame, working_size(frame))
    return frame.once("cells", lambda: halved(half))


def planes_of(image: np.ndarray) -> np.ndarray:
    """With its channels first."""
    planes = np.empty((image.shape[2], *image.shape[:2]), image.dtype)
    cv2.split(image, list(planes))
    return planes


@lru_cache(maxsize=16)
def grid(size: tuple[int, int], step: int) -> np.ndarray:
    """The centres (rows, cols, xy) of the squares of `step` pixels in an image of this size."""
    across, down = (np.arange(0, side, step, dtype=np.float32) + (step - 1) / 2 for side in size)
    return np.dstack(np.meshgrid(across, down))


def resizing(source: tuple[int, int], goal: tuple[int, int]) -> np.ndarray:
    """The matrix that takes pixels of one size of an image to those of another."""
    sx, sy = goal[0] / source[0], goal[1] / source[1]
    return np.array([[sx, 0, (sx - 1) / 2], [0, sy, (sy - 1) / 2], [0, 0, 1]])


class WorkingImage:
    def __init__(
        self, observation: Observation, size: tuple[int, int], is_speckled: bool = False
    ) -> None:
        self.observation, self.seconds, self.size = observation, observation.seconds, size
        self.is_speckled = is_speckled

    @cached_property
    def image(self) -> np.ndarray:
        frame = self.observation.frame
        if not self.is_speckled:
            return frame.resized(self.size)
        return despeckled(frame.resized(self.size), self.size[0] / working_size(frame)[0])

    @cached_property
    def focal(self) -> float:
        """Without a calibration, that of a common lens of about 58 degrees."""
        if self.camera is None:
            return 1.04 * math.sqrt(self.size[0] * self.size[1])
        return math.sqrt(self.camera[0, 0] * self.camera[1, 1])

    @cached_property
    def grey(self) -> np.ndarray:
        return cv2.cvtColor(self.image, cv2.COLOR_BGR2GRAY)

    @cached_property
    def half_grey(self) -> np.ndarray:
        return cv2.cvtColor(self.half, cv2.COLOR_BGR2GRAY)

    @cached_property
    def cell_grey(self) -> np.ndarray:
        return halved(self.half_grey)

    @cached_property
    def half(self) -> np.ndarray:
        if self.is_speckled:
            return halved(self.image)
        return _half_of(self.observation.frame, self.size)

    @cached_property
    def half_planes(self) -> np.ndarray:
        return planes_of(self.half)

    @cached_property
    def detail(self) -> np.ndarray:
        """Grey less its local mean, around 128. Smooth changes of light leave it alone."""
        return cv2.addWeighted(self.grey, 1, cv2.blur(self.grey, (11, 11)), -1, 128)

    @cached_property
    def camera(self) -> np.ndarray | None:
        given = self.observation
        return (
            None
            if given.camera is None
            else resizing(given.frame.size, self.size) @ given.camera.matrix
        )

    @cached_property
    def lens(self) -> Lens:
        """Between working pixels and those of a pinhole with the matrix `camera`."""
        return lens_of(self.observation.camera, self.camera, self.size)

    @cached_property
    def half_lens(self) -> Lens:
        camera = None if self.camera is None else resizing((2, 2), (1, 1)) @ self.camera
        return lens_of(self.observation.camera, camera, (self.size[0] // 2, self.size[1] // 2))

    @cached_property
    def inverse_depth(self) -> np.ndarray | None:
        """At half the working size, and 0 where unknown. A depth camera's noise is even in it."""
        if self.observation.depth is None or self.camera is None:
            return None
        size = self.half_grey.shape[::-1]
        depth = cv2.resize(self.observation.depth, size, interpolation=cv2.INTER_NEAREST_EXACT)
        return np.divide(1, depth, out=np.zeros_like(depth), where=depth > 0)
