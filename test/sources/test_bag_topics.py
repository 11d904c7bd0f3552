import numpy as np
import pytest
from drivers import DRIVERS, messages, write_messages
from spatial import MOUNT, header, image, make, tf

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


def scan(stamp, metres, frame="laser"):
    """Three beams, of which the middle one points ahead."""
    ranges = np.full(3, metres, np.float32)
    fields = -0.1, 0.1, 0.1, 0, 0, 0.1, 30, ranges, ranges[:0]
    return make("sensor_msgs/LaserScan", header(stamp, frame), *fields)


def cloud(stamp, metres, frame="laser"):
    fields = [make("sensor_msgs/PointField", name, 4 * i, 7, 1) for i, name in enumerate("xyz")]
    data = np.array([metres, 0, 0] * 3, np.float32).view(np.uint8)
    layout = 1, 3, fields, False, 12, 36, data, True
    return make("sensor_msgs/PointCloud2", header(stamp, frame), *layout)


def with_scanner(shot, space=""):
    """A plain camera, and the frame of a scanner that is 0.2 m behind it."""
    frame = robot(shot, space, space, space)
    del frame[space + OAK.depth]
    frame[f"{space}/tf_static"].transforms += tf(0, "base_link", "laser", np.eye(4)).transforms
    return frame


def ahead(found):
    return found.points.returns[1, 2] + 0.2


@pytest.mark.parametrize(
    "topics",
    [
        {"/base_scan": (scan, 3)},
        {"/velodyne_points": (cloud, 3)},
        {"/scan": (scan, 3), "/scan_raw": (scan, 4), "/points": (cloud, 5)},
        {"/lidar": (cloud, 3), "/obstacles": (cloud, 4), "/registered": (cloud, 5, "odom")},
    ],
)
def test_without_depth_a_scan_or_a_cloud_is_taken(tmp_path, shot, topics, caplog):
    sweeps = {name: kind(shot.stamp_ns, *rest) for name, (kind, *rest) in topics.items()}
    found = read(tmp_path, with_scanner(shot), sweeps)
    assert ahead(found) == pytest.approx(3) and np.allclose(found.pose, shot.pose)
    assert not caplog.text


def test_depth_comes_first_unless_the_scan_is_named(tmp_path, shot):
    frame = messages(OAK, shot) | with_scanner(shot) | {"/scan": scan(shot.stamp_ns, 3)}
    assert read(tmp_path, frame).points is None
    footage = open_source(str(tmp_path / "bag"), SourceSettings(depth_topic="scan"))
    (found,) = footage.shots()
    assert found.depth is None and ahead(found) == pytest.approx(3)
    assert (footage.sweeps, footage.has_depth) == ("scan", False)


def test_of_two_like_scanners_the_user_must_name_one(tmp_path, shot, caplog):
    scans = {name: scan(shot.stamp_ns, 3) for name in ("/front/scan", "/rear/scan")}
    assert read(tmp_path, with_scanner(shot), scans).points is None
    assert "depth_topic to one of: /front/scan, /rear/scan" in caplog.text


@pytest.mark.parametrize("other", ["", "/r2"])
def test_another_robots_scan_is_not_taken(tmp_path, shot, other):
    theirs = stranger(shot, other) | {f"{other}/scan": scan(shot.stamp_ns, 3)}
    assert read(tmp_path, theirs, with_scanner(shot, "/r1")).points is None


def test_an_image_that_waits_for_odometry_keeps_its_own_scan(tmp_path, shot):
    frame = with_scanner(shot)
    del frame["/tf"]
    scans = [{"/scan": scan(shot.stamp_ns + n * 25_000_000, 3 + n / 10)} for n in range(40)]
    assert ahead(read(tmp_path, frame, *scans)) == pytest.approx(3)


def test_a_scan_in_an_unknown_frame_leaves_the_camera_alone(tmp_path, shot, caplog):
    found = read(tmp_path, with_scanner(shot), {"/scan": scan(shot.stamp_ns, 3, "elsewhere")})
    assert found.points is None and found.camera and "unknown frame" in caplog.text
