"""All that messages, files and drawings are made from."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from movdet_ros.core.analysis import no_mask
from movdet_ros.core.boxes import MOVING, Box, Detection
from movdet_ros.core.sight import NO_RANGE, Sight
from movdet_ros.core.state import Reason, TrackState
from movdet_ros.core.zones import Counts, Crossing

TrackId = int | str


@dataclass(frozen=True, eq=False)
class Place:
    """A track as this frame alone shows it, in the optical frame. `ray` has any length.

    `surface` is the visible surface in metres, and None without a measured range. `axes` turns
    these into the frame that the image names.
    """

    ray: np.ndarray
    surface: np.ndarray | None = None
    covariance: np.ndarray | None = None
    axes: np.ndarray = field(default_factory=lambda: np.eye(3))

    @property
    def azimuth(self) -> float:
        """Radians, positive to the left, as yaw is in REP 103."""
        return math.atan2(-self.ray[0], self.ray[2])

    @property
    def elevation(self) -> float:
        """Radians, positive upwards."""
        return math.atan2(-self.ray[1], math.hypot(self.ray[0], self.ray[2]))


@dataclass(frozen=True)
class TrackReport:
    """A track in one frame. `score` and `class_id` are those of its last detection.

    `reason` is for its last change of state. `thresholds` are the responses above which its gate
    lets it learn and follow. `pixel_velocity` is in pixels a second, without the camera's motion.
    `moving` is false while it stands. `confidence` is the probability that the box is on target.

    With depth, `position` is its centre in metres, with a 3x3 `covariance`, and `velocity` is in
    metres a second over the ground. They are in the world frame if the result has a `pose`, and
    along the camera's present axes otherwise. `size` is length along the view, width, height.
    """

    id: TrackId
    box: Box
    state: TrackState
    response: float
    score: float
    deformation: float | None = None
    reason: Reason = Reason.CONFIRMED
    class_id: str = MOVING
    pixel_velocity: tuple[float, float] = (0.0, 0.0)
    thresholds: tuple[float, float] | None = None
    moving: bool = True
    confidence: float = 1.0
    time_to_contact: float | None = None  # Seconds until it reaches the camera's plane.
    place: Place | None = field(default=None, compare=False)
    position: np.ndarray | None = field(default=None, compare=False)
    velocity: np.ndarray | None = field(default=None, compare=False)
    size: np.ndarray | None = field(default=None, compare=False)
    covariance: np.ndarray | None = field(default=None, compare=False)
    zones: tuple[str, ...] = ()  # Those that the foot of its box is in.


@dataclass(frozen=True, eq=False)
class Obstacle:
    """A mover as a planner should take it, in the frame and the units of a track's `position`.

    Unless it `is_measured`, it is put at the nearest that it could be.
    """

    id: TrackId
    position: np.ndarray
    velocity: np.ndarray
    size: np.ndarray
    is_measured: bool = True


def id_order(track: TrackReport) -> tuple[bool, TrackId]:
    """The order of every list of tracks: numbers in their order, then names."""
    return isinstance(track.id, str), track.id


@dataclass(frozen=True)
class PipelineResult:
    """`tracks` are confirmed and followed; `lost` ones are still being searched for.

    With `single_target`, `others` are the movers that could be selected instead. `obstacles` holds
    every mover, reported or not; it tells of a clear way only while `sight` is clear. `pose` is the
    camera's in the world frame. Without it, `axes` turns the optical frame into that of positions.
    """

    detections: list[Detection]
    tracks: list[TrackReport]
    lost: list[TrackReport]
    others: list[TrackReport] = field(default_factory=list)
    sight: Sight = NO_RANGE
    pose: np.ndarray | None = field(default=None, compare=False)
    make_mask: Callable[[], np.ndarray] = field(default=no_mask, compare=False, repr=False)
    obstacles: list[Obstacle] = field(default_factory=list, compare=False)
    axes: np.ndarray = field(default_factory=lambda: np.eye(3), compare=False, repr=False)
    crossings: list[Crossing] = field(default_factory=list)  # Of lines, completed in this frame.
    counts: Counts = field(default_factory=dict)  # Of each zone and line, since the last reset.
    chosen_id: TrackId | None = None  # The track that the user chose last.

    @property
    def has_depth(self) -> bool:
        """Whether a new mover in view would have been seen and ranged."""
        return self.sight.is_clear

    @property
    def target(self) -> TrackReport | None:
        """The track that the user chose last, while it is followed."""
        return next((track for track in self.tracks if track.id == self.chosen_id), None)

    @cached_property
    def mask(self) -> np.ndarray:
        """`uint8` at the frame's size, with 255 on movers. It is made when it is first read."""
        return self.make_mask()

    @property
    def reported(self) -> list[TrackReport]:
        """Followed and lost tracks together."""
        return sorted(self.tracks + self.lost, key=id_order)
