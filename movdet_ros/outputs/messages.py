"""The content of the output messages, the same for the nodes and for bags written without ROS."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from movdet_ros.core.boxes import Detection
from movdet_ros.core.reports import PipelineResult, Place, TrackReport
from movdet_ros.core.state import TrackState
from movdet_ros.core.zones import Counts, count_values
from movdet_ros.outputs.obstacles import axes_of, obstacle_points

OK, WARN, ERROR, STALE = range(4)
UNKNOWN_VARIANCE = 1e6
UINT32, FLOAT32 = 6, 7  # PointField's constants.
UNTURNED = 0, 0, 0, 1


class Messages:
    """`make("package/Type", **fields)` constructs one message of whichever library is in use."""

    def __init__(self, make: Callable[..., Any]) -> None:
        self._make = make

    def detections(self, header: Any, found: Sequence[Detection]) -> Any:
        items = [self._detection(header, item, "", None) for item in found]
        return self._make("vision_msgs/Detection2DArray", header=header, detections=items)

    def tracks(self, header: Any, tracks: Sequence[TrackReport]) -> Any:
        items = [self._detection(header, t, str(t.id), t.place) for t in tracks if t.state.flag]
        return self._make("vision_msgs/Detection2DArray", header=header, detections=items)

    def spatial_header(self, header: Any, result: PipelineResult, world_frame: str) -> Any:
        """The image's stamp, in the frame that the result's positions are in."""
        frame_id = header.frame_id if result.pose is None else world_frame
        return self._make("std_msgs/Header", stamp=header.stamp, frame_id=frame_id)

    def tracks_3d(self, header: Any, result: PipelineResult) -> Any:
        turn, items = Rotation.from_matrix(axes_of(result)).as_quat(), []
        for track in result.tracks:
            if track.position is not None and track.size is not None:
                guess = self._hypothesis(track, track.position, turn, track.covariance)
                size = self.vector("Vector3", track.size)
                bounds = self._make("vision_msgs/BoundingBox3D", center=guess.pose.pose, size=size)
                items.append(
                    self._make(
                        "vision_msgs/Detection3D",
                        header=header,
                        results=[guess],
                        bbox=bounds,
                        id=str(track.id),
                    )
                )
        return self._make("vision_msgs/Detection3DArray", header=header, detections=items)

    def target_pose(self, header: Any, result: PipelineResult, position: np.ndarray) -> Any:
        """It faces away from the camera, as the boxes of `tracks_3d` do."""
        turn = self.vector("Quaternion", Rotation.from_matrix(axes_of(result)).as_quat())
        point = self.vector("Point", position)
        pose = self._make("geometry_msgs/Pose", position=point, orientation=turn)
        return self._make("geometry_msgs/PoseStamped", header=header, pose=pose)

    def obstacles(self, header: Any, result: PipelineResult, seconds: float) -> Any:
        return self.cloud(header, obstacle_points(result, seconds))

    def cloud(self, header: Any, points: np.ndarray) -> Any:
        """From records whose fields have four bytes each."""
        fields = [
            self._make(
                "sensor_msgs/PointField",
                name=name,
                offset=4 * index,
                datatype=UINT32 if name == "id" else FLOAT32,
                count=1,
            )
            for index, name in enumerate(points.dtype.names or ())
        ]
        return self._make(
            "sensor_msgs/PointCloud2",
            header=header,
            height=1,
            width=len(points),
            fields=fields,
            is_bigendian=False,
            point_step=points.itemsize,
            row_step=points.nbytes,
            data=points.view(np.uint8),
            is_dense=True,
        )

    def track_statuses(self, node: str, header: Any, tracks: Sequence[TrackReport]) -> Any:
        """A hidden target is no fault of the robot's, so every level is OK."""
        statuses = [
            self.status(
                f"{node}: track {t.id}", OK, t.state.value, header.frame_id, _track_values(t)
            )
            for t in tracks
        ]
        return self.diagnostics(header, statuses)

    def tracks_summary(
        self, node: str, hardware: str, tracks: Sequence[TrackReport], totals: Counts
    ) -> Any:
        """One status for all tracks, since an aggregator keeps every name that it has seen."""
        counts = Counter(track.state for track in tracks)
        values = {
            f"track {t.id}": f"{t.state} flag={t.state.flag:d} update={t.state.update:d} "
            f"reason={t.reason}"
            for t in tracks
        }
        text = ", ".join(f"{counts[state]} {state}" for state in TrackState)
        return self.status(f"{node}: tracks", OK, text, hardware, values | count_values(totals))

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

    def vector(self, kind: str, values: Iterable[float]) -> Any:
        """A `Point`, `Vector3` or `Quaternion`."""
        return self._make(
            f"geometry_msgs/{kind}", **dict(zip("xyzw", map(float, values), strict=False))
        )

    def _detection(
        self, header: Any, item: Detection | TrackReport, name: str, place: Place | None
    ) -> Any:
        make, box = self._make, item.box
        x, y = map(float, box.centre)
        centre = make(
            "vision_msgs/Pose2D", position=make("vision_msgs/Point2D", x=x, y=y), theta=0.0
        )
        bounds = make(
            "vision_msgs/BoundingBox2D", center=centre, size_x=float(box.w), size_y=float(box.h)
        )
        if place is None:
            guess = self._hypothesis(item, None, UNTURNED, None)
        else:
            guess = self._hypothesis(item, *_pose_of(place))
        return make("vision_msgs/Detection2D", header=header, results=[guess], bbox=bounds, id=name)

    def _hypothesis(
        self,
        item: Detection | TrackReport,
        position: np.ndarray | None,
        turn: Iterable[float],
        covariance: np.ndarray | None,
    ) -> Any:
        make, full = self._make, np.zeros((6, 6))
        if covariance is not None:
            full = np.eye(6) * UNKNOWN_VARIANCE
            full[:3, :3] = covariance
        point = self.vector("Point", (0, 0, 0) if position is None else position)
        pose = make(
            "geometry_msgs/Pose", position=point, orientation=self.vector("Quaternion", turn)
        )
        return make(
            "vision_msgs/ObjectHypothesisWithPose",
            hypothesis=make(
                "vision_msgs/ObjectHypothesis", class_id=item.class_id, score=float(item.score)
            ),
            pose=make("geometry_msgs/PoseWithCovariance", pose=pose, covariance=full.ravel()),
        )


