"""The tracker's optional inputs, `camera_info` and `depth`, turned into places of tracks."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Sequence

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image

from movdet_ros.core.camera import Camera, Locator, Place
from movdet_ros.core.errors import InputError
from movdet_ros.core.reports import TrackReport
from movdet_ros.media.decoding import decode_depth
from movdet_ros.media.footage import NANOSECONDS
from movdet_ros.node_settings import TrackerNodeSettings
from movdet_ros.nodes.conversions import stamp_of
from movdet_ros.nodes.images import Picture
from movdet_ros.nodes.subscriptions import MatchedSubscription

KEPT_DEPTHS = 10


class SpatialInputs:
    def __init__(self, node: Node) -> None:
        self._logger = node.get_logger()
        self._info: CameraInfo | None = None
        self._depths: deque[Image] = deque(maxlen=KEPT_DEPTHS)
        self._depth_at = -float("inf")
        self._arrival = threading.Condition()
        self._locator = Locator()
        self._info_input = MatchedSubscription(node, self._on_info)
        self._depth_input = MatchedSubscription(node, self._on_depth)

    def poll(self) -> None:
        self._info_input.follow(CameraInfo, "camera_info")
        self._depth_input.follow(Image, "depth")

    def close(self) -> None:
        self._info_input.close()
        self._depth_input.close()

    def locate(
        self, picture: Picture, tracks: Sequence[TrackReport], settings: TrackerNodeSettings
    ) -> dict[int, Place]:
        if self._info is None or not tracks:
            return {}
        try:
            camera = Camera(self._info, settings.rectified)
        except InputError as error:
            self._logger.warning(f"no bearings: {error}", throttle_duration_sec=30)
            return {}
        try:
            depth = self._depth_for(picture, settings)
        except InputError as error:
            self._logger.warning(f"no positions: {error}", throttle_duration_sec=30)
            depth = None
        return self._locator.locate(tracks, picture.frame().size, camera, depth)

    def _depth_for(self, picture: Picture, settings: TrackerNodeSettings) -> np.ndarray | None:
        def gap(message: Image) -> float:
            return abs(stamp_of(message.header) - picture.stamp) / NANOSECONDS

        def is_here() -> bool:
            return (
                stamp_of(self._depths[-1].header) >= picture.stamp or gap(self._depths[-1]) < 0.01
            )

        with self._arrival:
            if time.monotonic() - self._depth_at > settings.input_timeout:
                return None
            self._arrival.wait_for(
                is_here, min(picture.arrived + settings.detection_wait - time.monotonic(), 0.1)
            )
            nearest = min(reversed(self._depths), key=gap)
        if gap(nearest) > settings.depth_tolerance:
            raise InputError(
                f"the nearest depth is {gap(nearest):.3f} s off, above depth_tolerance"
            )
        width, height = picture.frame().size
        if abs(nearest.width * height - nearest.height * width) > 0.02 * nearest.width * height:
            raise InputError(
                f"depth ({nearest.width}x{nearest.height}) is not registered with the image"
            )
        return decode_depth(nearest)

    def _on_info(self, message: CameraInfo) -> None:
        self._info = message

    def _on_depth(self, message: Image) -> None:
        with self._arrival:
            self._depths.append(message)
            self._depth_at = time.monotonic()
            self._arrival.notify_all()
