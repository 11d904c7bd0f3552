"""A rendered robot drives by `obstacles` from the real nodes, as under a collision monitor."""

import math
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import pytest
from footage import ground
from ros_rig import Rig, wait_until
from sensor_msgs.msg import CameraInfo, Image, LaserScan, PointCloud2
from spatial import MOUNT, OPTICAL, STORE, image, info, laser_scan, tf
from tf2_msgs.msg import TFMessage

from movdet_ros.core.stamps import stamp_of
from movdet_ros.outputs.obstacles import POINT
from movdet_ros.simulation.rendering import creatures
from movdet_ros.simulation.rendering.palette import Palette
from movdet_ros.simulation.rendering.parts import placed
from movdet_ros.simulation.rendering.shading import Light
from movdet_ros.simulation.rendering.stage import Actor, Lens, Stage
from movdet_ros.simulation.rendering.textures import Textures
from movdet_ros.simulation.scanner import scan_of
from movdet_ros.simulation.scene import hall_of

LENS, STEP, LASER = Lens(320, 192, 200.0), 0.1, placed((0.3, 0, 0.25))
SPEED, TOUCH, NEAREST_DEPTH = 0.8, 0.55, 0.6
# Ahead and to each side of the robot, and the share of its speed that points in there leave.
POLYGONS = (1.0, 0.5, 0.0), (1.8, 0.6, 0.4)
ONSET = 0.5
# Where each walker starts, its velocity, and when it stops.
WALKS = {
    "crosses": ((2.4, 1.5), (0, -0.6), math.inf),
    "comes head-on": ((4.6, 0), (-1.0, 0), 2.4),
    "stops in the way": ((2.6, 1.1), (0, -0.9), 1.2),
    "steps in": ((1.7, 2.0), (0, -1.5), 1.3),
}


class World:
    def __init__(self, rig):
        self.rig, rng = rig, np.random.default_rng(0)
        self.rng, self.walk = rng, WALKS["crosses"]
        palette = Palette(rng, Textures(rng, 3))
        walker = Actor(creatures.person(palette), self._pose, lambda t: self._walked(t) / 1.3)
        light = Light((-0.3, 0.2, 0.93), 0.3, 0.85)
        self.stage = Stage(hall_of(palette), [walker], palette.textures, light)
        self.outputs = {}

    def _walked(self, seconds):
        return math.hypot(*self.walk[1]) * min(seconds, self.walk[2])

    def _pose(self, seconds):
        start, velocity, end = self.walk
        place = np.add(start, np.multiply(velocity, min(seconds, end)))
        return placed((*place, 0), math.atan2(*velocity[::-1]))

    def send(self, topic, message):
        self.outputs[topic].publish(bytes(STORE.serialize_cdr(message, message.__msgtype__)))

    def sense(self, seconds, base):
        light, depth, *_ = self.stage.render(seconds, base @ MOUNT, LENS)
        noise = self.rng.integers(0, 5, light.shape, np.uint8)
        return {
            "image": cv2.add(cv2.convertScaleAbs(light, alpha=255), noise),
            "depth": depth * (depth > NEAREST_DEPTH),
            "scan": scan_of(self.stage, seconds, base @ LASER, base @ MOUNT, self.rng),
        }

    def cloud_for(self, readings, base):
        rig = self.rig
        rig.stamp += round(STEP * 1e9)
        for child, mount in ((OPTICAL, MOUNT), ("laser", LASER)):
            self.send("tf", tf(rig.stamp, "base_link", child, mount))
        self.send("tf", tf(rig.stamp, "odom", "base_link", base))
        self.send("camera_info", info(rig.stamp, LENS.matrix, (LENS.width, LENS.height)))
        if "depth" in self.outputs:
            self.send("depth", image(rig.stamp, readings["depth"], "32FC1"))
        else:
            self.send("scan", laser_scan(rig.stamp, readings["scan"]))
        self.send("image", image(rig.stamp, readings["image"], "bgr8"))
        rig.answer("track_status", rig.stamp)
        rig.answer("tracks", rig.stamp)
        # Topics keep no order among themselves.
        is_due = rig.statuses[f"{rig.namespace[1:]}/tracker: health"]["sight"] == "clear"
        try:
            return wait_until(self._cloud, patience=1.0 if is_due else 0.03)
        except AssertionError:
            return None

    def _cloud(self):
        return next(
            (m for m in self.rig.heard["obstacles"] if stamp_of(m.header) == self.rig.stamp), None
        )

    def drive(self, walk, seconds, fault=lambda readings, last: {}):
        """Returns the robot's speeds. It must not touch the walker, as it would at full speed."""
        self.walk, times = WALKS[walk], np.arange(0, seconds, STEP)
        assert any(self._gap(t, SPEED * t) < TOUCH for t in times)
        self.rig.heard.clear()
        self.rig.stamp += 10**10
        x, speeds, last = 0.0, [], None
        for now in times:
            readings = self.sense(now, base := placed((x, 0, 0)))
            last = readings if now < ONSET else last
            cloud = self.cloud_for(readings | (fault(readings, last) if now >= ONSET else {}), base)
            speeds.append(speed_for(cloud, x))
            x += STEP * speeds[-1]
            assert self._gap(now + STEP, x) > TOUCH, f"touched at {now:.1f} s"
        return speeds

    def _gap(self, seconds, x):
        return math.dist(self._pose(seconds)[:2, 3], (x, 0))


