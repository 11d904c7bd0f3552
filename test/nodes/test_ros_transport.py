"""Large images over DDS: the nodes' own profile, and what they say when frames are lost."""

import array
import os
import time

import cv2
import pytest
from footage import ground
from ros_rig import Rig, wait_until
from sensor_msgs.msg import CompressedImage

from movdet_ros.nodes import dds_profile
from movdet_ros.nodes.dds_profile import PROFILE_VARIABLES, suits_profile


@pytest.fixture
def limit(monkeypatch, tmp_path):
    for name in (*PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS", "RMW_IMPLEMENTATION"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(dds_profile, "BUFFER_LIMIT", file := tmp_path / "rmem_max")
    file.write_text("4194304\n")
    assert suits_profile()
    return file


def test_a_small_kernel_limit_keeps_shared_memory(limit):
    limit.write_text("212992\n")
    assert not suits_profile()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("FASTRTPS_DEFAULT_PROFILES_FILE", "mine.xml"),
        ("FASTDDS_BUILTIN_TRANSPORTS", "LARGE_DATA"),
        ("RMW_IMPLEMENTATION", "rmw_cyclonedds_cpp"),
    ],
)
def test_a_users_own_dds_setup_is_left_alone(limit, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert not suits_profile()


def test_a_profile_in_the_working_folder_is_left_alone(limit):
    limit.with_name("DEFAULT_FASTRTPS_PROFILES.xml").touch()
    assert not suits_profile()


@pytest.mark.skipif(not suits_profile(), reason="the rig's camera has the large segment")
def test_frames_that_dds_loses_are_counted_and_then_taken_compressed():
    large = cv2.resize(ground(), (1920, 1080))
    with Rig() as rig:
        on_defaults = os.environ | {"FASTDDS_BUILTIN_TRANSPORTS": "DEFAULT"}
        nodes = rig.start("tracker", environment=on_defaults, start_from_detections=False)
        rig.connect("tracker", reliable=False)
        rig.ask(ground())
        for _ in range(40):
            rig.camera.publish(rig.image(large))
            time.sleep(0.02)
        time.sleep(0.3)
        rig.ask(ground())
        wait_until(lambda: "Large images" in nodes.log)
        health = rig.await_health("tracker")

        compressed = rig.publisher(CompressedImage, "image/compressed", reliable=False)
        data = array.array("B", cv2.imencode(".jpg", large)[1].tobytes())
        compressed.publish(CompressedImage(header=rig.next_header(), format="jpeg", data=data))
        rig.answer("tracks", rig.stamp)
    assert health["level"] == "1" and "lost on the way" in health["message"]
    assert int(health["lost_frames"]) > 0
    assert int(health["processed_frames"]) + int(health["dropped_frames"]) == 42
