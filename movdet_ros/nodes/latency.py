"""Measures the time from a published image to its `tracks` message, with real nodes over DDS."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import rclpy
import yaml
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from movdet_ros.core.errors import MovdetError
from movdet_ros.core.footage import stamp_at
from movdet_ros.core.stamps import NANOSECONDS, stamp_of
from movdet_ros.nodes.conversions import connected_nodes, image_message
from movdet_ros.nodes.isolation import private_ros_environment
from movdet_ros.parameters.parameter_file import Configuration

START_SECONDS = 120


def measure_latency(
    images: Sequence[np.ndarray], rate: float, settings: Configuration, together: bool
) -> tuple[list[float], int]:
    """Milliseconds per answered frame, and how many frames the detector or the tracker missed."""
    os.environ.update(private_ros_environment())
    with ExitStack() as stack:
        file = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "parameters.yaml"
        sections = {"detector": settings.detector, "tracker": settings.tracker}
        values = {
            n: {"ros__parameters": {k: v for k, _, v in s.entries()}} for n, s in sections.items()
        }
        file.write_text(yaml.safe_dump(values))
        for names in (
            [["detector", "tracker", "overlay"]] if together else [["detector"], ["tracker"]]
        ):
            command = [sys.executable, "-m", "movdet_ros", "nodes", "--only", *names]
            process = subprocess.Popen(
                [*command, "--ros-args", "--params-file", file, "--log-level", "error"]
            )
            stack.callback(process.wait)
            stack.callback(process.terminate)
        rclpy.init(args=[])
        stack.callback(rclpy.try_shutdown)
        return _Probe().measure(images, rate)


class _Probe:
    def __init__(self) -> None:
        self._node = node = rclpy.create_node("latency_probe")
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self._ready: set[str] = set()
        self._detected: set[int] = set()
        self._tracked: dict[int, float] = {}
        self._camera = node.create_publisher(Image, "image", 10)
        node.create_subscription(
            DiagnosticArray, "/diagnostics", lambda m: self._ready.update(connected_nodes(m)), 50
        )
        node.create_subscription(Detection2DArray, "detections", self._on_detections, 50)
        node.create_subscription(Detection2DArray, "tracks", self._on_tracks, 50)

    def measure(self, images: Sequence[np.ndarray], rate: float) -> tuple[list[float], int]:
        deadline = time.monotonic() + START_SECONDS
        while not self._ready >= {"/detector", "/tracker"}:
            if time.monotonic() > deadline:
                raise MovdetError(f"the nodes did not start within {START_SECONDS} s")
            self._spin_until(time.monotonic() + 0.5)
        sent, began = {}, time.monotonic() + 1
        for number, image in enumerate(images, 1):
            second, nanosecond = divmod(stamp := stamp_at(number, rate), NANOSECONDS)
            message = image_message(image, Header(stamp=Time(sec=second, nanosec=nanosecond)))
            self._spin_until(began + number / rate)
            sent[stamp] = time.monotonic()
            self._camera.publish(message)
        self._spin_until(time.monotonic() + 1)
        self._node.destroy_node()
        if not self._tracked:
            raise MovdetError("the tracker answered no frame")
        latencies = [1000 * (at - sent[stamp]) for stamp, at in self._tracked.items()]
        return latencies, len(sent) - len(self._detected & set(self._tracked))

    def _on_detections(self, message: Detection2DArray) -> None:
        self._detected.add(stamp_of(message.header))

    def _on_tracks(self, message: Detection2DArray) -> None:
        self._tracked[stamp_of(message.header)] = time.monotonic()

    def _spin_until(self, deadline: float) -> None:
        while (left := deadline - time.monotonic()) > 0:
            self._executor.spin_once(timeout_sec=left)
