"""A subscription that takes its reliability from the publisher.

A best-effort subscriber loses nearly all large images from a reliable camera, and a reliable one
hears nothing from a best-effort camera.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

# Its own module has another name on Humble.
from rclpy.subscription import SubscriptionEventCallbacks

DEPTH = 10


class MatchedSubscription:
    """Call `follow` regularly: publishers come and go. `on_lost` gets the middleware's event."""

    def __init__(
        self,
        node: Node,
        callback: Callable[[Any], None],
        on_lost: Callable[[Any], None] | None = None,
        depth: int = DEPTH,
    ) -> None:
        self._node, self._callback, self._depth = node, callback, depth
        self._events = SubscriptionEventCallbacks(message_lost=on_lost)
        self._subscription: Any = None
        self._current: tuple[Any, str, ReliabilityPolicy] | None = None
        self.has_publisher = False

    def follow(self, kind: Any, topic: str, reliability: str = "auto") -> None:
        offers = publishers_of(self._node, kind, self._node.resolve_topic_name(topic))
        best_effort = reliability == "best_effort" or (
            reliability == "auto" and ReliabilityPolicy.BEST_EFFORT in offers
        )
        wanted = (
            kind,
            topic,
            ReliabilityPolicy.BEST_EFFORT if best_effort else ReliabilityPolicy.RELIABLE,
        )
        if wanted != self._current:
            self.close()
            qos = QoSProfile(depth=self._depth, reliability=wanted[2])
            self._subscription = self._node.create_subscription(
                kind, topic, self._callback, qos, event_callbacks=self._events
            )
            self._current = wanted
        self.has_publisher = bool(offers)

    def close(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        self._subscription = self._current = None
        self.has_publisher = False


def publishers_of(node: Node, kind: Any, resolved_topic: str) -> list[ReliabilityPolicy]:
    """The reliability of each publisher of this type."""
    return [
        info.qos_profile.reliability
        for info in node.get_publishers_info_by_topic(resolved_topic)
        if info.topic_type.endswith(f"/{kind.__name__}")
    ]


def is_remapped(node: Node, name: str) -> bool:
    """Whether the user has named a topic for this one."""
    return bool(node.resolve_topic_name(name) != node.resolve_topic_name(name, only_expand=True))
