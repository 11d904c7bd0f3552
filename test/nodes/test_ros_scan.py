import math

import numpy as np
import pytest
from drivers import write_messages
from ros_rig import Rig
from sensor_msgs.msg import PointCloud2
from spatial import MOUNT, OPTICAL, drive, image, info, laser_scan, point_cloud, tf

from movdet_ros.outputs.obstacles import POINT
from movdet_ros.simulation.scene import RATE, Scene

CRATE, FRAMES = 2, 16


def write_bag(path, topic):
    scene, frames = Scene(), []
    for index, (shot, _) in enumerate(drive()[:FRAMES]):
        at, points = shot.stamp_ns, scene.points(index / RATE)
        then = at - round(1e9 * points.age)
        mount = MOUNT @ points.scan.mount
        sweep = laser_scan(then, points.scan)
        if topic == "/points":
            mount, sweep = MOUNT, point_cloud(then, points.returns[None], "laser")
        links = tf(0, "base_link", OPTICAL, MOUNT)
        links.transforms += tf(0, "base_link", "laser", mount).transforms
        frames.append(
            {
                "/tf_static": links,
                "/tf": tf(at, "odom", "base_link", shot.pose @ np.linalg.inv(MOUNT)),
                "/camera_info": info(at, shot.camera.matrix, shot.image.shape[1::-1]),
                topic: sweep,
                "/image": image(at, shot.image, "bgr8"),
            }
        )
    return write_messages(path, frames)


@pytest.fixture(scope="module")
def rig():
    with Rig() as rig:
        rig.listen(PointCloud2, "obstacles")
        rig.start("detector tracker", "-r", "/tf:=tf")
        yield rig


@pytest.mark.parametrize("topic", ["/scan", "/points"])
def test_a_bags_sweeps_go_through_the_player_and_range_the_movers(rig, tmp_path, topic):
    rig.heard.clear()
    bag, (last, truths) = write_bag(tmp_path / "bag", topic), drive()[FRAMES - 1]
    rig.await_health("tracker")
    player = rig.start(
        "player", "-r", "/tf:=tf", source=str(bag), wait_for="detector tracker", speed=0
    )
    assert player.process.wait(120) == 0
    cloud = rig.answer("obstacles", last.stamp_ns)
    points = np.frombuffer(cloud.data, POINT)
    crate = min(points, key=lambda p: math.dist((p["x"], p["y"]), truths[CRATE].position[:2]))
    assert cloud.header.frame_id == "odom"
    assert math.dist((crate["x"], crate["y"]), truths[CRATE].position[:2]) < 0.3
    assert [crate["vx"], crate["vy"]] == pytest.approx(truths[CRATE].velocity[:2], abs=0.3)
