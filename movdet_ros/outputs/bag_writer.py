"""Writes results to an MCAP bag, with the topics of the nodes and the images' own stamps."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from movdet_ros.core.footage import RecordedFrame
from movdet_ros.core.reports import PipelineResult
from movdet_ros.core.stamps import NANOSECONDS
from movdet_ros.outputs.messages import Messages

VISION_MSGS = {
    "Point2D": "float64 x; float64 y",
    "Pose2D": "Point2D position; float64 theta",
    "BoundingBox2D": "Pose2D center; float64 size_x; float64 size_y",
    "ObjectHypothesis": "string class_id; float64 score",
    "ObjectHypothesisWithPose": "ObjectHypothesis hypothesis; "
    "geometry_msgs/PoseWithCovariance pose",
    "Detection2D": "std_msgs/Header header; ObjectHypothesisWithPose[] results; "
    "BoundingBox2D bbox; string id",
    "Detection2DArray": "std_msgs/Header header; Detection2D[] detections",
    "BoundingBox3D": "geometry_msgs/Pose center; geometry_msgs/Vector3 size",
    "Detection3D": "std_msgs/Header header; ObjectHypothesisWithPose[] results; "
    "BoundingBox3D bbox; string id",
    "Detection3DArray": "std_msgs/Header header; Detection3D[] detections",
}


def typestore() -> Typestore:
    """Jazzy's standard types and vision_msgs."""
    types = get_typestore(Stores.ROS2_JAZZY)
    for name, fields in VISION_MSGS.items():
        types.register(get_types_from_msg(fields.replace("; ", "\n"), f"vision_msgs/msg/{name}"))
    return types


class ResultBag:
    def __init__(self, writer: Writer, world_frame: str, prediction_time: float) -> None:
        self._world_frame, self._prediction_time = world_frame, prediction_time
        self._writer, self._types = writer, typestore()
        self._messages = Messages(self._make)
        self._connections: dict[str, Any] = {}
        self._reported: tuple[object, ...] = ()

    def add(self, shot: RecordedFrame, result: PipelineResult) -> None:
        second, nanosecond = divmod(shot.stamp_ns, NANOSECONDS)
        stamp = self._make("builtin_interfaces/Time", sec=second, nanosec=nanosecond)
        header = self._make("std_msgs/Header", stamp=stamp, frame_id=shot.frame_id)
        tracks, messages = result.reported, self._messages
        self._write("/detections", shot, messages.detections(header, result.detections))
        self._write("/tracks", shot, messages.tracks(header, tracks))
        self._write("/track_status", shot, messages.track_statuses("tracker", header, tracks))
        spatial = messages.spatial_header(header, result, self._world_frame)
        if result.sight.is_ranged:
            self._write("/tracks_3d", shot, messages.tracks_3d(spatial, result))
        if result.sight.is_clear:
            self._write(
                "/obstacles", shot, messages.obstacles(spatial, result, self._prediction_time)
            )
        situation = second, {track.id: track.state.value for track in tracks}, result.counts
        if situation != self._reported:
            self._reported = situation
            summary = messages.tracks_summary("tracker", shot.frame_id, tracks, result.counts)
            self._write("/diagnostics", shot, messages.diagnostics(header, [summary]))

    def _make(self, kind: str, /, **fields: Any) -> Any:
        return self._types.types[kind.replace("/", "/msg/")](**fields)

    def _write(self, topic: str, shot: RecordedFrame, message: Any) -> None:
        kind = message.__msgtype__
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic, kind, typestore=self._types
            )
        self._writer.write(
            self._connections[topic], shot.stamp_ns, self._types.serialize_cdr(message, kind)
        )


@contextmanager
def result_bag(path: Path, world_frame: str, prediction_time: float) -> Iterator[ResultBag]:
    with Writer(path, version=8, storage_plugin=StoragePlugin.MCAP) as writer:
        yield ResultBag(writer, world_frame, prediction_time)
