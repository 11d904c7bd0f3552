"""The optional input `objects`: a class detector's boxes, at its own rate and delay."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from rclpy.node import Node
from vision_msgs.msg import Detection2DArray

from movdet_ros.core.boxes import Detection
from movdet_ros.core.stamps import NANOSECONDS, nearest_frame, stamp_of
from movdet_ros.nodes.conversions import detections_of
from movdet_ros.nodes.subscriptions import MatchedSubscription, is_remapped
from movdet_ros.parameters.node_settings import TrackerNodeSettings
from movdet_ros.tracking.manager import TrackManager

YOLO_ROS = "yolo_msgs/msg/DetectionArray"
MOST_WAITING = 64
NEAREST_FRAME = 0.07 * NANOSECONDS  # The boxes of a frame that we dropped serve its neighbour.


class ObjectFeed:
    """`concern` is empty while all is well, and while there is no such input."""

    def __init__(self, node: Node) -> None:
        self._node, self._subscription = node, MatchedSubscription(node, self._on_objects)
        self._waiting: deque[tuple[int, list[Detection]]] = deque(maxlen=MOST_WAITING)
        self._fault, self._heard_at, self._used_at = "", 0.0, time.monotonic()

    def poll(self) -> None:
        topic, kind, self._fault = self._node.resolve_topic_name("objects"), Detection2DArray, ""
        types = [info.topic_type for info in self._node.get_publishers_info_by_topic(topic)]
        if YOLO_ROS in types:
            try:
                kind = import_module("yolo_msgs.msg").DetectionArray
            except ImportError:
                self._fault = (
                    f"{topic} has yolo_ros's messages: source the workspace with yolo_msgs"
                )
        if types:
            self._subscription.follow(kind, "objects")
        else:
            self.close()
        if len(types) > 1:
            self._fault = f"{topic} has {len(types)} publishers, whose boxes displace each other"
        elif types and not (self._subscription.has_publisher or self._fault):
            self._fault = f"{topic} is {types[0]}, and not vision_msgs/msg/Detection2DArray"
        elif not types and is_remapped(self._node, "objects"):
            self._fault = f"no publisher on {topic}"

    def close(self) -> None:
        self._subscription.close()
        self._heard_at = self._used_at = time.monotonic()

    def concern(self, timeout: float) -> str:
        if self._heard_at - self._used_at > timeout:
            return "objects match no buffered frame: check their stamps, or raise buffer_time"
        return self._fault

    def apply(
        self,
        manager: TrackManager,
        times: Sequence[tuple[int, float]],
        size: tuple[int, int],
        settings: TrackerNodeSettings,
    ) -> None:
        """`times` holds each tracked frame's stamp and stream time. Later boxes wait for theirs."""
        for _ in range(len(self._waiting)):
            stamp, found = self._waiting.popleft()
            if stamp > times[-1][0]:
                self._waiting.append((stamp, found))
                continue
            nearest, seconds = nearest_frame(times, stamp)
            if abs(nearest - stamp) <= NEAREST_FRAME and manager.observe_objects(
                without_letterbox(found, settings.objects_letterbox, size), seconds
            ):
                self._used_at = time.monotonic()

    def _on_objects(self, message: Any) -> None:
        # A detector that has paused is not one whose stamps are wrong.
        silence, self._heard_at = time.monotonic() - self._heard_at, time.monotonic()
        self._used_at += silence * (silence > 1)
        self._waiting.append((stamp_of(message.header), detections_of(message)))


def without_letterbox(found: list[Detection], side: int, size: tuple[int, int]) -> list[Detection]:
    """From a square in whose middle the image lies, to the image's pixels."""
    if not side:
        return found
    scale, (dx, dy) = max(size) / side, ((own - max(size)) / 2 for own in size)
    return [each.at(each.box.rescaled(scale, scale).shifted(dx, dy)) for each in found]
