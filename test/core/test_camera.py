from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from movdet_ros.core.camera import Camera
from movdet_ros.core.errors import InputError

K = np.array([[400.0, 0, 319.5], [0, 400, 239.5], [0, 0, 1]])


def info(k=K, d=(), model="plumb_bob"):
    roi = SimpleNamespace(x_offset=0, y_offset=0, width=0, height=0)
    p = np.hstack([k * [[2, 1, 1], [1, 2, 1], [1, 1, 1]], np.zeros((3, 1))])
    return SimpleNamespace(
        k=k.ravel(), p=p.ravel(), d=d, distortion_model=model, width=640, height=480, roi=roi
    )


def test_a_scaled_image_and_a_rectified_one():
    camera = Camera.from_info(info(), (320, 240))
    assert camera.rays(np.array([[60, 20]]))[0] == pytest.approx([-0.5, -0.5, 1])
    assert camera.rectified().rays(np.array([[60, 20]]))[0] == pytest.approx([-0.25, -0.25, 1])


@pytest.mark.parametrize("model", ["plumb_bob", "equidistant"])
def test_lens_distortion_is_undone(model):
    point, zero, d = np.array([[[0.4, -0.3, 1.0]]]), np.zeros(3), np.array([-0.1, 0.02, 0, 0])
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    pixel = project(point, zero, zero, K, d)[0][0] + 0.5
    camera = Camera.from_info(info(d=d, model=model), (640, 480))
    assert camera.rays(pixel) == pytest.approx(point[0], abs=1e-3)


@pytest.mark.parametrize(
    ("given", "size", "cause"),
    [
        (info(k=np.zeros((3, 3))), (640, 480), "not calibrated"),
        (info(d=[np.nan, 0, 0, 0]), (640, 480), "not finite"),
        (info(), (1280, 720), "is for 640x480"),
        (info(k=K * [[2], [2], [1]]), (640, 480), "centre"),
    ],
)
def test_a_calibration_that_does_not_fit_is_named(given, size, cause):
    with pytest.raises(InputError, match=cause):
        Camera.from_info(given, size)
