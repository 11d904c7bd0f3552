"""Evidence of motion from depth. All of it is 0 where depth is unknown."""

from __future__ import annotations

import cv2
import numpy as np

from movdet_ros.motion.ego_motion import KeyStep
from movdet_ros.motion.flow import length, sampled
from movdet_ros.motion.working_image import WorkingImage, grid, halved

DEPTH_CUES = ("has_depth", "relief", "off_rigid", "appeared")
LASTING_DEPTH_CUES = ("off_rigid_x", "off_rigid_y", "approach", "appeared")
NEIGHBOURS = np.ones((3, 3), np.uint8)


def depth_cues(now: WorkingImage, step: KeyStep) -> dict[str, np.ndarray]:
    """Per cell, with 1 about the noise.

    `appeared` is positive where a surface is in space that was empty, and negative where one has
    left. That needs no texture. `approach` is how much nearer a point came than a still one would.
    """
    before, rigid = step.earlier.inverse_depth, step.rigid
    if rigid is None or before is None:
        return dict.fromkeys(DEPTH_CUES + LASTING_DEPTH_CUES, np.zeros_like(step.flow.texture))
    expected = rigid.inverse_depth
    known = (expected > 0).astype(np.float32)
    share = halved(known)

    def mean(values: np.ndarray, valid: np.ndarray) -> np.ndarray:
        return halved(values * valid) / np.maximum(halved(valid), np.float32(0.25))

    places = grid(before.shape[::-1], 1) + rigid.flow / 2
    # Edges of depth are a pixel or two off, so only what no neighbour explains counts.
    nearest = sampled(cv2.dilate(before, NEIGHBOURS), places, cv2.INTER_NEAREST)
    farthest = sampled(cv2.erode(before, NEIGHBOURS), places, cv2.INTER_NEAREST)
    was_in_view = cv2.inRange(places, (0, 0), before.shape[::-1]) > 0  # type: ignore[call-overload]
    compared = known * ((farthest > 0) & was_in_view)
    spread = (nearest - farthest)[::3, ::3][compared[::3, ::3] > 0]
    noise = (
        np.float32(0.3 * np.median(spread) if spread.size else 0)
        + np.float32(0.01) * expected
        + np.float32(1e-4)
    )
    appeared = np.maximum(expected - nearest, 0) - np.maximum(farthest - expected, 0)
    along = grid(before.shape[::-1], 1) + cv2.resize(step.flow.vectors, before.shape[::-1]) / 2
    was = sampled(before, along, cv2.INTER_NEAREST)
    approach = np.clip((expected - was) / noise, -8, 8)
    inverse = mean(expected, known)
    around = cv2.blur(halved(expected), (15, 1)) / (cv2.blur(share, (15, 1)) + np.float32(1e-3))
    has_depth = (share > 0).astype(np.float32)
    off_x, off_y = (
        5 * (measured - mean(still, known)) * has_depth
        for measured, still in zip(cv2.split(step.flow.vectors), cv2.split(rigid.flow), strict=True)
    )
    return {
        "has_depth": 3 * share,
        "relief": 40 * has_depth * (inverse - around) / (inverse + around + np.float32(1e-4)),
        "off_rigid_x": off_x,
        "off_rigid_y": off_y,
        "off_rigid": length(cv2.merge([off_x, off_y])),
        "approach": 2 * mean(approach, known * (was > 0)),
        "appeared": mean(np.clip(appeared / noise, -30, 30), compared),
    }
