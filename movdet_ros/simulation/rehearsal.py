"""A short stream on which to compile and load what the first real frames would wait for."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from movdet_ros.core.boxes import Box
from movdet_ros.core.camera import Camera
from movdet_ros.core.frame import Frame
from movdet_ros.core.observation import Observation


def rehearsal() -> Iterator[tuple[Observation, Box]]:
    """Observations with depth, each with the box of its one mover."""
    ground = np.random.default_rng(0).integers(90, 130, (240, 320, 3), np.uint8)
    depth = np.full((240, 320), 2, np.float32)
    camera = Camera(np.array([[300.0, 0, 160], [0, 300, 120], [0, 0, 1]]))
    for step in range(3):
        image, box = ground.copy(), Box(60.0 + 40 * step, 100.0, 30.0, 40.0)
        image[box.pixels()] = 250
        yield Observation(Frame(image), 0.3 * step, depth, camera), box
