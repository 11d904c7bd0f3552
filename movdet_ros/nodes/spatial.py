"""The optional inputs `camera_info`, `depth`, `scan`, `points` and tf, shared within a process."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, LaserScan, PointCloud2
from tf2_msgs.msg import TFMessage

from movdet_ros.core.errors import InputError
from movdet_ros.nodes.conversions import SWEEP_TYPES
from movdet_ros.nodes.images import ImageMessage
from movdet_ros.nodes.subscriptions import MatchedSubscription, is_remapped, publishers_of
from movdet_ros.sources.sensor_inputs import Readings, SensorInputs, SensorSettings

LONGEST_WAIT = 0.1  # Seconds that a frame waits for its depth and pose.
# After so many waits in vain, no frame waits for that input for so many seconds.
MOST_VAIN_WAITS, IMPATIENCE = 4, 2.0
TF_QOS = QoSProfile(depth=100)
STATIC_TF_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
TOPICS = "camera_info", "depth", "scan", "points"


class Patience:
    """Of one input. An input that is always late must not delay every frame."""

    def __init__(self, arrival: threading.Condition) -> None:
        self._arrival, self._misses, self._missed_at = arrival, 0, 0.0

    def wait_for(self, is_here: Callable[[], bool], deadline: float) -> None:
        now = time.monotonic()
        if self._misses >= MOST_VAIN_WAITS and now - self._missed_at < IMPATIENCE:
            self._misses *= not is_here()
        elif self._arrival.wait_for(is_here, deadline - now):
            self._misses = 0
        else:
            self._misses, self._missed_at = self._misses + 1, now


class SpatialFeed:
    _open: ClassVar[dict[tuple[object, ...], SpatialFeed]] = {}

    @classmethod
    def shared(cls, node: Node) -> SpatialFeed:
        key = node.context, *map(node.resolve_topic_name, TOPICS)
        if key not in cls._open:
            cls._open[key] = cls(node)
        return cls._open[key]

    def __init__(self, node: Node) -> None:
        self._node, self._inputs, self._arrival = node, SensorInputs(), threading.Condition()
        self._users: dict[Node, tuple[bool, bool]] = {}
        self._info = MatchedSubscription(node, self._on_info)
        self._depth = MatchedSubscription(node, self._on_depth)
        self._sweep = MatchedSubscription(node, self._on_sweep)
        self._tf: list[Any] = []
        self._for_depth, self._for_pose = Patience(self._arrival), Patience(self._arrival)
        self._topics = {name: node.resolve_topic_name(name) for name in TOPICS}
        self._named = [name for name in TOPICS if is_remapped(node, name)]
        self._sweep_name = "points" if "points" in self._named else "scan"

    def poll(self, user: Node, *, wants_tf: bool = False, wants_sweeps: bool = False) -> None:
        """tf can be a robot's busiest topic, so it is taken only with a range or on request."""
        self._users[user], node = (wants_tf, wants_sweeps), self._node
        self._info.follow(CameraInfo, self._info_topic())
        raw = self._topics["depth"]
        choices = (Image, raw), (CompressedImage, f"{raw}/compressedDepth"), (CompressedImage, raw)
        self._depth.follow(*next((c for c in choices if publishers_of(node, *c)), choices[0]))
        wants_tf, wants_sweeps = map(any, zip(*self._users.values(), strict=True))
        if wants_sweeps and not self._depth.has_publisher:
            self._follow_sweeps()
        else:
            self._sweep.close()
        if not self._tf and (self._depth.has_publisher or self._sweep.has_publisher or wants_tf):
            self._tf = [
                node.create_subscription(
                    TFMessage, topic, partial(self._on_tf, qos is STATIC_TF_QOS), qos
                )
                for topic, qos in (("/tf", TF_QOS), ("/tf_static", STATIC_TF_QOS))
            ]

    def _info_topic(self) -> str:
        """Unless the user has named it, the one beside the image will do."""
        own = self._topics["camera_info"]
        beside = self._node.resolve_topic_name("image").rpartition("/")[0] + "/camera_info"
        if "camera_info" in self._named or own == beside:
            return own
        has_own = publishers_of(self._node, CameraInfo, own)
        return own if has_own and not publishers_of(self._node, CameraInfo, beside) else beside

    def _follow_sweeps(self) -> None:
        """The one that the user has named, or else whichever has a publisher."""
        names = [name for name in SWEEP_TYPES if name in self._named] or list(SWEEP_TYPES)
        offered = (n for n in names if publishers_of(self._node, SWEEP_TYPES[n], self._topics[n]))
        self._sweep_name = next(offered, names[0])
        self._sweep.follow(SWEEP_TYPES[self._sweep_name], self._topics[self._sweep_name])

    def absence(self, *, sweeps: bool) -> str:
        """Names an input that brings nothing, if the user named it or a range sensor offers it."""
        inputs = self._inputs
        if "camera_info" in self._named and inputs.info is None:
            return self._absence("camera_info", self._info, has_come=False)
        depth = self._absence("depth", self._depth, has_come=bool(inputs.depths))
        if depth or self._depth.has_publisher or not sweeps:
            return depth
        return self._absence(self._sweep_name, self._sweep, has_come=bool(inputs.sweeps))

    def _absence(self, name: str, source: MatchedSubscription, *, has_come: bool) -> str:
        if source.has_publisher:
            return "" if has_come else f"{name} has a publisher, but none has arrived"
        return f"no publisher of {name} on {self._topics[name]}" if name in self._named else ""

    def leave(self, user: Node) -> None:
        self._users.pop(user, None)
        if not self._users:
            for source in (self._info, self._depth, self._sweep):
                source.close()
            while self._tf:
                self._node.destroy_subscription(self._tf.pop())
            self._inputs = SensorInputs()

    def readings(
        self, picture: ImageMessage, settings: SensorSettings, *, sweeps: bool
    ) -> Readings:
        """Runs on a worker's thread."""
        size, header = picture.frame().size, picture.header
        deadline = time.monotonic() + LONGEST_WAIT
        with self._arrival:
            inputs = self._inputs
            if self._depth.has_publisher:
                self._for_depth.wait_for(partial(inputs.has_depth, header), deadline)
            if self._depth.has_publisher or (sweeps and self._sweep.has_publisher):
                has_pose = partial(inputs.has_pose, header, settings.world_frame)
                self._for_pose.wait_for(has_pose, deadline)
            return inputs.readings(header, size, settings, sweeps=sweeps)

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

    def _on_sweep(self, message: LaserScan | PointCloud2) -> None:
        with self._arrival:
            self._inputs.add_sweep(message)

    def _on_tf(self, is_static: bool, message: TFMessage) -> None:
        with self._arrival:
            self._inputs.transforms.add(message, is_static=is_static)
            self._arrival.notify_all()
