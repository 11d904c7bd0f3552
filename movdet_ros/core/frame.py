"""A validated frame, with the smaller copies that the detector and all tracks share."""

from __future__ import annotations

import itertools
import math
import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import cv2
import numpy as np

from movdet_ros.core.boxes import Box
from movdet_ros.core.errors import InputError

T = TypeVar("T")
_SERIALS = itertools.count()
MIN_SIDE = 16
MAX_SIDE = 8192


def check_size(width: int, height: int) -> None:
    if not (MIN_SIDE <= width <= MAX_SIDE and MIN_SIDE <= height <= MAX_SIDE):
        raise InputError(
            f"the frame is {width}x{height}; each side must be {MIN_SIDE} to {MAX_SIDE} px"
        )


def as_bgr(image: np.ndarray) -> np.ndarray:
    """A BGR or grey `uint8` array as BGR, or an error that says what came instead."""
    if not isinstance(image, np.ndarray):
        raise InputError(f"a frame must be a NumPy array, not {type(image).__name__}")
    if image.dtype != np.uint8:
        raise InputError(f"a frame must be of type uint8, not {image.dtype}")
    if image.ndim not in (2, 3) or image.shape[2:] not in ((), (1,), (3,)):
        raise InputError(f"a frame must be grey (H, W) or BGR (H, W, 3), not {image.shape}")
    check_size(image.shape[1], image.shape[0])
    if image.shape[2:] == (3,):
        return np.ascontiguousarray(image)
    return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)


def size_with_area(size: tuple[int, int], pixels: float, multiple: int = 1) -> tuple[int, int]:
    """The size with about this area and the given one's shape, at most 16 to 1."""
    shape = min(max(size[0] / size[1], 1 / 16), 16)
    sides = math.sqrt(pixels * shape), math.sqrt(pixels / shape)
    width, height = (round(side / multiple) * multiple for side in sides)
    return width, height


class Frame:
    """A BGR image that is never written to. Halved copies are made on demand, against aliasing."""

    def __init__(self, image: np.ndarray) -> None:
        self.image = as_bgr(image)
        self.height, self.width = self.image.shape[:2]
        self._levels = {0: self.image}
        self._resized: dict[tuple[int, int], np.ndarray] = {}
        self.serial = next(_SERIALS)
        # A lock for each result. One for all could deadlock with the locks of `cached_property`,
        # which before Python 3.12 are shared by all instances of a class.
        self._locks: dict[Hashable, threading.Lock] = {}
        self._made: dict[Hashable, Any] = {}

    @classmethod
    def of(cls, image: np.ndarray | Frame) -> Frame:
        return image if isinstance(image, Frame) else cls(image)

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    def resized(self, size: tuple[int, int]) -> np.ndarray:
        """The whole frame at another size, in memory apart from `image`."""
        if size not in self._resized:
            level = self._level_for(min(self.width / size[0], self.height / size[1]))
            nearest = self._level(level)
            fits = level > 0 and nearest.shape[1::-1] == size
            self._resized[size] = nearest if fits else cv2.resize(nearest, size)
        return self._resized[size]

    def once(self, name: Hashable, make: Callable[[], T]) -> T:
        """Work on this frame that the detector and the tracker of one process would both do."""
        with self._locks.setdefault(name, threading.Lock()):
            if name not in self._made:
                self._made[name] = make()
            return self._made[name]

    def patch(self, region: Box, size: tuple[int, int]) -> np.ndarray:
        """The region resampled to `size`. Edge pixels stand in for what lies outside the frame."""
        level = self._level_for(math.sqrt(region.area / (size[0] * size[1])))
        x, y, w, h = (value / 2**level for value in region)
        step_x, step_y = w / size[0], h / size[1]
        to_frame = np.array([[step_x, 0, x + step_x / 2 - 0.5], [0, step_y, y + step_y / 2 - 0.5]])
        return cv2.warpAffine(
            self._level(level),
            to_frame,
            size,
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )

    def _level_for(self, shrink: float) -> int:
        return int(math.log2(max(min(shrink * 1.1, min(self.size) / 4), 1.0)))

    def _level(self, level: int) -> np.ndarray:
        # Two nodes' threads may both get here. They store the same picture, so no lock is needed.
        if level not in self._levels:
            finer = self._level(level - 1)
            width, height = finer.shape[1] // 2, finer.shape[0] // 2
            even = finer[: 2 * height, : 2 * width]
            self._levels[level] = cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
        return self._levels[level]
