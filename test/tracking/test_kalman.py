import numpy as np
import pytest

from movdet_ros import Box
from movdet_ros.tracking.kalman import Estimate

STILL = np.eye(3)


def settled(speed=60):
    estimate = Estimate.at(Box(0, 0, 20, 40), 0.05)
    for step in range(1, 21):
        estimate = estimate.predicted(0.1, STILL).updated(Box(speed * step / 10, 0, 20, 40), 0.05)
    return estimate


def test_it_learns_the_velocity_and_keeps_the_cameras_motion_out_of_it():
    pan = np.array([[1, 0, -30], [0, 1, 5], [0, 0, 1.0]])
    ahead = settled().predicted(0.5, pan)
    assert ahead.velocity == pytest.approx((60, 0), abs=1)
    assert ahead.box == pytest.approx((120, 5, 20, 40), abs=1)


def test_a_box_on_a_crowd_moves_it_little():
    assert settled(0).predicted(0.1, STILL).updated(Box(0, 0, 60, 40), 0.05).box.w < 23


def test_an_unknown_camera_widens_the_gate():
    aside = Box(15, 0, 20, 40)
    known, unknown = (
        settled(0).predicted(0.2, c).mahalanobis_squared(aside, 0.05) for c in (STILL, None)
    )
    assert unknown < 0.6 * known


def test_a_box_that_the_camera_leaves_far_behind_stays_finite():
    turning = np.array([[1.05, 0, 30], [0, 1.05, 0], [-1e-4, 0, 1.0]])
    estimate = settled()
    for _ in range(300):
        estimate = estimate.predicted(0.1, turning)
    assert np.isfinite(estimate.axes).all() and abs(estimate.box.x) < 1e5


def test_a_new_track_starts_at_the_velocity_of_a_mover_that_outruns_its_width():
    ahead = Estimate.at(Box(0, 0, 30, 70), 0.05, (1500, 0)).predicted(1 / 30, STILL)
    assert ahead.box.x == pytest.approx(50, abs=5)
