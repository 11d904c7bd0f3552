from pathlib import Path

import numpy as np
import pytest
import yaml
from spatial import MOUNT
from std_msgs.msg import Header

from movdet_ros.core.boxes import Box
from movdet_ros.core.reports import PipelineResult, Place, TrackReport
from movdet_ros.core.state import TrackState
from movdet_ros.nodes.markers import Markers
from movdet_ros.simulation.rendering.parts import placed

TURNED_ROUND = placed((10, 5, 0), np.pi) @ MOUNT


def markers(pose, upright):
    """Of a walker who is 4 m ahead and comes on at 0.8 m/s."""
    camera = np.eye(4) if pose is None else pose
    track = TrackReport(
        1,
        Box(0, 0, 9, 9),
        TrackState.TRACKING,
        1,
        1,
        place=Place(np.array([0, 0, 1.0])),
        position=(camera @ (0, 0, 4, 1))[:3],
        velocity=camera[:3, :3] @ (0, 0, -0.8),
        size=np.array([0.4, 0.5, 1.8]),
    )
    result = PipelineResult([], [track], [], pose=pose)
    return {m.ns: m for m in Markers().update(Header(), result, upright=upright).markers}


def xyz(point):
    return point.x, point.y, point.z


@pytest.mark.parametrize("pose", [None, TURNED_ROUND])
def test_upright_markers_have_the_camera_at_the_origin(pose):
    shown = markers(pose, upright=True)
    assert xyz(shown["boxes"].pose.position) == pytest.approx((4, 0, 0))
    assert xyz(shown["velocities"].points[1]) == pytest.approx((3.2, 0, 0))


def test_a_label_has_its_speed_on_a_second_line_and_clears_its_box():
    shown = markers(TURNED_ROUND, upright=False)
    label = shown["labels"]
    assert xyz(shown["boxes"].pose.position) == pytest.approx((5.8, 5, 1))
    assert label.text == "1 tracking\n0.8 m/s"
    assert label.pose.position.z - label.scale.z > 1 + 1.8 / 2


def test_rviz_turns_with_the_robot_and_keeps_the_names_that_its_layout_refers_to():
    config = yaml.safe_load((Path(__file__).parents[2] / "config/pipeline.rviz").read_text())
    manager = config["Visualization Manager"]
    view, displays = manager["Views"]["Current"], {d["Name"]: d for d in manager["Displays"]}
    assert view["Class"].endswith("/ThirdPersonFollower") and view["Target Frame"] == "base_link"
    layout = bytes.fromhex(config["Window Geometry"]["QMainWindow State"])
    for name, display in displays.items():
        assert (name.encode("utf-16-be") in layout) == display["Class"].endswith("/Image")
    assert displays["Obstacles"]["Topic"]["Value"] == "obstacles"


@pytest.mark.parametrize("upright", [False, True])
def test_a_ray_points_ahead_in_a_frame_that_is_not_optical(upright):
    track = TrackReport(1, Box(0, 0, 9, 9), TrackState.TRACKING, 1, 1, place=Place(np.eye(3)[2]))
    result = PipelineResult([], [track], [], axes=MOUNT[:3, :3])
    ray = Markers().update(Header(), result, upright=upright).markers[0]
    assert xyz(ray.points[1]) == pytest.approx((5, 0, 0))
