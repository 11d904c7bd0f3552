"""Publishes a shot as a camera's driver and a robot's odometry would."""

from __future__ import annotations

import array
from typing import Any

import cv2
import numpy as np
from geometry_msgs.msg import Transform, TransformStamped
from rclpy.node import Node
from rclpy.time import Time
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, LaserScan
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from movdet_ros.core.camera import Camera
from movdet_ros.core.footage import Footage, RecordedFrame
from movdet_ros.core.points import Points
from movdet_ros.core.stamps import NANOSECONDS, stamp_of
from movdet_ros.nodes.conversions import MESSAGES, SWEEP_TYPES, image_message
from movdet_ros.nodes.subscriptions import DEPTH
from movdet_ros.parameters.node_settings import PlayerSettings
from movdet_ros.simulation.scanner import below
from movdet_ros.sources.factory import SCANNED_SCENE, SCENE

XYZ = np.dtype([(name, "<f4") for name in "xyz"])


class ObservationPublisher:
    def __init__(self, node: Node, settings: PlayerSettings, footage: Footage) -> None:
        self._node, self._settings = node, settings
        kind, topic = Image, node.resolve_topic_name("image")
        if settings.compressed:
            kind, topic = CompressedImage, f"{topic}/compressed"
        self.images = node.create_publisher(kind, topic, DEPTH)
        topics = {"camera_info": CameraInfo}
        topics |= {"depth": Image, "/tf": TFMessage} if footage.has_depth else {}
        if footage.sweeps:
            topics |= {footage.sweeps: SWEEP_TYPES[footage.sweeps], "/tf": TFMessage}
        self._swept_at = -1
        self._others = {
            name: node.create_publisher(kind, name, DEPTH) for name, kind in topics.items()
        }

    def close(self) -> None:
        for publisher in (self.images, *self._others.values()):
            self._node.destroy_publisher(publisher)

    def publish(self, shot: RecordedFrame, header: Header) -> None:
        """The image goes last, so that it need not wait for the rest."""
        if shot.camera:
            self._others["camera_info"].publish(_info(shot.camera, shot.image.shape, header))
        if shot.pose is not None:
            self._others["/tf"].publish(_tf(shot.pose, header, self._settings.world_frame))
            # rviz2 follows base_link. A bag gets none, since a real robot may be publishing it.
            if self._settings.source in (SCENE, SCANNED_SCENE):
                base = Header(stamp=header.stamp, frame_id="base_link")
                self._others["/tf"].publish(
                    _tf(below(shot.pose, 0.0), base, self._settings.world_frame)
                )
        if shot.depth is not None:
            self._others["depth"].publish(image_message(shot.depth, header, "32FC1"))
        if shot.points and self._is_new(shot.points, header):
            self._publish_sweep(shot.points, header)
        if self._settings.compressed:
            data = array.array("B", cv2.imencode(".jpg", shot.image)[1].tobytes())
            self.images.publish(
                CompressedImage(header=header, format="bgr8; jpeg compressed bgr8", data=data)
            )
        else:
            self.images.publish(image_message(shot.image, header))

    def _is_new(self, points: Points, header: Header) -> bool:
        """One sweep may go with several frames."""
        before, self._swept_at = self._swept_at, stamp_of(header) - round(points.age * NANOSECONDS)
        return abs(self._swept_at - before) > NANOSECONDS // 1000

    def _publish_sweep(self, points: Points, image: Header) -> None:
        stamp, scan = Time(nanoseconds=max(self._swept_at, 0)).to_msg(), points.scan
        if scan is None:
            header = Header(stamp=stamp, frame_id=image.frame_id)
            cloud = np.ascontiguousarray(points.returns).view(XYZ).ravel()
            self._others["points"].publish(MESSAGES.cloud(header, cloud))
            return
        header = Header(stamp=stamp, frame_id=f"{image.frame_id}_scanner")
        self._others["/tf"].publish(_tf(scan.mount, header, image.frame_id))
        self._others["scan"].publish(
            LaserScan(
                header=header,
                angle_min=float(scan.angle_min),
                angle_max=float(scan.angle_min + scan.angle_increment * (len(scan.ranges) - 1)),
                angle_increment=float(scan.angle_increment),
                range_min=float(scan.range_min),
                range_max=float(scan.range_max),
                ranges=array.array("f", scan.ranges.tobytes()),
            )
        )


def _info(camera: Camera, shape: tuple[int, ...], header: Header) -> CameraInfo:
    projection = camera.matrix if camera.projection is None else camera.projection
    model = "rational_polynomial" if len(camera.distortion) > 5 else "plumb_bob"
    return CameraInfo(
        header=header,
        height=shape[0],
        width=shape[1],
        distortion_model="equidistant" if camera.is_fisheye else model,
        d=camera.distortion.tolist(),
        k=camera.matrix.ravel(),
        r=np.eye(3).ravel(),
        p=np.column_stack([projection, np.zeros(3)]).ravel(),
    )


def _tf(pose: np.ndarray, header: Header, world_frame: str) -> Any:
    transform = Transform(
        translation=MESSAGES.vector("Vector3", pose[:3, 3]),
        rotation=MESSAGES.vector("Quaternion", Rotation.from_matrix(pose[:3, :3]).as_quat()),
    )
    parent = Header(stamp=header.stamp, frame_id=world_frame)
    return TFMessage(
        transforms=[
            TransformStamped(header=parent, child_frame_id=header.frame_id, transform=transform)
        ]
    )
