"""`detections/candidates`: what our detector tells our tracker beyond its `detections`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from rclpy.node import Node
from std_msgs.msg import Header
from vision_msgs.msg import Detection2D, Detection2DArray

from movdet_ros.core.boxes import Detection
from movdet_ros.nodes.conversions import MESSAGES, detection_of

UNMEASURED = "unmeasured"  # The id of the one empty entry for a frame between key frames.


def candidates_topic(node: Node) -> str:
    """It follows a remapping of `detections`."""
    return f"{node.resolve_topic_name('detections')}/candidates"


def candidates_message(header: Header, found: Sequence[Detection] | None) -> Detection2DArray:
    """A velocity goes into the pose's x and y, and z is 1 if there is one."""
    if found is None:
        return Detection2DArray(header=header, detections=[Detection2D(id=UNMEASURED)])
    message = MESSAGES.detections(header, found)
    for item, detection in zip(message.detections, found, strict=True):
        if detection.velocity:
            item.results[0].pose.pose.position = MESSAGES.vector("Point", (*detection.velocity, 1))
    return message


def candidates_of(message: Detection2DArray) -> list[Detection] | None:
    found = []
    for item in message.detections:
        if item.id == UNMEASURED:
            return None
        if (detection := detection_of(item)) and item.results:
            point = item.results[0].pose.pose.position
            is_measured = point.z == 1 and abs(point.x) + abs(point.y) < 1e6
            found.append(replace(detection, velocity=(point.x, point.y) if is_measured else None))
    return found
