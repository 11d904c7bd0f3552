"""Each driver's frames and encodings. test_ros_launch.py has their topics and launch lines."""

import array

import cv2
import pytest
from drivers import DRIVERS
from footage import walk_frames
from ros_drivers import assert_places_the_crate, connect
from ros_rig import Rig
from sensor_msgs.msg import CompressedImage, Image


@pytest.fixture(scope="module")
def running():
    with Rig() as rig:
        rig.start("detector tracker", "-r", "/tf:=tf", "-r", "/tf_static:=tf_static")
        yield rig, connect(rig, "image", "depth", "camera_info")


@pytest.mark.parametrize("name", DRIVERS)
def test_each_driver_gives_positions_in_odom(running, name):
    assert_places_the_crate(*running, DRIVERS[name])


@pytest.mark.parametrize("remapped", ["image", "image/compressed"])
def test_a_compressed_topic_that_is_named_wins_over_the_raw_one(remapped):
    with Rig() as rig:
        raw = [rig.node.create_publisher(Image, topic, 1) for topic in ("image", "cam/rgb")]
        rig.start("tracker", "-r", f"{remapped}:=cam/rgb/compressed", start_from_detections=False)
        rig.connect("tracker", CompressedImage, "cam/rgb/compressed")
        data = array.array("B", cv2.imencode(".jpg", walk_frames(1)[0])[1].tobytes())
        rig.ask(CompressedImage(header=rig.next_header(), format="jpeg", data=data))
        assert not any(publisher.get_subscription_count() for publisher in raw)
