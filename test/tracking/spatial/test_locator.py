import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from spatial import drive

from movdet_ros import Box, Detection, Pipeline
from movdet_ros.core.camera import BODY_AXES
from movdet_ros.core.errors import InputError
from movdet_ros.core.frame import Frame
from movdet_ros.core.observation import Observation
from movdet_ros.motion.ego_motion import EgoMotionEstimator
from movdet_ros.motion.settings import MotionSettings
from movdet_ros.outputs.messages import Messages
from movdet_ros.outputs.obstacles import obstacle_points
from movdet_ros.simulation.rendering.parts import placed
from movdet_ros.tracking.manager import TrackManager
from movdet_ros.tracking.manager_settings import ManagerSettings
from movdet_ros.tracking.spatial.ranging import DepthRanger, Gap

CRATE = 2


def follow(count, change=lambda shot: shot):
    """Each frame's result, and the track on the crate, given the true boxes as detections."""
    estimator, manager = EgoMotionEstimator(MotionSettings()), TrackManager(ManagerSettings())
    for shot, truths in drive()[:count]:
        shot = change(shot)
        seen = Observation(Frame(shot.image), shot.seconds, shot.depth, shot.camera, shot.pose)
        found = [Detection(truth.box, 0.9) for truth in truths if truth.visible > 0.5]
        result = manager.step(estimator.estimate(seen), found)
        on_crate = [track for track in result.tracks if track.box.iou(truths[CRATE].box) > 0.5]
        yield result, on_crate[0] if on_crate else None, truths[CRATE]


def measured(depth, box, expected=None, is_clear=True):
    return DepthRanger(depth, (640, 480)).measure(box, expected, is_clear=is_clear)


def test_position_velocity_and_size_in_the_world():
    *_, (result, track, truth) = follow(25)
    error = track.position - truth.position
    assert np.linalg.norm(error) < 0.3 and error @ np.linalg.solve(track.covariance, error) < 7.8
    assert track.velocity == pytest.approx(truth.velocity, abs=0.15)
    assert track.size[1:] == pytest.approx([0.6, 0.8], abs=0.2)
    points = obstacle_points(result, 2.0)
    own = points[points["id"] == track.id]
    assert np.ptp(own["x"]) == pytest.approx(2 * 0.85 + 0.6, abs=0.4) and own["vx"][
        0
    ] == np.float32(track.velocity[0])


def test_without_poses_velocity_is_over_the_ground_along_the_cameras_axes():
    *_, (result, track, truth) = follow(25, lambda shot: shot._replace(pose=None))
    pose = drive()[24][0].pose
    assert result.pose is None and track.velocity == pytest.approx(
        truth.velocity @ pose[:3, :3], abs=0.15
    )
    assert math.dist((pose @ (*track.position, 1))[:3], truth.position) < 0.3


@pytest.mark.parametrize("number", [20, 21])
def test_a_jump_of_the_world_frame_is_no_motion(number):
    jump = placed((3, -2, 0), 0.5)
    frames = list(follow(26, lambda s: s._replace(pose=jump @ s.pose) if s.number > number else s))
    for _, track, truth in frames[number:]:
        assert track.velocity == pytest.approx(jump[:3, :3] @ truth.velocity, abs=0.15)
        assert math.dist(track.position, (jump @ (*truth.position, 1))[:3]) < 0.3


def test_positions_outlive_their_depth_for_a_second_and_tracks_go_on():
    frames = list(follow(45, lambda shot: shot._replace(depth=None) if shot.number > 20 else shot))
    (early, track, truth), (late, last, _) = frames[28], frames[-1]
    assert early.sight.is_ranged and math.dist(track.position, truth.position) < 0.35
    assert not late.sight.is_ranged and last.position is None and abs(last.place.azimuth) < 0.2


def test_depth_ignores_holes_background_and_whatever_passes_in_front():
    box, depth = Box.around(420, 240, 60, 100), np.full((480, 640), 9.0, np.float32)
    depth[190:290, 411:429] = 4.0
    depth[::3] = 0
    assert measured(depth, box).distance == 4
    assert measured(np.full_like(depth, 1.5), box, 4, is_clear=False) is Gap.OTHER
    assert measured(0 * depth, box) is Gap.UNKNOWN


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"camera": None}, "intrinsic"),
        ({"camera": np.full((3, 3), np.nan)}, "finite 3x3"),
        ({"depth": np.ones((180, 320), np.uint16)}, "metres"),
        ({"depth": np.full((180, 320), 2500.0)}, "must be in metres"),
        ({"depth": np.ones((240, 320))}, "not registered"),
        ({"pose": 2 * np.eye(4)}, "rotation"),
    ],
)
def test_bad_inputs_to_the_pipeline_are_named(fault, cause):
    shot = drive()[0][0]
    given = {"depth": shot.depth, "camera": shot.camera.matrix, "pose": shot.pose} | fault
    with pytest.raises(InputError, match=cause):
        Pipeline().process(shot.image, 0, **given)


def test_a_body_frame_gets_its_outputs_along_its_own_axes():
    def in_body_frame(shot):
        return shot._replace(pose=None, camera=replace(shot.camera, has_body_frame=True))

    *_, (result, track, truth) = follow(12, in_body_frame)
    body = drive()[11][0].pose @ placed((0, 0, 0), BODY_AXES)
    assert math.dist((body @ (*track.position, 1))[:3], truth.position) < 0.3
    messages = Messages(lambda _, **fields: SimpleNamespace(**fields))
    surface = messages.tracks(None, [track]).detections[0].results[0].pose.pose.position
    assert math.dist((surface.x, surface.y, surface.z), track.position) < 0.4
    assert abs(track.place.azimuth) < 0.2 and np.ptp(obstacle_points(result, 0)["z"]) > 0.4
