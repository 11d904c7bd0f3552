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
from movdet_ros.nodes.dds_profile import PROFILE_VARIABLES, cure_for_lost_frames, suits_profile
from movdet_ros.nodes.raw_loss import RawLoss


@pytest.fixture
def folder(monkeypatch, tmp_path):
    for name in (*PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS", "RMW_IMPLEMENTATION"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(dds_profile, "LEAST_BUFFER", 100_000)
    assert suits_profile()
    return tmp_path


def test_a_stock_kernels_buffer_keeps_shared_memory(folder, monkeypatch):
    monkeypatch.setattr(dds_profile, "LEAST_BUFFER", 4 * 2**20)
    monkeypatch.setattr(dds_profile, "WANTED_BUFFER", 212_992)
    assert not suits_profile()


@pytest.mark.parametrize(
    ("middleware", "words"),
    [
        ("rmw_fastrtps_cpp", "Fast DDS, run `sudo sysctl"),
        ("rmw_cyclonedds_cpp", "SocketReceiveBufferSize"),
        ("rmw_zenoh_cpp", "with rmw_zenoh_cpp"),
    ],
)
def test_the_cure_fits_the_middleware(middleware, words):
    assert words in cure_for_lost_frames(middleware)


def test_an_outage_is_forgiven_steady_loss_is_not_and_failed_trials_grow_rarer():
    loss = RawLoss()
    for frame in range(600):
        loss.count_whole() if frame % 30 else loss.count_lost(0)
    assert not loss.is_lossy
    for frame in range(80):
        loss.count_whole() if frame % 4 else loss.count_lost(0)
    assert loss.is_lossy and not loss.is_on_trial(4) and loss.is_on_trial(5)
    loss.count_lost(5)
    assert not loss.is_on_trial(14) and loss.is_on_trial(15)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("FASTRTPS_DEFAULT_PROFILES_FILE", "mine.xml"),
        ("FASTDDS_BUILTIN_TRANSPORTS", "LARGE_DATA"),
        ("RMW_IMPLEMENTATION", "rmw_cyclonedds_cpp"),
    ],
)
def test_a_users_own_dds_setup_is_left_alone(folder, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert not suits_profile()


def test_a_profile_in_the_working_folder_is_left_alone(folder):
    (folder / "DEFAULT_FASTRTPS_PROFILES.xml").touch()
    assert not suits_profile()


@pytest.mark.skipif(not suits_profile(), reason="the rig's camera has the large segment")
def test_frames_that_dds_loses_are_counted_and_taken_compressed_until_the_loss_has_passed():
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
        wait_until(lambda: "rmem_max" in nodes.log)
        health = rig.await_health("tracker")

        compressed = rig.publisher(CompressedImage, "image/compressed", reliable=False)
        data = array.array("B", cv2.imencode(".jpg", large)[1].tobytes())
        compressed.publish(CompressedImage(header=rig.next_header(), format="jpeg", data=data))
        rig.answer("tracks", rig.stamp)

        def is_raw_again():
            rig.camera.publish(rig.image(ground()))
            time.sleep(0.03)
            return f"taking images from {rig.namespace}/image\n" in nodes.log

        wait_until(is_raw_again, "the return to raw images", 40)
        time.sleep(1)
        rig.ask(ground())
    assert health["level"] == "2" and "lost on the way" in health["message"]
    assert int(health["lost_frames"]) > 0
    assert int(health["processed_frames"]) + int(health["dropped_frames"]) == 42
