"""Users' requests to the tracker, applied between frames in the order in which they came."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from functools import partial
from typing import Any

from geometry_msgs.msg import Point
from rclpy.node import Node
from std_msgs.msg import String
from std_srvs.srv import Trigger
from vision_msgs.msg import Detection2D

from movdet_ros.core.errors import InputError
from movdet_ros.core.stamps import nearest_frame, stamp_of
from movdet_ros.nodes.conversions import box_of
from movdet_ros.nodes.subscriptions import MatchedSubscription
from movdet_ros.tracking.manager import TrackManager

MOST_WAITING = 1000
TOPICS = {
    "start_track": Detection2D,
    "select_track": String,
    "stop_track": String,
    "pick_track": Point,
}


class Requests:
    def __init__(self, node: Node) -> None:
        self._log = node.get_logger()
        self._waiting: deque[tuple[str, Any]] = deque()
        self._subscriptions = {
            topic: MatchedSubscription(node, partial(self._add, topic), depth=MOST_WAITING)
            for topic in TOPICS
        }
        node.create_service(Trigger, "~/reset", self._on_reset)

    def poll(self) -> None:
        for topic, subscription in self._subscriptions.items():
            subscription.follow(TOPICS[topic], topic)

    def close(self) -> None:
        for subscription in self._subscriptions.values():
            subscription.close()
        while self._waiting:
            self._log.error(f"{self._waiting.popleft()[0]}: refused, since the node is stopping")

    def apply(
        self, manager: TrackManager, times: Sequence[tuple[int, float]], next_stamp: int | None
    ) -> None:
        """`times` holds the stamp and the stream time of each frame that has been tracked.
        `next_stamp` is that of the frame in hand, if there is one."""
        while self._waiting and times:
            topic, message = self._waiting[0]
            stamp = stamp_of(message.header) if topic == "start_track" else 0
            is_early = (
                stamp > times[-1][0] if next_stamp is None else stamp == next_stamp != times[-1][0]
            )
            if stamp and is_early:
                return  # A box waits for its frame, and the later requests for the box.
            self._waiting.popleft()
            try:
                if topic == "start_track":
                    seconds = nearest_frame(times, stamp)[1] if stamp else None
                    name = manager.start(box_of(message), seconds, message.id or None)
                    self._log.info(f"started track {name}")
                elif topic == "pick_track":
                    self._log.info(f"picked track {manager.pick(message.x, message.y)}")
                elif topic == "reset":
                    manager.end_tracks()
                else:
                    (manager.select if topic == "select_track" else manager.stop)(message.data)
            except InputError as error:
                self._log.error(f"{topic}: {error}")

    def _add(self, topic: str, message: Any) -> None:
        if len(self._waiting) < MOST_WAITING:
            self._waiting.append((topic, message))
        else:
            self._log.error(f"{topic}: refused, since {MOST_WAITING} requests wait for a frame")

    def _on_reset(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        response.success = len(self._waiting) < MOST_WAITING
        self._add("reset", request)
        response.message = "all tracks ended" if response.success else "too many requests wait"
        return response
