from dataclasses import replace

import numpy as np
import pytest
from spatial import MOUNT, OPTICAL, header, info, laser_scan, point_cloud, tf

from movdet_ros.core.points import Scan
from movdet_ros.simulation.rendering.parts import placed
from movdet_ros.sources.sensor_inputs import SensorInputs, SensorSettings

K, SIZE, NOW = np.array([[50.0, 0, 31.5], [0, 50, 23.5], [0, 0, 1]]), (64, 48), 100 * 10**9
RANGES = np.array([np.nan, 0, -np.inf, 3, np.inf, 11, 0.05], np.float32)
SCAN = Scan(RANGES, -0.3, 0.1, 0.1, 10.0, np.eye(4))
CLOUD = np.array([[[4, 1, 0], [np.nan] * 3], [[0, 0, 0], [2, 0, 0.5]]])


def readings(message, frame=OPTICAL, mount=MOUNT):
    inputs = SensorInputs()
    inputs.info = info(NOW, K, SIZE)
    inputs.info.header.frame_id = frame
    inputs.add_sweep(message)
    for child, pose in ((frame, mount), ("laser", placed((0.5, 0, 0.2))), ("lidar", np.eye(4))):
        inputs.transforms.add(tf(0, "base_link", child, pose), is_static=True)
    inputs.transforms.add(tf(NOW, "odom", "base_link", np.eye(4)), is_static=False)
    return inputs.readings(header(NOW, frame), SIZE, SensorSettings())


@pytest.mark.parametrize("camera", [(OPTICAL, MOUNT), ("camera_link", placed((0.2, 0, 1)))])
def test_a_scan_comes_into_the_optical_frame_without_its_marks(camera):
    found = readings(laser_scan(NOW - 10**8, SCAN, time_increment=0.01), *camera)
    assert not found.problem and found.pose == pytest.approx(MOUNT)
    assert found.points.returns == pytest.approx(np.array([[0, 0.8, 3.3]]), abs=1e-5)
    assert len(found.points.open_ends) == 2 and found.points.age == pytest.approx(0.07)


@pytest.mark.parametrize("kind", ["<f4", ">f4", "<f8"])
def test_a_cloud_of_any_layout(kind):
    found = readings(point_cloud(NOW, CLOUD, kind=kind, padding=5))
    assert found.points.returns == pytest.approx(np.array([[-1, 1, 3.8], [0, 0.5, 1.8]]), abs=1e-5)


def cloud(**changes):
    return replace(point_cloud(NOW, CLOUD), **changes)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (laser_scan(NOW, SCAN, "nowhere"), "scan is in an unknown frame"),
        (laser_scan(NOW - 10**9, SCAN), "1.00 s from the image"),
        (laser_scan(NOW, SCAN, ranges=RANGES[:0]), "0 ranges"),
        (laser_scan(NOW, SCAN, ranges=np.ones(200_000, "f4")), "200000 ranges"),
        (laser_scan(NOW, SCAN, angle_max=3.0), "its angles are for 34"),
        (laser_scan(NOW, SCAN, angle_increment=0.0), "radians"),
        (laser_scan(NOW, SCAN, angle_min=np.nan), "radians"),
        (laser_scan(NOW, SCAN, range_max=0.0), "range_max"),
        (cloud(width=2**31), "the limit is"),
        (cloud(height=3), "too few"),
        (cloud(point_step=8), "within its point_step"),
        (cloud(fields=cloud().fields[:3]), "x, y and z"),
        (point_cloud(NOW, 1000 * CLOUD), "in metres"),
    ],
)
def test_a_bad_one_is_refused_and_the_camera_goes_on(message, cause):
    found = readings(message)
    assert found.points is None and found.camera and cause in found.problem
