import cv2
import numpy as np
import pytest
from footage import ground

from movdet_ros.core.frame import Frame
from movdet_ros.core.observation import Observation
from movdet_ros.motion.ego_motion import EgoMotionEstimator
from movdet_ros.motion.settings import MotionSettings


@pytest.mark.parametrize("level", [0, 90])
def test_a_projectors_dots_are_removed_and_do_not_hold_the_flow_back(level):
    grey = cv2.cvtColor(ground(), cv2.COLOR_BGR2GRAY) // 2
    lit = np.random.default_rng(0).random(grey.shape) < 1 / 60
    dots = cv2.convertScaleAbs(cv2.GaussianBlur(np.float32(lit), (0, 0), 0.7), alpha=3 * level)
    estimator = EgoMotionEstimator(MotionSettings())
    for index in range(3):
        image = cv2.add(np.roll(grey, 3 * index, axis=1), dots)
        motion = estimator.estimate(Observation(Frame(image), index / 10))
    assert motion.now.is_speckled == bool(level)
    assert np.median(motion.step.flow.vectors[..., 0]) == pytest.approx(-3, abs=0.3)
