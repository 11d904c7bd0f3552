"""Between rclpy's messages and the package's own types."""

from __future__ import annotations

import array
import math
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from cv_bridge import CvBridge
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import Image, LaserScan, PointCloud2
from std_msgs.msg import Header
from vision_msgs.msg import Detection2D, Detection2DArray

from movdet_ros.core.boxes import MOVING, Box, Detection
from movdet_ros.outputs.messages import Messages


@cache
def _message_type(kind: str) -> Any:
    package, name = kind.split("/")
    return getattr(import_module(f"{package}.msg"), name)


def _make(kind: str, /, **fields: Any) -> Any:
    if "level" in fields:
        fields["level"] = bytes([fields["level"]])
    if isinstance(fields.get("data"), np.ndarray):
        # Any other type is checked byte by byte.
        fields["data"] = array.array("B", fields["data"].tobytes())
    return _message_type(kind)(**fields)


MESSAGES = Messages(_make)
_BRIDGE = CvBridge()
SWEEP_TYPES = {"scan": LaserScan, "points": PointCloud2}
IGNORED = "ignored"  # The id of a candidates' entry that is one of the detector's ignore_regions.


def status_rows(message: DiagnosticArray) -> list[dict[str, str]]:
    """Each status's values by key."""
    return [{pair.key: pair.value for pair in status.values} for status in message.status]


def connected_nodes(message: DiagnosticArray) -> set[str]:
    """Full names of the nodes whose health says that they would answer a frame."""
    rows = zip(message.status, status_rows(message), strict=True)
    return {"/" + s.name.removesuffix(": health") for s, row in rows if row.get("connected") == "1"}


def image_message(picture: np.ndarray, header: Header, encoding: str = "bgr8") -> Image:
    message = _BRIDGE.cv2_to_imgmsg(picture, "passthrough")
    message.encoding = encoding
    message.header = header
    return message


def box_of(detection: Detection2D) -> Box:
    """Also from yolo_ros's message, which has a vector for the size."""
    bounds, centre = detection.bbox, detection.bbox.center.position
    if isinstance(detection, Detection2D):
        return Box.around(centre.x, centre.y, bounds.size_x, bounds.size_y)
    return Box.around(centre.x, centre.y, bounds.size.x, bounds.size.y)


def detection_of(item: Detection2D) -> Detection | None:
    """From any detector: None for a box that is not finite. One without a score counts as sure."""
    box = box_of(item)
    if isinstance(item, Detection2D):
        guesses = [(result.hypothesis.score, result.hypothesis.class_id) for result in item.results]
    else:
        guesses = [(item.score, item.class_name or str(item.class_id))]
    score, class_id = max(guesses, default=(1.0, ""))
    is_finite = all(map(math.isfinite, (*box, score)))
    return Detection(box, min(max(score, 0.0), 1.0), class_id or MOVING) if is_finite else None


def detections_of(message: Detection2DArray) -> list[Detection]:
    return list(filter(None, map(detection_of, message.detections)))


def ignored_entries(regions: list[Box]) -> list[Detection2D]:
    """They have no `results`, and their boxes are in shares of the frame."""
    entries = MESSAGES.detections(Header(), [Detection(box, 0) for box in regions]).detections
    return [Detection2D(id=IGNORED, bbox=entry.bbox) for entry in entries]


def ignored_of(message: Detection2DArray) -> list[Box]:
    boxes = (box_of(item) for item in message.detections if item.id == IGNORED)
    return [box for box in boxes if all(abs(value) < 2 for value in box)]
