"""Compiles the Numba code and exports the networks, so that the first launch need not."""

from __future__ import annotations

from itertools import islice

from movdet_ros import Pipeline
from movdet_ros.sources.factory import open_source

FRAMES = 20  # Enough for the built-in scene to have tracks.

if __name__ == "__main__":
    pipeline = Pipeline()
    for shot in islice(open_source("scene").shots(), FRAMES):
        result = pipeline.process(shot.image, shot.seconds, shot.depth, shot.camera, shot.pose)
        assert result.mask.shape == shot.image.shape[:2]
