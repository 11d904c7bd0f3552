"""What the detector and the tracker share: from a received image to an observation."""

from __future__ import annotations

import time
from typing import Any, TypeVar

from movdet_ros.core.clock import StreamClock
from movdet_ros.core.observation import Observation
from movdet_ros.nodes.health import RECENT_SECONDS
from movdet_ros.nodes.image_node import ImageNode
from movdet_ros.nodes.images import ImageMessage
from movdet_ros.nodes.spatial import SpatialFeed
from movdet_ros.parameters.node_settings import ObservingNodeSettings
from movdet_ros.sources.stream_check import StreamCheck

S = TypeVar("S", bound=ObservingNodeSettings)
# The first frames may outrun their depth and tf, so a single miss is no concern.
FEWEST_PROBLEMS = 3


class ObservingNode(ImageNode[S]):
    wants_sweeps = False  # Whether `scan` and `points` are of use to it.

    def __init__(self, name: str, defaults: S, **options: Any) -> None:
        super().__init__(name, defaults, **options)
        self.spatial = SpatialFeed.shared(self)

    def wants_tf(self) -> bool:
        return False

    def start(self) -> None:
        self._stream, self._check = StreamClock(), StreamCheck()
        self._problem, self._problem_at, self._problems = "", 0.0, 0
        self._absence, self._complete_at = "", time.monotonic()
        super().start()

    def stop(self) -> None:
        super().stop()
        self.spatial.leave(self)

    def poll(self) -> None:
        self.spatial.poll(self, wants_tf=self.wants_tf(), wants_sweeps=self.wants_sweeps)
        absence, now = self.spatial.absence(sweeps=self.wants_sweeps), time.monotonic()
        self._complete_at = self._complete_at if absence else now
        self._absence = absence * (now - self._complete_at > self.settings.input_timeout)
        if self._absence:
            self.get_logger().warning(self._absence, throttle_duration_sec=30)
        super().poll()

    def concern(self) -> str:
        problem = self._problem * (time.monotonic() - self._problem_at < RECENT_SECONDS)
        return "; ".join(filter(None, (self._check.problem, self._absence, problem)))

    def observe(self, picture: ImageMessage) -> tuple[Observation, bool]:
        """Also says whether the stream has started over."""
        frame = picture.frame()
        tick = self._stream.tick(picture.seconds, frame.size)
        self._check.add(frame, picture.stamp, picture.header.frame_id, restarted=tick.restarted)
        found = self.spatial.readings(picture, self.settings, sweeps=self.wants_sweeps)
        self._problems = (self._problems + 1) * bool(found.problem)
        if self._problems >= FEWEST_PROBLEMS:
            has_range = found.depth is not None or found.points is not None
            lacking = "world frame" if has_range else "positions" if found.camera else "bearings"
            self._problem, self._problem_at = f"no {lacking}: {found.problem}", time.monotonic()
            self.get_logger().warning(self._problem, throttle_duration_sec=30)
        spatial = found.depth, found.camera, found.pose, found.points, found.late_pose
        return Observation(frame, tick.seconds, *spatial), tick.restarted