def _pose_of(place: Place) -> tuple[np.ndarray | None, np.ndarray, np.ndarray | None]:
    """In the image's frame: the surface, the shortest turn from z to the ray, the covariance."""
    axes, ray = place.axes, place.axes @ place.ray
    turn = np.array([-ray[1], ray[0], 0, ray[2] + np.linalg.norm(ray)])
    turn /= np.linalg.norm(turn)
    if place.surface is None or place.covariance is None:
        return None, turn, None
    return axes @ place.surface, turn, axes @ place.covariance @ axes.T


def _track_values(track: TrackReport) -> dict[str, object]:
    values: dict[str, object] = {
        "id": track.id,
        "state": track.state.value,
        "flag": int(track.state.flag),
        "update": int(track.state.update),
        "reason": track.reason.value,
        "moving": int(track.moving),
        "confidence": f"{track.confidence:.3f}",
        "response": f"{track.response:.4f}",
        "zones": ";".join(track.zones),
    }
    if track.time_to_contact is not None:
        values["time_to_contact"] = f"{track.time_to_contact:.2f}"
    if track.deformation is not None:
        values["deformation"] = f"{track.deformation:.4f}"
    if place := track.place:
        values |= {"azimuth": f"{place.azimuth:.5f}", "elevation": f"{place.elevation:.5f}"}
        if place.surface is not None:
            values["range"] = f"{np.linalg.norm(place.surface):.3f}"
    for name in ("pixel_velocity", "position", "velocity"):
        if (vector := getattr(track, name)) is not None:
            values |= {f"{name}_{axis}": f"{v:.3f}" for axis, v in zip("xyz", vector, strict=False)}
    return values
