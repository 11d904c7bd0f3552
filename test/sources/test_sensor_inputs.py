import struct

import cv2
import numpy as np
import pytest
from spatial import MOUNT, OPTICAL, header, image, info, make, tf

from movdet_ros.simulation.rendering.parts import placed
from movdet_ros.simulation.rendering.stage import looking
from movdet_ros.sources.decoding import decode_depth
from movdet_ros.sources.sensor_inputs import SensorInputs, SensorSettings

K, SIZE, NOW = np.array([[50.0, 0, 31.5], [0, 50, 23.5], [0, 0, 1]]), (64, 48), 100 * 10**9


def readings(stamp=NOW, frame_id=OPTICAL, shape=(24, 32), links=()):
    inputs = SensorInputs()
    inputs.info = info(NOW, K, SIZE)
    inputs.depths.append(image(stamp, np.full(shape, 2000, np.uint16), "16UC1", frame_id))
    for message, is_static in links:
        inputs.transforms.add(message, is_static=is_static)
    return inputs.readings(header(NOW), SIZE, SensorSettings())


def test_smaller_depth_a_little_later_is_normal():
    found = readings(NOW + 30_000_000, links=[(tf(NOW, "odom", OPTICAL, MOUNT), False)])
    assert not found.problem and found.depth.mean() == pytest.approx(2)
    assert found.pose == pytest.approx(MOUNT)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"stamp": NOW - 50 * 10**9}, "50.00 s from the image"),
        ({"frame_id": "camera_depth_optical_frame"}, "not registered"),
        ({"shape": (24, 48)}, "not registered"),
    ],
)
def test_depth_that_does_not_fit_leaves_only_bearings(fault, cause):
    found = readings(**fault)
    assert found.depth is None and found.camera and cause in found.problem


def test_two_names_for_one_frame_are_no_fault():
    assert readings(frame_id="twin", links=[(tf(0, OPTICAL, "twin", np.eye(4)), True)]).depth.any()


def test_stale_tf_leaves_the_optical_frame():
    found = readings(links=[(tf(NOW - 2 * 10**9, "odom", OPTICAL, MOUNT), False)])
    assert found.pose is None and found.depth.any() and "stale" in found.problem


def test_compressed_float_depth_is_stored_inverted():
    scale, offset = 100 * 101.0, 1 - 101 * 100 / 10
    codes = np.zeros((16, 16), np.uint16)
    codes[8:] = round(scale / 2.5 + offset)
    data = struct.pack("<iff", 0, scale, offset) + cv2.imencode(".png", codes)[1].tobytes()
    message = make(
        "sensor_msgs/CompressedImage",
        header(0),
        "32FC1; compressedDepth",
        np.frombuffer(data, np.uint8),
    )
    assert decode_depth(message)[[0, 15], 0] == pytest.approx([0, 2.5], abs=0.01)


def test_late_tf_is_passed_on_with_its_age():
    found = readings(links=[(tf(NOW - 3 * 10**8, "odom", OPTICAL, MOUNT), False)])
    assert not found.problem and found.pose is None and found.depth.any()
    assert found.late_pose.age == pytest.approx(0.3) and found.late_pose.pose == pytest.approx(
        MOUNT
    )


@pytest.mark.parametrize("pitch", [0, 0.6, -0.3])
@pytest.mark.parametrize("is_body", [False, True])
def test_a_frame_with_x_ahead_is_told_from_an_optical_one(pitch, is_body):
    inputs, optical = SensorInputs(), looking((1, 2, 1), 0.5, pitch)
    named = optical @ placed((0, 0, 0), MOUNT[:3, :3].T) if is_body else optical
    inputs.info = info(NOW, K, SIZE)
    inputs.info.header.frame_id = "camera"
    inputs.depths.append(image(NOW, np.ones((24, 32), np.uint16), "16UC1", "camera"))
    inputs.transforms.add(tf(NOW, "odom", "camera", named), is_static=False)
    found = inputs.readings(header(NOW, "camera"), SIZE, SensorSettings())
    assert found.camera.has_body_frame == is_body and found.pose == pytest.approx(optical)
