"""Tracks in rviz2's 3D view: a box and an arrow where there is depth, and otherwise a ray."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from builtin_interfaces.msg import Duration
from scipy.spatial.transform import Rotation
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from movdet_ros.core.reports import PipelineResult, TrackReport
from movdet_ros.nodes.conversions import MESSAGES
from movdet_ros.numerics.matrices import inverted
from movdet_ros.outputs.drawing import STATE_COLOURS
from movdet_ros.outputs.obstacles import BODY_AXES, axes_of, number_of

RAY_METRES = 5.0
LEAST_SPEED = 0.05
LIFETIME_SECONDS = 2


class Markers:
    def __init__(self) -> None:
        self._shown: set[tuple[str, int]] = set()

    def update(self, header: Header, result: PipelineResult, *, upright: bool) -> MarkerArray:
        """The tracks that have a place, and deletions for the markers that are no longer shown.

        `header` names the result's frame, or with `upright` one at whose origin the camera stands,
        looking along x.
        """
        view = np.eye(4)
        if upright:
            view[:3, :3] = BODY_AXES.T
            view = view @ inverted(_camera_pose(result))
        markers = [
            m for t in result.tracks if t.place for m in _markers_of(header, t, result, view)
        ]
        shown = {(marker.ns, marker.id) for marker in markers}
        gone, self._shown = sorted(self._shown - shown), shown
        markers += [
            Marker(header=header, ns=ns, id=number, action=Marker.DELETE) for ns, number in gone
        ]
        return MarkerArray(markers=markers)


def _camera_pose(result: PipelineResult) -> np.ndarray:
    """From the optical frame to that of the result's positions."""
    turned = np.eye(4)
    turned[:3, :3] = result.axes
    return turned if result.pose is None else result.pose


def _markers_of(
    header: Header, track: TrackReport, result: PipelineResult, view: np.ndarray
) -> list[Marker]:
    blue, green, red = (level / 255 for level in STATE_COLOURS[track.state])
    camera, turn = view @ _camera_pose(result), view[:3, :3]
    axes, origin, text = turn @ axes_of(result), camera[:3, 3], f"{track.id} {track.state.value}"

    def marker(
        namespace: str, kind: int, scale: Sequence[float] | np.ndarray, *points: np.ndarray
    ) -> Marker:
        return Marker(
            header=header,
            ns=namespace,
            id=number_of(track.id),
            type=kind,
            scale=MESSAGES.vector("Vector3", scale),
            color=ColorRGBA(r=red, g=green, b=blue, a=0.5 if kind == Marker.CUBE else 1.0),
            lifetime=Duration(sec=LIFETIME_SECONDS),
            points=[MESSAGES.vector("Point", point) for point in points],
        )

    if track.position is None or track.size is None or track.velocity is None:
        assert track.place
        ray = camera[:3, :3] @ track.place.ray
        centre, height = origin + RAY_METRES * ray / np.linalg.norm(ray), 0.0
        # An arrow that is seen end-on is dark; a line is not.
        markers = [marker("rays", Marker.LINE_LIST, (0.03, 0, 0), origin, centre)]
    else:
        centre = turn @ track.position + view[:3, 3]
        height, speed = track.size[2], np.linalg.norm(track.velocity)
        markers = [marker("boxes", Marker.CUBE, track.size)]
        markers[0].pose.position = MESSAGES.vector("Point", centre)
        markers[0].pose.orientation = MESSAGES.vector(
            "Quaternion", Rotation.from_matrix(axes).as_quat()
        )
        text += f"\n{speed:.1f} m/s"
        if speed > LEAST_SPEED:
            tip = centre + turn @ track.velocity
            markers.append(marker("velocities", Marker.ARROW, (0.1, 0.25, 0), centre, tip))
    size = 0.25 + 0.05 * float(np.linalg.norm(centre - origin))
    # The x of a text's scale is the width of a space.
    label = marker("labels", Marker.TEXT_VIEW_FACING, (size / 2, 0, size))
    label.text = text
    label.pose.position = MESSAGES.vector("Point", centre + axes[:, 2] * (height / 2 + 1.3 * size))
    return [*markers, label]
