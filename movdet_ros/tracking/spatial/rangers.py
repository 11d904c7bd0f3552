"""The range sensor of an observation."""

from __future__ import annotations

from functools import lru_cache

from movdet_ros.core.observation import Observation
from movdet_ros.tracking.spatial.beams import BeamRanger
from movdet_ros.tracking.spatial.ranging import LEAST_COVERAGE, DepthRanger, Ranger


@lru_cache(maxsize=1)
def ranger_of(seen: Observation) -> Ranger | None:
    """Points serve where there is no usable depth image."""
    if seen.camera is None:
        return None
    depth = None if seen.depth is None else DepthRanger(seen.depth, seen.frame.size)
    if seen.points is None or (depth and depth.coverage() >= LEAST_COVERAGE):
        return depth
    return BeamRanger(seen.points, seen.camera, seen.frame.size)
