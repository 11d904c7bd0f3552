"""The content of the output messages, the same for the nodes and for bags written without ROS."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from movdet_ros.core.boxes import Box, Detection
from movdet_ros.core.camera import Place
from movdet_ros.core.reports import TrackReport
from movdet_ros.core.state import TrackState

CLASS_ID = "moving"
OK, WARN, ERROR, STALE = range(4)
TRACK_LEVELS = {TrackState.TRACKING: OK, TrackState.OCCLUDED: WARN, TrackState.LOST: WARN}
UNKNOWN_VARIANCE = 1e6


class Messages:
    """`make("package/Type", **fields)` constructs one message of whichever library is in use."""

    def __init__(self, make: Callable[..., Any]) -> None:
        self._make = make

    def detections(self, header: Any, found: Sequence[Detection]) -> Any:
        items = [self._detection(header, box, score, "", None) for box, score in found]
        return self._make("vision_msgs/Detection2DArray", header=header, detections=items)

    def tracks(
        self, header: Any, tracks: Sequence[TrackReport], places: Mapping[int, Place]
    ) -> Any:
        items = [
            self._detection(header, track.box, track.score, str(track.id), places.get(track.id))
            for track in tracks
            if track.state.flag
        ]
        return self._make("vision_msgs/Detection2DArray", header=header, detections=items)

    def track_statuses(
        self, node: str, header: Any, tracks: Sequence[TrackReport], places: Mapping[int, Place]
    ) -> list[Any]:
        return [
            self.status(
                f"{node}: track {track.id}",
                TRACK_LEVELS[track.state],
                track.state.value,
                header.frame_id,
                _track_values(track, places.get(track.id)),
            )
            for track in tracks
        ]

    def status(
        self, name: str, level: int, text: str, hardware: str, values: Mapping[str, object]
    ) -> Any:
        pairs = [
            self._make("diagnostic_msgs/KeyValue", key=k, value=str(v)) for k, v in values.items()
        ]
        return self._make(
            "diagnostic_msgs/DiagnosticStatus",
            level=level,
            name=name,
            message=text,
            hardware_id=hardware,
            values=pairs,
        )

    def diagnostics(self, header: Any, statuses: list[Any]) -> Any:
        return self._make("diagnostic_msgs/DiagnosticArray", header=header, status=statuses)

    def _detection(
        self, header: Any, box: Box, score: float, name: str, place: Place | None
    ) -> Any:
        make = self._make
        x, y = map(float, box.centre)
        centre = make(
            "vision_msgs/Pose2D", position=make("vision_msgs/Point2D", x=x, y=y), theta=0.0
        )
        result = make(
            "vision_msgs/ObjectHypothesisWithPose",
            hypothesis=make("vision_msgs/ObjectHypothesis", class_id=CLASS_ID, score=float(score)),
            pose=self._pose(place),
        )
        bounds = make(
            "vision_msgs/BoundingBox2D", center=centre, size_x=float(box.w), size_y=float(box.h)
        )
        return make(
            "vision_msgs/Detection2D", header=header, results=[result], bbox=bounds, id=name
        )

    def _pose(self, place: Place | None) -> Any:
        position, turn, covariance = np.zeros(3), np.array([0.0, 0, 0, 1]), np.zeros((6, 6))
        if place is not None:
            # The shortest rotation from the optical axis to the ray.
            turn = np.array([-place.ray[1], place.ray[0], 0, 1 + np.linalg.norm(place.ray)])
            turn /= np.linalg.norm(turn)
            if place.position is not None:
                position, covariance = place.position, np.eye(6) * UNKNOWN_VARIANCE
                covariance[:3, :3] = place.covariance
        pose = self._make(
            "geometry_msgs/Pose",
            position=self._make(
                "geometry_msgs/Point", **dict(zip("xyz", position.tolist(), strict=True))
            ),
            orientation=self._make(
                "geometry_msgs/Quaternion", **dict(zip("xyzw", turn.tolist(), strict=True))
            ),
        )
        return self._make(
            "geometry_msgs/PoseWithCovariance", pose=pose, covariance=covariance.ravel()
        )


def _track_values(track: TrackReport, place: Place | None) -> dict[str, object]:
    values: dict[str, object] = {
        "id": track.id,
        "state": track.state.value,
        "flag": int(track.state.flag),
        "update": int(track.state.update),
        "response": f"{track.response:.4f}",
    }
    if track.deformation is not None:
        values["deformation"] = f"{track.deformation:.4f}"
    if place is not None:
        values |= {"azimuth": f"{place.azimuth:.5f}", "elevation": f"{place.elevation:.5f}"}
        if place.position is not None:
            values["range"] = f"{np.linalg.norm(place.position):.3f}"
    return values
