"""Tracks in rviz2's 3D view: a box where the distance is measured, and a ray where it is not."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from movdet_ros.core.camera import Place
from movdet_ros.core.reports import TrackReport
from movdet_ros.media.drawing import STATE_COLOURS

RAY_METRES = 1.0
LIFETIME_SECONDS = 2


class Markers:
    def __init__(self) -> None:
        self._shown: set[tuple[str, int]] = set()

    def update(
        self, header: Header, tracks: Sequence[TrackReport], places: Mapping[int, Place]
    ) -> MarkerArray:
        """The tracks that have a place, and deletions for the markers that are no longer shown."""
        markers = [
            m for t in tracks if t.id in places for m in _markers_of(header, t, places[t.id])
        ]
        shown = {(marker.ns, marker.id) for marker in markers}
        gone, self._shown = sorted(self._shown - shown), shown
        markers += [
            Marker(header=header, ns=ns, id=number, action=Marker.DELETE) for ns, number in gone
        ]
        return MarkerArray(markers=markers)


def _markers_of(header: Header, track: TrackReport, place: Place) -> list[Marker]:
    blue, green, red = (level / 255 for level in STATE_COLOURS[track.state])

    def marker(namespace: str, kind: int, scale: Sequence[float], alpha: float = 1.0) -> Marker:
        return Marker(
            header=header,
            ns=namespace,
            id=track.id,
            type=kind,
            scale=Vector3(**_xyz(scale)),
            color=ColorRGBA(r=red, g=green, b=blue, a=alpha),
            lifetime=Duration(sec=LIFETIME_SECONDS),
        )

    if place.position is None:
        tip, height = RAY_METRES * place.ray / np.linalg.norm(place.ray), 0.0
        body = marker("rays", Marker.ARROW, (0.008, 0.025, 0.05))
        body.points = [Point(), Point(**_xyz(tip))]
    else:
        tip, (width, height) = place.position, np.multiply(place.extent, place.position[2])
        body = marker("boxes", Marker.CUBE, (width, height, min(width, height)), alpha=0.5)
        body.pose.position = Point(**_xyz(tip))
    label = marker("labels", Marker.TEXT_VIEW_FACING, (0, 0, 0.06 + 0.02 * tip[2]))
    label.text = f"{track.id} {track.state.value}"
    label.pose.position = Point(**_xyz(tip - (0, height / 2 + label.scale.z, 0)))
    return [body, label]


def _xyz(values: Sequence[float] | np.ndarray) -> dict[str, float]:
    return dict(zip("xyz", map(float, values), strict=True))
