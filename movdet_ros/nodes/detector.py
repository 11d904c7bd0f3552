"""The detector node: `image` in, `detections`, `mask` and `debug_maps` out."""

from __future__ import annotations

from typing import Any

from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray

from movdet_ros.detection.base import Detector
from movdet_ros.detection.factory import build_detector
from movdet_ros.nodes.candidates import candidates_message, candidates_topic
from movdet_ros.nodes.conversions import MESSAGES, ignored_entries, image_message
from movdet_ros.nodes.image_node import OUTPUT_DEPTH
from movdet_ros.nodes.images import ImageMessage
from movdet_ros.nodes.observing_node import ObservingNode
from movdet_ros.outputs.drawing import draw_maps
from movdet_ros.parameters.node_settings import DetectorNodeSettings


class DetectorNode(ObservingNode[DetectorNodeSettings]):
    def __init__(self, **options: Any) -> None:
        super().__init__("detector", DetectorNodeSettings(), **options)
        self._detector: Detector | None = None
        self._candidates = self.create_publisher(
            Detection2DArray, candidates_topic(self), OUTPUT_DEPTH
        )
        self._detections = self.create_publisher(Detection2DArray, "detections", OUTPUT_DEPTH)
        self._mask = self.create_publisher(Image, "mask", OUTPUT_DEPTH)
        self._maps = self.create_publisher(Image, "debug_maps", 2)

    def prepare(self, settings: DetectorNodeSettings) -> None:
        if self._detector and self._detector.settings.network() == settings.network():
            self._detector.retune(settings)
            return
        detector = build_detector(settings)
        detector.warm_up()
        self._detector = detector
        self.get_logger().info(f"preset {settings.preset} on {detector.placement}")

    def start(self) -> None:
        assert self._detector
        self._detector.reset()
        super().start()

    def details(self) -> dict[str, object]:
        device = self._detector.placement if self._detector else ""
        return {"device": device, "ignore_regions": self.settings.ignore_regions}

    def on_picture(self, picture: ImageMessage) -> None:
        picture.is_free.clear()
        self.submit(picture, self._detect)

    def _detect(self, picture: ImageMessage) -> None:
        detector, (observation, restarted) = self._detector, self.observe(picture)
        assert detector
        if restarted:
            detector.reset()
        finish = detector.begin(observation)
        picture.is_free.set()
        analysis = finish()
        candidates = candidates_message(picture.header, analysis.candidates)
        candidates.detections += ignored_entries(self.settings.ignored())
        self._candidates.publish(candidates)
        if self._detections.get_subscription_count():
            self._detections.publish(MESSAGES.detections(picture.header, analysis.detections))
        if self._mask.get_subscription_count():
            self._mask.publish(image_message(analysis.mask(), picture.header, "mono8"))
        if self._maps.get_subscription_count():
            self._maps.publish(
                image_message(draw_maps(observation.frame, analysis), picture.header)
            )
