"""A node that works on images: its input, its worker thread and its health on /diagnostics."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.utilities import get_rmw_implementation_identifier
from std_msgs.msg import Header

from movdet_ros.core.errors import InputError
from movdet_ros.nodes.conversions import MESSAGES
from movdet_ros.nodes.dds_profile import cure_for_lost_frames
from movdet_ros.nodes.health import Health
from movdet_ros.nodes.images import ImageFeed, ImageMessage
from movdet_ros.nodes.managed import ManagedNode
from movdet_ros.nodes.worker import Worker
from movdet_ros.outputs.messages import OK, WARN
from movdet_ros.parameters.node_settings import ImageNodeSettings

S = TypeVar("S", bound=ImageNodeSettings)
OUTPUT_DEPTH = 30


class ImageNode(ManagedNode[S]):
    def __init__(self, name: str, defaults: S, **options: Any) -> None:
        super().__init__(name, defaults, **options)
        self.health = Health(cure_for_lost_frames(get_rmw_implementation_identifier()))
        self.label = self.get_fully_qualified_name().lstrip("/")
        self._feed: ImageFeed | None = None
        self.frame_id = ""
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", OUTPUT_DEPTH)
        self.every(1.0, self.report)

    def on_picture(self, picture: ImageMessage) -> None:
        """Runs on the executor's thread: hand anything slow to `submit`."""
        raise NotImplementedError

    def wants_images(self) -> bool:
        return True

    def is_connected(self) -> bool:
        """Whether a frame published now would be answered."""
        return self.is_active and (
            not self.wants_images() or bool(self._feed and self._feed.has_publisher)
        )

    def details(self) -> dict[str, object]:
        """The node's own entries in its health status."""
        return {}

    def concern(self) -> str:
        """A fault that only this kind of node can see."""
        return ""

    def further_statuses(self) -> list[DiagnosticStatus]:
        return []

    def start(self) -> None:
        self.worker = Worker(self.health.count_dropped)
        self.health.expect_input()

    def stop(self) -> None:
        self._leave_feed()
        self.worker.stop()

    def poll(self) -> None:
        if self.worker.failure:
            raise self.worker.failure
        if not self.wants_images():
            self._leave_feed()
            self.health.expect_input()
            return
        feed = ImageFeed.shared(self, self.settings.transport, self.settings.reliability)
        if feed is not self._feed:
            self._leave_feed()
        self._feed = feed
        feed.listen(self)
        if self.health.silence() > self.settings.input_timeout:
            topics = ", ".join(feed.image_topics()) or "none"
            hint = f"image topics with a publisher: {topics}"
            if feed.has_publisher:
                hint = f"its publisher is silent, or cannot reach this node; {hint}"
            self.get_logger().warning(
                f"no images on {feed.topic}; {hint}", throttle_duration_sec=30
            )

    def submit(self, picture: ImageMessage, work: Callable[[ImageMessage], None]) -> None:
        def job() -> None:
            try:
                picture.frame()
            except InputError as error:
                self.health.count_bad(str(error))
                self.get_logger().warning(f"dropped a frame: {error}", throttle_duration_sec=5)
                return
            work(picture)
            self.health.count_processed(picture.arrived)

        self.worker.submit(job)

    def report(self) -> None:
        level, text = WARN, "inactive"
        if self.is_active:
            level, text = self.health.verdict(
                self.settings, self._feed.topic if self._feed else "image"
            )
            if level <= WARN and (concern := self.concern()):
                level, text = WARN, concern if level == OK else f"{text}; {concern}"
            text = text if self.wants_images() else "idle: no subscriber"
        values = self.health.values() | {"connected": int(self.is_connected())} | self.details()
        own = MESSAGES.status(f"{self.label}: health", level, text, self.frame_id, values)
        header = Header(stamp=self.get_clock().now().to_msg())
        self._diagnostics.publish(MESSAGES.diagnostics(header, [own, *self.further_statuses()]))

    def receive(self, picture: ImageMessage) -> None:
        self.frame_id = picture.header.frame_id
        self.health.count_received()
        self.on_picture(picture)

    def miss(self, count: int) -> None:
        self.health.count_lost(count)
        self.get_logger().warning(self.health.loss_text, throttle_duration_sec=30)

    def _leave_feed(self) -> None:
        if self._feed:
            self._feed.leave(self)
        self._feed = None
