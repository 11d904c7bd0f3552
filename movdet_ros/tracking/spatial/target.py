"""What the locator is told of a track, and the directions in which its box lies."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from movdet_ros.core.boxes import Box, as_rows
from movdet_ros.core.camera import Camera
from movdet_ros.core.reports import TrackId
from movdet_ros.core.state import TrackState

# The least z of a unit direction, at 84 degrees. Further out, a depth along z says too little.
LEAST_FORWARD = 0.1
CENTRE_AND_CORNERS = np.array([[0.5, 0.5], [0, 0], [1, 1]])


class Target(NamedTuple):
    """A confirmed track. It has no `id` if it has never been reported.

    Unless it `was_detected`, it is a box that the user gave at `detected_at`.
    """

    serial: int
    id: TrackId | None
    box: Box
    state: TrackState
    detected_at: float
    was_detected: bool


class Bearing(NamedTuple):
    """`ray` points at a box's centre. If it `is_rangeable` its z is 1; otherwise its length is.

    `sides` are the box's width and height at the ray's end. `is_calibrated` is false where the
    lens's model has no answer, and then the ray is only that of a lens without distortion.
    """

    ray: np.ndarray
    sides: np.ndarray
    is_rangeable: bool
    is_calibrated: bool


def bearings_of(boxes: Sequence[Box], camera: Camera) -> list[Bearing]:
    if not boxes:
        return []
    rows = as_rows(boxes)
    pixels = rows[:, None, :2] + CENTRE_AND_CORNERS * rows[:, None, 2:]
    directions = camera.directions(pixels.reshape(-1, 2)).reshape(-1, 3, 3)
    are_forward = (directions[..., 2] > LEAST_FORWARD).tolist()
    focal, bearings = camera.matrix.diagonal()[:2], []
    for row, own, is_forward in zip(rows, directions, are_forward, strict=True):
        if all(is_forward):
            ray, first, last = own / own[:, 2:]
            bearings.append(Bearing(ray, abs(last - first)[:2], True, True))
            continue
        ray, is_calibrated = own[0] / (own[0, 2] if is_forward[0] else 1), not np.isnan(own[0, 2])
        if not is_calibrated:
            ray = np.append((row[:2] + row[2:] / 2 - camera.matrix[:2, 2]) / focal, 1)
            ray /= np.linalg.norm(ray)
        sides = row[2:] / focal * np.linalg.norm(ray)
        bearings.append(Bearing(ray, sides, is_forward[0], is_calibrated))
    return bearings
