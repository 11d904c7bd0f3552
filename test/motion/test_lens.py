import cv2
import numpy as np
import pytest
from footage import ground

from movdet_ros.core.camera import Camera
from movdet_ros.core.frame import Frame
from movdet_ros.core.observation import Observation
from movdet_ros.motion.ego_motion import EgoMotionEstimator
from movdet_ros.motion.epipolar import AHEAD, fit_epipolar
from movdet_ros.motion.flow import length
from movdet_ros.motion.lens import lens_of
from movdet_ros.motion.settings import MotionSettings
from movdet_ros.motion.working_image import grid

SIZE = 320, 240
MATRIX = np.array([[190.0, 0, 162], [0, 190, 118], [0, 0, 1]])
BARREL = Camera(MATRIX, np.array([-0.2, 0.04, 0.002, 0, 0]))
FISHEYE = Camera(MATRIX, np.array([0.02, 0, 0, 0]), True)


@pytest.mark.parametrize("camera", [BARREL, FISHEYE])
def test_points_go_to_the_pinhole_and_back(camera):
    lens, points = lens_of(camera, MATRIX, SIZE), grid(SIZE, 2).reshape(-1, 2).astype(float)
    straight = lens.undistorted(points)
    rays = np.column_stack([straight, np.ones(len(points))]) @ np.linalg.inv(MATRIX).T
    project = cv2.fisheye.projectPoints if camera.is_fisheye else cv2.projectPoints
    seen = project(rays[:, None], np.zeros(3), np.zeros(3), MATRIX, camera.distortion)[0][:, 0]
    assert abs(seen - points).max() < 0.05 and abs(lens.distorted(straight) - points).max() < 0.01


def test_rays_past_a_right_angle_give_finite_points():
    matrix = np.diag([0.45, 0.45, 1]) @ MATRIX + np.outer((88, 66, 0), (0, 0, 1))
    lens, points = lens_of(FISHEYE, matrix, SIZE), grid(SIZE, 4)
    back = lens.distorted(lens.undistorted(points))
    within = length(points - np.float32(matrix[:2, 2])) < 1.25 * matrix[0, 0]
    assert np.isfinite(back).all() and length(back - points)[within].max() < 0.05


@pytest.mark.parametrize("camera", [BARREL, FISHEYE])
def test_a_turn_behind_a_distorting_lens_leaves_no_flow_unexplained(camera):
    paper = cv2.resize(np.tile(ground(), (2, 2, 1)), None, fx=2, fy=2)
    rays = camera.rays(grid(SIZE, 1).reshape(-1, 2) + 0.5)
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    estimator = EgoMotionEstimator(MotionSettings())
    for seconds in (0, 0.1):
        x, y, z = (rays @ cv2.Rodrigues(np.array([0, 0.5 * seconds, 0]))[0].T).T
        places = np.float32([640 + 300 * np.arctan2(x, z), 480 + 300 * np.arcsin(y)])
        image = cv2.remap(paper, *places.reshape(2, 240, 320), cv2.INTER_LINEAR)
        depth = np.float32(4 * rays[:, 2]).reshape(240, 320)
        motion = estimator.estimate(Observation(Frame(image), seconds, depth, camera))
    step, inner = motion.step, np.s_[2:-2, 4:-4]
    off_line = fit_epipolar(motion.now, step.flow.vectors, step.matches, AHEAD).unexplained
    rigid = cv2.resize(step.rigid.flow, (80, 60))
    for rest in (step.flow.vectors - step.plane_flow, step.flow.vectors - rigid, off_line):
        assert np.percentile(length(rest)[inner], 80) < 0.4
    assert np.linalg.norm(step.rigid.transform[:3, 3]) < 0.01
