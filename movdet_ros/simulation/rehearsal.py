"""A short stream on which to compile and load what the first real frames would wait for."""

from __future__ import annotations

from collections.abc import Iterator

import cv2
import numpy as np

from movdet_ros.core.boxes import Box
from movdet_ros.core.camera import Camera
from movdet_ros.core.frame import Frame
from movdet_ros.core.observation import Observation


def rehearsal() -> Iterator[tuple[Observation, Box]]:
    """Observations of a camera with depth that pans, each with the box of its one mover."""
    ground = cv2.resize(
        np.random.default_rng(0).integers(60, 160, (60, 80, 3), np.uint8), (320, 240)
    )
    depth = np.full((240, 320), 2, np.float32)
    camera = Camera(np.array([[300.0, 0, 160], [0, 300, 120], [0, 0, 1]]))
    for step in range(3):
        image, box = np.roll(ground, 4 * step, 1), Box(60.0 + 40 * step, 100.0, 30.0, 40.0)
        image[box.pixels()] = 250
        yield Observation(Frame(image), 0.3 * step, depth + 0.01 * step, camera), box