def speed_for(cloud, x):
    if cloud is None:
        return 0.0
    assert cloud.header.frame_id == "odom"
    points = np.frombuffer(cloud.data, POINT)
    ahead, aside = points["x"] - x, abs(points["y"])
    shares = (
        s for far, wide, s in POLYGONS if np.any((ahead > 0) & (ahead < far) & (aside < wide))
    )
    return SPEED * next(shares, 1)


@pytest.fixture(scope="module")
def world():
    with Rig() as rig:
        rig.listen(PointCloud2, "obstacles")
        rules = "/tf:=tf", "/tf_static:=tf_static", "depth:=rgbd/depth", "camera_info:=rgbd/info"
        rig.start("detector tracker", *(word for rule in rules for word in ("-r", rule)))
        yield World(rig)


def test_named_topics_without_a_publisher_are_a_warning(world):
    rig = world.rig
    rig.connect()
    world.outputs["image"] = rig.camera

    def is_warned_of(text):
        rig.ask(ground())
        return text in rig.await_health("tracker")["message"] and text in rig.processes[0].log

    for name, kind, topic in (("camera_info", CameraInfo, "info"), ("depth", Image, "depth")):
        text = f"no publisher of {name} on {rig.namespace}/rgbd/{topic}"
        wait_until(partial(is_warned_of, text), text)
        world.outputs[name] = rig.publisher(kind, f"rgbd/{topic}")
        world.send("camera_info", info(0, LENS.matrix, (LENS.width, LENS.height)))
    world.outputs["tf"] = rig.publisher(TFMessage, "tf")


@pytest.mark.parametrize("walk", ["crosses", "comes head-on", "stops in the way"])
def test_the_robot_drives_and_touches_no_walker(world, walk):
    speeds = world.drive(walk, 3.6)
    assert max(speeds) == SPEED and min(speeds[5:]) < SPEED


def assert_stops_while_blind(world, fault, cause):
    speeds = world.drive("steps in", 1.7, fault)
    assert speeds[round(ONSET / STEP) - 1] == SPEED and not any(
        speeds[round((ONSET + 0.5) / STEP) :]
    )
    health = world.rig.await_health("tracker")
    assert health["level"] != "0" and cause in health["sight"]
    assert f"no obstacles: {health['sight']}" in world.rig.processes[0].log + health["message"]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda readings, _: {"image": readings["image"] // 64}, "black"),
        (lambda readings, _: {"image": readings["image"] | 254}, "white"),
        (lambda _, last: {"image": last["image"]}, "images are frozen"),
        (lambda _, last: {"depth": last["depth"]}, "depth: frozen"),
        (lambda readings, _: {"depth": 0 * readings["depth"]}, "depth: readings"),
    ],
    ids=["black", "white", "frozen picture", "frozen depth", "no depth"],
)
def test_the_robot_stops_while_it_is_blind(world, fault, cause):
    assert_stops_while_blind(world, fault, cause)


def test_a_laser_scanner_does_as_well_as_depth(world):
    world.rig.node.destroy_publisher(world.outputs.pop("depth"))
    world.outputs["scan"] = world.rig.publisher(LaserScan, "scan")
    speeds = world.drive("stops in the way", 5.2)
    assert max(speeds) == SPEED and speeds[-1] == 0
    points = np.frombuffer(world.rig.heard["obstacles"][-1].data, POINT)
    assert np.median(points["x"]) == pytest.approx(2.6, abs=0.3)

    def covered(readings, _):
        return {"scan": replace(readings["scan"], ranges=np.zeros_like(readings["scan"].ranges))}

    assert_stops_while_blind(world, covered, "scan or points")


def test_the_robot_stops_when_the_detector_does(world):
    rig, done = world.rig, []

    def deactivate(*_):
        if not done:
            done.append(rig.set("tracker", "detection_wait", 0.0))
            assert rig.transition("detector", "deactivate")
        return {}

    assert_stops_while_blind(world, deactivate, "is the detector alive")
    assert rig.await_health("detector", message="inactive")["level"] == "1"
