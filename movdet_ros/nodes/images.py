"""The image input. Nodes of one process share one subscription, and each frame is decoded once."""

from __future__ import annotations

import threading
import time
from typing import Any, ClassVar, Protocol

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image

from movdet_ros.core.frame import Frame
from movdet_ros.core.stamps import NANOSECONDS, stamp_of
from movdet_ros.nodes.raw_loss import RawLoss
from movdet_ros.nodes.subscriptions import MatchedSubscription, is_remapped, publishers_of
from movdet_ros.sources.decoding import IMAGE_TYPES, ImageDecoder


class ImageMessage:
    """A received image. It is decoded when a worker first asks, so a dropped one costs nothing."""

    def __init__(self, message: Image | CompressedImage, decoder: ImageDecoder) -> None:
        self.header = message.header
        self.stamp = stamp_of(message.header)
        self.seconds = self.stamp / NANOSECONDS
        self.arrived = time.monotonic()
        self._message, self._decoder = message, decoder
        self._frame: Frame | None = None
        self._lock = threading.Lock()
        # Clear while a detector of this process has Python work to do on the frame.
        self.is_free = threading.Event()
        self.is_free.set()

    def frame(self) -> Frame:
        with self._lock:
            if self._frame is None:
                self._frame = Frame(self._decoder.decode(self._message))
            return self._frame


class Listener(Protocol):
    def receive(self, picture: ImageMessage) -> None: ...

    def miss(self, count: int) -> None:
        """The camera sent this many frames that never arrived whole."""


class ImageFeed:
    _open: ClassVar[dict[tuple[object, ...], ImageFeed]] = {}

    @classmethod
    def shared(cls, node: Node, transport: str, reliability: str) -> ImageFeed:
        raw, compressed = (node.resolve_topic_name(name) for name in ("image", "image/compressed"))
        if not is_remapped(node, "image/compressed"):
            # ROS remaps whole names only, but users expect this one to follow `image`.
            compressed = raw if raw.endswith("/compressed") else f"{raw}/compressed"
        # image_transport advertises the raw topic too, so a compressed one that was named must win.
        is_raw_named = is_remapped(node, "image")
        is_named = compressed == raw or (compressed != f"{raw}/compressed" and not is_raw_named)
        transport = "compressed" if is_named else transport
        key = node.context, raw, compressed, transport, reliability
        if key not in cls._open:
            cls._open[key] = cls(node, *key[1:])
        return cls._open[key]

    def __init__(
        self, node: Node, raw: str, compressed: str, transport: str, reliability: str
    ) -> None:
        self._node, self._reliability = node, reliability
        self._choices = [(Image, raw)] * (transport != "compressed")
        self._choices += [(CompressedImage, compressed), (CompressedImage, raw)] * (
            transport != "raw"
        )
        self._subscription = MatchedSubscription(node, self._receive, self._miss)
        self._decoder = ImageDecoder()
        self._listeners: list[Listener] = []
        self._spare = MatchedSubscription(node, self._count, self._count_lost)
        self._loss, self._is_auto = RawLoss(), transport == "auto"
        self._kind, self.topic = self._choices[0]

    @property
    def has_publisher(self) -> bool:
        return self._subscription.has_publisher

    def listen(self, listener: Listener) -> None:
        """Call regularly: it also follows the camera's transport and reliability."""
        if listener not in self._listeners:
            self._listeners.append(listener)
        # Compressed frames are small enough to get through where raw ones do not.
        choices = self._choices[::-1] if self._loss.is_lossy else self._choices
        offered = next((choice for choice in choices if publishers_of(self._node, *choice)), None)
        known = self.topic
        self._kind, self.topic = offered or self._choices[0]
        if offered and self.topic != known:
            self._node.get_logger().info(f"taking images from {self.topic}")
        self._subscription.follow(self._kind, self.topic, self._reliability)
        is_raw = self._kind is Image
        if self._is_auto and not is_raw and self._loss.is_on_trial(time.monotonic()):
            self._spare.follow(*self._choices[0], self._reliability)
        elif self._is_auto and is_raw and (self._loss.is_lossy or not offered):
            # The client of a Discovery Server learns only of topics that it subscribes to.
            self._spare.follow(*self._choices[1], self._reliability)
        else:
            self._spare.close()

    def leave(self, listener: Listener) -> None:
        if listener in self._listeners:
            self._listeners.remove(listener)
        if not self._listeners:
            self._subscription.close()
            self._spare.close()

    def image_topics(self) -> list[str]:
        """All that have a publisher, for the user who named a wrong one."""
        return [
            name
            for name, kinds in self._node.get_topic_names_and_types()
            if set(kinds) & set(IMAGE_TYPES)
            and self._node.count_publishers(name)
            and not name.endswith(("/overlay", "/debug_maps", "/mask"))
        ]

    def _receive(self, message: Image | CompressedImage) -> None:
        self._count(message)
        picture = ImageMessage(message, self._decoder)
        for listener in self._listeners:
            listener.receive(picture)

    def _count(self, message: Image | CompressedImage) -> None:
        if isinstance(message, Image):
            self._loss.count_whole()

    def _count_lost(self, _event: Any) -> None:
        self._loss.count_lost(time.monotonic())

    def _miss(self, event: Any) -> None:
        if self._kind is Image:
            self._count_lost(event)
        for listener in self._listeners:
            listener.miss(event.total_count_change)
