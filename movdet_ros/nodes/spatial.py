"""The optional inputs `camera_info`, `depth` and tf. Nodes of one process share them."""

from __future__ import annotations

import threading
import time
from functools import partial
from typing import Any, ClassVar

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from tf2_msgs.msg import TFMessage

from movdet_ros.core.errors import InputError
from movdet_ros.nodes.images import ImageMessage
from movdet_ros.nodes.subscriptions import MatchedSubscription, publishers_of
from movdet_ros.sources.sensor_inputs import Readings, SensorInputs, SensorSettings

LONGEST_WAIT = 0.1  # Seconds that a frame waits for its depth and pose.
IMPATIENCE = 2.0  # After a wait in vain, no frame waits for this many seconds.
TF_QOS = QoSProfile(depth=100)
STATIC_TF_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class SpatialFeed:
    _open: ClassVar[dict[tuple[object, ...], SpatialFeed]] = {}

    @classmethod
    def shared(cls, node: Node) -> SpatialFeed:
        key = node.context, *map(node.resolve_topic_name, ("camera_info", "depth"))
        if key not in cls._open:
            cls._open[key] = cls(node)
        return cls._open[key]

    def __init__(self, node: Node) -> None:
        self._node, self._inputs, self._arrival = node, SensorInputs(), threading.Condition()
        self._users: dict[Node, bool] = {}
        self._info = MatchedSubscription(node, self._on_info)
        self._depth = MatchedSubscription(node, self._on_depth)
        self._tf: list[Any] = []
        self._waited_in_vain_at = -IMPATIENCE

    def poll(self, user: Node, *, wants_tf: bool = False) -> None:
        """tf can be a robot's busiest topic, so it is taken only with depth or on request."""
        self._users[user], node = wants_tf, self._node
        self._info.follow(CameraInfo, "camera_info")
        raw = node.resolve_topic_name("depth")
        choices = (Image, raw), (CompressedImage, f"{raw}/compressedDepth"), (CompressedImage, raw)
        self._depth.follow(*next((c for c in choices if publishers_of(node, *c)), choices[0]))
        if not self._tf and (self._depth.has_publisher or any(self._users.values())):
            self._tf = [
                node.create_subscription(
                    TFMessage, topic, partial(self._on_tf, qos is STATIC_TF_QOS), qos
                )
                for topic, qos in (("/tf", TF_QOS), ("/tf_static", STATIC_TF_QOS))
            ]

    def leave(self, user: Node) -> None:
        self._users.pop(user, None)
        if not self._users:
            self._info.close()
            self._depth.close()
            while self._tf:
                self._node.destroy_subscription(self._tf.pop())
            self._inputs = SensorInputs()

    def readings(self, picture: ImageMessage, settings: SensorSettings) -> Readings:
        """Runs on a worker's thread."""
        size, now = picture.frame().size, time.monotonic()
        with self._arrival:
            if self._depth.has_publisher and now - self._waited_in_vain_at > IMPATIENCE:
                is_complete = partial(
                    self._inputs.is_complete, picture.header, settings.world_frame
                )
                if not self._arrival.wait_for(is_complete, LONGEST_WAIT):
                    self._waited_in_vain_at = now
            found = self._inputs.readings(picture.header, size, settings)
            if self._depth.has_publisher and not (self._inputs.depths or found.problem):
                return found._replace(problem="depth has a publisher, but none has arrived")
            return found

    def links(self, goal: str, source: str) -> bool:
        with self._arrival:
            try:
                self._inputs.transforms.newest(goal, source)
            except InputError:
                return False
        return True

    def _on_info(self, message: CameraInfo) -> None:
        with self._arrival:
            self._inputs.info = message
            self._arrival.notify_all()

    def _on_depth(self, message: Image | CompressedImage) -> None:
        with self._arrival:
            self._inputs.depths.append(message)
            self._arrival.notify_all()

    def _on_tf(self, is_static: bool, message: TFMessage) -> None:
        with self._arrival:
            self._inputs.transforms.add(message, is_static=is_static)
            self._arrival.notify_all()
