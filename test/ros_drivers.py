"""Plays a driver's messages to real nodes, whose tf is remapped into the rig's namespace."""

import math

from drivers import messages
from rclpy.qos import DurabilityPolicy, QoSProfile
from ros_rig import wait_until
from sensor_msgs.msg import CameraInfo, Image
from spatial import STORE, drive
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray

CRATE, FRAMES = 2, 20
LATCHED = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def connect(rig, image, depth, info):
    """Publishers for `assert_places_the_crate`."""
    rig.listen(Detection3DArray, "tracks_3d")
    static = rig.node.create_publisher(TFMessage, "tf_static", LATCHED)
    rig.connect(topic=image)
    outputs = rig.publisher(CameraInfo, info), rig.publisher(Image, depth), rig.camera
    moving = rig.publisher(TFMessage, "tf")
    wait_until(static.get_subscription_count, "a subscriber of tf_static")
    return static, moving, *outputs


def assert_places_the_crate(rig, publishers, driver):
    rig.heard.clear()
    topics = "/tf_static", "/tf", driver.info, driver.depth, driver.image
    for shot, _ in drive()[:FRAMES]:
        frame = messages(driver, shot)
        for publisher, message in zip(publishers, map(frame.get, topics), strict=True):
            publisher.publish(bytes(STORE.serialize_cdr(message, message.__msgtype__)))
        rig.answer("tracks", shot.stamp_ns)
    boxes, truth = rig.answer("tracks_3d", shot.stamp_ns), drive()[FRAMES - 1][1][CRATE]
    centres = [item.bbox.center.position for item in boxes.detections]
    assert boxes.header.frame_id == "odom"
    assert min(math.dist((at.x, at.y, at.z), truth.position) for at in centres) < 0.3
