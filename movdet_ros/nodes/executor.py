"""An executor that wakes cheaply for each frame."""

from __future__ import annotations

import math
import time
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.service import Service
from rclpy.waitable import Waitable
from std_srvs.srv import Trigger

SERVICE_SECONDS = 0.15


class FrameExecutor(SingleThreadedExecutor):
    """Looks at parameter and lifecycle services, and at QoS events, only every `SERVICE_SECONDS`.

    rclpy builds its wait set anew for each message, in Python, while the workers wait for the GIL.
    Most of its entries are these. `EventsExecutor` has no wait set, but crashes when a
    subscription with an event callback is destroyed (ros2/rclpy#1644).
    """

    def __init__(self) -> None:
        super().__init__()
        self._served_at, self._is_due = -math.inf, True

    def spin_once(self, timeout_sec: float | None = None) -> None:
        self._is_due = time.monotonic() - self._served_at >= SERVICE_SECONDS
        super().spin_once(timeout_sec)

    def can_execute(self, entity: Any) -> bool:
        # A reset must keep its place among the requests that come on topics.
        is_reset = isinstance(entity, Service) and entity.srv_type is Trigger
        if isinstance(entity, (Service, Waitable)) and not is_reset:
            if not self._is_due:
                return False
            self._served_at = time.monotonic()
        return super().can_execute(entity)
