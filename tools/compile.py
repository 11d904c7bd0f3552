"""Compiles the Numba code and exports the networks, so that the first launch need not."""

from __future__ import annotations

from itertools import islice

from movdet_ros import Pipeline
from movdet_ros.simulation.scene import Scene

FRAMES = 20  # Enough for the built-in scene to have tracks.

if __name__ == "__main__":
    for scene in (Scene(), Scene(has_scanner=True)):
        pipeline = Pipeline()
        for shot in islice(scene.footage().shots(), FRAMES):
            spatial = shot.depth, shot.camera, shot.pose
            result = pipeline.process(shot.image, shot.seconds, *spatial, points=shot.points)
            assert result.mask.shape == shot.image.shape[:2]
