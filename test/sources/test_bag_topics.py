import numpy as np
import pytest
from drivers import DRIVERS, messages, write_messages
from spatial import MOUNT, image, tf

from movdet_ros.simulation.scene import Scene
from movdet_ros.sources.factory import open_source
from movdet_ros.sources.settings import SourceSettings

OAK = DRIVERS["oak"]


@pytest.fixture(scope="module")
def shot():
    return Scene().shot(9)[0]


def read(tmp_path, *frames, **settings):
    bag = write_messages(tmp_path / "bag", frames)
    return list(open_source(str(bag), SourceSettings(**settings)).shots())[-1]


def has_depth_of(found, shot):
    known = shot.depth > 0
    return np.allclose(found.depth[::2, ::2][known], shot.depth[known], atol=0.001)


@pytest.mark.parametrize("name", DRIVERS)
def test_each_drivers_bag_needs_no_setting(tmp_path, shot, name, caplog):
    found = read(tmp_path, messages(DRIVERS[name], shot))
    assert np.array_equal(found.image, shot.image) and has_depth_of(found, shot)
    assert np.allclose(found.pose, shot.pose) and not caplog.text
    assert np.allclose(found.camera.matrix, shot.camera.matrix)


def test_colour_may_have_depth_in_its_name(tmp_path, shot):
    driver = OAK._replace(image="/r200_depth/image_raw", depth="/r200_depth/depth/image_raw")
    found = read(tmp_path, messages(driver, shot))
    assert np.array_equal(found.image, shot.image) and has_depth_of(found, shot)


def test_depth_that_begins_late_is_found(tmp_path, shot):
    frame = messages(OAK, shot)
    assert has_depth_of(read(tmp_path, *[{OAK.info: frame[OAK.info]}] * 400, frame), shot)


@pytest.mark.parametrize("topic", ["/flir/image_raw", "/thermal/image_raw"])
def test_a_thermal_camera_alone_is_the_image(tmp_path, shot, topic):
    found = read(tmp_path, {topic: image(1, shot.image[..., 0] + np.uint16(8000), "16UC1")})
    assert found.image.std() > 5 and found.depth is None


def robot(shot, camera, moving, static):
    """An OAK's messages, with its topics, its /tf and its /tf_static each in a namespace."""
    spaces = {"/tf": moving, "/tf_static": static}
    return {spaces.get(t, camera) + t: message for t, message in messages(OAK, shot).items()}


def stranger(shot, space):
    """Another robot with the same frame names, at odom's origin."""
    return {
        f"{space}/tf": tf(shot.stamp_ns, "odom", "base_link", np.eye(4)),
        f"{space}/tf_static": tf(0, "base_link", OAK.frame, MOUNT),
    }


@pytest.mark.parametrize(
    ("own", "other"),
    [
        (("/r1", "/r1", "/r1"), "/r2"),
        (("/r10", "/r10", "/r10"), "/r1"),
        (("/r1", "/r1", "/r1"), ""),
        (("", "", ""), "/r2"),
        (("/r1", "", ""), "/r2"),
        (("/r1", "/r1", ""), "/r2"),
        (("/r1", "", "/r1"), "/r2"),
    ],
)
def test_of_two_robots_the_cameras_own_gives_the_pose(tmp_path, shot, own, other):
    frame = robot(shot, *own)
    pose = {topic: frame.pop(topic) for topic in list(frame) if "/tf" in topic}
    found = read(tmp_path, pose, stranger(shot, other), frame)
    assert np.allclose(found.pose, shot.pose)


@pytest.mark.parametrize("static", ["", "/r1"])
def test_a_camera_outside_its_robots_namespace(tmp_path, shot, static):
    assert np.allclose(read(tmp_path, robot(shot, "", "/r1", static)).pose, shot.pose)


def test_a_camera_that_may_be_either_robots_gets_no_pose(tmp_path, shot, caplog):
    found = read(tmp_path, stranger(shot, "/r2") | robot(shot, "", "/r1", "/r1"))
    assert found.pose is None and has_depth_of(found, shot)
    assert "/r1/tf, /r1/tf_static, /r2/tf" in caplog.text
