import math
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from movdet_ros import Box, TrackState
from movdet_ros.core.camera import Camera, Locator
from movdet_ros.core.errors import InputError
from movdet_ros.core.reports import TrackReport

K = np.array([[400.0, 0, 319.5], [0, 400, 239.5], [0, 0, 1]])


def info(k=K, d=(), model="plumb_bob"):
    roi = SimpleNamespace(x_offset=0, y_offset=0, width=0, height=0)
    p = np.hstack([k * [[2], [2], [1]], np.zeros((3, 1))])
    return SimpleNamespace(
        k=k.ravel(), p=p.ravel(), d=d, distortion_model=model, width=640, height=480, roi=roi
    )


def place(box, depth=None, state=TrackState.TRACKING, locator=None, camera=None, size=(640, 480)):
    track = TrackReport(1, box, state, 1.0, 1.0)
    return (locator or Locator()).locate([track], size, camera or Camera(info(), False), depth)[1]


def test_a_bearing_alone_is_not_metric():
    found = place(Box.around(120, 240, 20, 20))
    assert (found.azimuth, found.elevation) == pytest.approx((math.atan(0.5), 0))
    assert found.position is None
    assert place(Box.around(60, 20, 10, 10), size=(320, 240)).ray == pytest.approx([-0.5, -0.5, 1])


@pytest.mark.parametrize("model", ["plumb_bob", "equidistant"])
def test_lens_distortion_is_undone(model):
    point, zero, d = np.array([[[0.4, -0.3, 1.0]]]), np.zeros(3), np.array([-0.1, 0.02, 0, 0])
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    pixel = project(point, zero, zero, K, d)[0].ravel() + 0.5
    camera = Camera(info(d=d, model=model), rectified=False)
    assert place(Box.around(*pixel, 10, 10), camera=camera).ray == pytest.approx(
        point.ravel(), abs=1e-3
    )


def test_depth_ignores_holes_background_and_whatever_passes_in_front():
    box, locator = Box.around(420, 240, 60, 100), Locator()
    depth = np.full((480, 640), 9.0, np.float32)
    depth[190:290, 411:429] = 4.0
    depth[::3], depth[1::6] = np.nan, 0
    found = place(box, depth, locator=locator)
    assert found.position == pytest.approx([1, 0, 4])
    assert np.all(np.linalg.eigvalsh(found.covariance) > 0)
    assert place(box, np.full_like(depth, 1.5), TrackState.OCCLUDED, locator).position is None
    assert place(box, np.full_like(depth, np.nan)).position is None


def test_an_uncalibrated_camera_gives_no_bearing():
    with pytest.raises(InputError, match="not calibrated"):
        Camera(info(k=np.zeros((3, 3))), rectified=False)
