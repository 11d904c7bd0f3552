"""A class detector beside ours, a click, and the pose for a following server, through the nodes."""

import math

import numpy as np
import pytest
from footage import frame_with, walk
from geometry_msgs.msg import Point, PoseStamped
from ros_rig import Rig, boxes_of, header_at, wait_until
from sensor_msgs.msg import CameraInfo, Image
from vision_msgs.msg import Detection2DArray

from movdet_ros import Box, Detection
from movdet_ros.core.stamps import stamp_of
from movdet_ros.nodes.conversions import MESSAGES, status_rows
from movdet_ros.nodes.objects import without_letterbox

PARKED, FOCAL, WALL = Box(200, 40, 70, 40), 300.0, 6.0


@pytest.fixture(scope="module")
def rig():
    with Rig() as rig:
        rig.listen(PoseStamped, "target_pose")
        rig.start()
        rig.connect()
        yield rig


def test_late_objects_name_the_mover_and_faults_of_their_topic_are_warned_of(rig):
    objects, headers = rig.publisher(Detection2DArray, "objects"), []
    for index in range(30):
        tracks = rig.ask(frame_with(walk(index), PARKED))
        headers.append(tracks.header)
        if index % 3 == 2:
            found = [Detection(walk(index - 2), 0.4, "person"), Detection(PARKED, 0.9, "car")]
            objects.publish(MESSAGES.detections(headers[index - 2], found))
    assert [d.results[0].hypothesis.class_id for d in tracks.detections] == ["person"]
    assert boxes_of(tracks)[0].iou(walk(29)) > 0.7
    for topic in ("objects", "detections"):
        rival = rig.node.create_publisher(Detection2DArray, topic, 1)
        wait_until(
            lambda t=topic: f"{t} has 2 publishers" in rig.await_health("tracker")["message"]
        )
        rig.node.destroy_publisher(rival)

    def complains():
        objects.publish(MESSAGES.detections(header_at(5), []))
        rig.ask(frame_with())
        status = rig.statuses.get(f"{rig.namespace[1:]}/tracker: health", {})
        return "objects match no buffered frame" in status.get("message", "")

    wait_until(complains)
    rig.node.destroy_publisher(objects)


def test_a_click_gives_a_pose_that_is_silent_while_the_target_is_lost(rig):
    info, depths = rig.publisher(CameraInfo, "camera_info"), rig.publisher(Image, "depth")
    clicks = rig.publisher(Point, "pick_track")
    rig.start_over()

    def show(box, distance):
        image, depth = rig.image(frame_with(box)), np.full((240, 320), WALL, np.float32)
        depth += np.random.default_rng(rig.stamp).normal(0, 0.01, depth.shape).astype(np.float32)
        if box:
            depth[box.pixels()] -= WALL - distance
        matrix = [FOCAL, 0.0, 159.5, 0.0, FOCAL, 119.5, 0.0, 0.0, 1.0]
        info.publish(CameraInfo(header=image.header, width=320, height=240, k=matrix))
        fields = {"height": 240, "width": 320, "encoding": "32FC1", "step": 1280}
        depths.publish(Image(header=image.header, data=depth.tobytes(), **fields))
        rig.ask(image)
        return status_rows(rig.answer("track_status", stamp_of(image.header)))

    for index in range(20):
        rows = show(walk(index), 4 - index / 30)
    assert not rig.heard["target_pose"]
    assert float(rows[0]["time_to_contact"]) == pytest.approx(4 - 19 / 30, abs=0.3)
    clicks.publish(Point(x=walk(19).centre[0], y=walk(19).centre[1]))
    wait_until(lambda: show(walk(19), 3.4) and rig.heard["target_pose"])
    pose = rig.heard["target_pose"][-1]
    position = pose.pose.position
    assert pose.header.frame_id == "optical" and position.z == pytest.approx(3.5, abs=0.4)
    assert position.x / position.z == pytest.approx((walk(19).centre[0] - 160) / FOCAL, abs=0.03)
    assert math.hypot(*(getattr(pose.pose.orientation, axis) for axis in "xyzw")) == pytest.approx(
        1
    )

    wait_until(lambda: show(None, 0)[0]["state"] == "lost")
    lost_at = rig.stamp
    for _ in range(10):
        show(None, 0)
    absent_until = rig.stamp
    wait_until(
        lambda: show(walk(19), 3.4) and stamp_of(rig.heard["target_pose"][-1].header) > lost_at
    )
    assert not [
        m for m in rig.heard["target_pose"] if lost_at <= stamp_of(m.header) <= absent_until
    ]


def test_boxes_of_a_centred_square_input_come_back_to_the_image():
    (found,) = without_letterbox([Detection(Box(0, 140, 640, 360), 0.5)], 640, (1280, 720))
    assert found.box == (0, 0, 1280, 720)
