"""The player node: publishes a video, an image folder, a camera, a bag or the built-in scene."""

from __future__ import annotations

import threading
import time
from collections import deque
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.duration import Duration
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from movdet_ros.core.errors import SettingsError
from movdet_ros.core.footage import RecordedFrame
from movdet_ros.core.stamps import NANOSECONDS, stamp_of
from movdet_ros.nodes.conversions import connected_nodes
from movdet_ros.nodes.managed import ManagedNode
from movdet_ros.nodes.observation_publisher import ObservationPublisher
from movdet_ros.nodes.subscriptions import DEPTH, MatchedSubscription
from movdet_ros.nodes.worker import Worker
from movdet_ros.parameters.node_settings import PlayerSettings
from movdet_ros.sources.factory import open_source
from movdet_ros.sources.threads import read_ahead

ANSWER_TOPICS = ("detections", "tracks")
FRAMES_AHEAD = 2
ANSWER_TIMEOUT = 5.0
# Both ends of a connection must have matched, and only one end can be seen from here.
SETTLE_SECONDS = 0.5
LONGEST_PAUSE = 2.0


class PlayerNode(ManagedNode[PlayerSettings]):
    def __init__(self, **options: Any) -> None:
        super().__init__("player", PlayerSettings(), **options)
        self.published = 0
        self.playing_seconds = 0.0
        self._changed = threading.Condition()
        self._connected: set[str] = set()
        self._awaited: dict[str, deque[int]] = {topic: deque(maxlen=100) for topic in ANSWER_TOPICS}
        self._answers = {
            t: MatchedSubscription(self, partial(self._on_answer, t)) for t in ANSWER_TOPICS
        }
        self.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 50)

    def prepare(self, settings: PlayerSettings) -> None:
        if not self.is_active:
            self.footage = open_source(settings.source, settings)
        elif (
            replace(
                self.settings, speed=settings.speed, loop=settings.loop, lockstep=settings.lockstep
            )
            != settings
        ):
            raise SettingsError(
                "only speed, loop and lockstep can change while the player is active"
            )

    def start(self) -> None:
        self._output = ObservationPublisher(self, self.settings, self.footage)
        self._images = self._output.images
        simulated = self.get_parameter("use_sim_time").value
        self._clock_output = self.create_publisher(Clock, "/clock", DEPTH) if simulated else None
        self._stopping = threading.Event()
        self._worker = Worker(lambda: None)
        self._changed = self._worker.changed
        self._worker.submit(self._play)

    def stop(self) -> None:
        self._stopping.set()
        self._worker.stop()
        self._output.close()
        if self._clock_output:
            self.destroy_publisher(self._clock_output)

    def poll(self) -> None:
        if self._worker.failure:
            raise self._worker.failure
        for topic, subscription in self._answers.items():
            subscription.follow(Detection2DArray, topic)

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        self._connected |= connected_nodes(message)

    def _on_answer(self, topic: str, message: Detection2DArray) -> None:
        with self._changed:
            awaited, stamp = self._awaited[topic], stamp_of(message.header)
            for _ in range(awaited.index(stamp) + 1 if stamp in awaited else 0):
                awaited.popleft()
            self._changed.notify_all()

    def _pause(self, seconds: float) -> bool:
        """False when the node is being stopped."""
        with self._changed:
            return not self._changed.wait_for(lambda: not self._worker.running, seconds)

    def _play(self) -> None:
        self._pause(SETTLE_SECONDS)
        names = {
            f"{self.get_namespace().rstrip('/')}/{name}" for name in self.settings.wait_for.split()
        }
        while (missing := names - self._connected) or not self._images.get_subscription_count():
            whom = ", ".join(sorted(missing)) or f"a subscriber on {self._images.topic_name}"
            self.get_logger().info(f"waiting for {whom}", throttle_duration_sec=10)
            if not self._pause(0.1):
                return
        self._pause(SETTLE_SECONDS)
        began = time.monotonic()
        while self._play_once() and self.settings.loop:
            pass
        self._await_answers(0)
        self.playing_seconds = time.monotonic() - began
        if self._worker.running:
            self._images.wait_for_all_acked(Duration(seconds=1))
            self.get_logger().info(f"played {self.published} frames")
            self.is_finished = True

    def _play_once(self) -> bool:
        due, last, offset = time.monotonic(), None, 0
        with closing(read_ahead(self.footage.shots(), self._stopping)) as shots:
            for shot in shots:
                if last is None and not (self.footage.has_clock or self._clock_output):
                    offset = self.get_clock().now().nanoseconds - shot.stamp_ns
                if self.footage.count is not None:
                    gap = (shot.stamp_ns - last) / NANOSECONDS if last is not None else 0.0
                    gap = min(gap, LONGEST_PAUSE) if gap > 0 else 1 / self.footage.rate
                    speed = self.settings.speed
                    due = (
                        max(due + gap / speed, time.monotonic() - gap / speed)
                        if speed
                        else time.monotonic()
                    )
                    self._pause(due - time.monotonic())
                    self._await_answers(FRAMES_AHEAD - 1)
                if not self._worker.running:
                    return False
                last = shot.stamp_ns
                self._publish(shot, shot.stamp_ns + offset)
        return not self._stopping.is_set()

    def _await_answers(self, allowed: int) -> None:
        def caught_up() -> bool:
            heard = [t for t in ANSWER_TOPICS if self._answers[t].has_publisher]
            return not self._worker.running or all(len(self._awaited[t]) <= allowed for t in heard)

        with self._changed:
            if self.settings.lockstep and not self._changed.wait_for(caught_up, ANSWER_TIMEOUT):
                for awaited in self._awaited.values():
                    awaited.clear()

    def _publish(self, shot: RecordedFrame, stamp_ns: int) -> None:
        stamp = Time(sec=stamp_ns // NANOSECONDS, nanosec=stamp_ns % NANOSECONDS)
        header = Header(stamp=stamp, frame_id=shot.frame_id)
        with self._changed:
            for awaited in self._awaited.values():
                awaited.append(stamp_ns)
        if self._clock_output:
            self._clock_output.publish(Clock(clock=stamp))
        self._output.publish(shot, header)
        self.published += 1
