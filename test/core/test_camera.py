from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from movdet_ros.core.camera import Camera
from movdet_ros.core.errors import InputError

K = np.array([[400.0, 0, 319.5], [0, 400, 239.5], [0, 0, 1]])


def info(k=K, d=(), model="plumb_bob", roi=(0, 0, 0, 0), binning=(0, 0)):
    roi = SimpleNamespace(
        **dict(zip(("x_offset", "y_offset", "width", "height"), roi, strict=True))
    )
    sizes = {"width": 640, "height": 480, "binning_x": binning[0], "binning_y": binning[1]}
    p = np.hstack([k * [[2, 1, 1], [1, 2, 1], [1, 1, 1]], np.zeros((3, 1))])
    return SimpleNamespace(k=k.ravel(), p=p.ravel(), d=d, distortion_model=model, roi=roi, **sizes)


def test_a_scaled_image_and_a_rectified_one():
    camera = Camera.from_info(info(), (320, 240))
    assert camera.rays(np.array([[60, 20]]))[0] == pytest.approx([-0.5, -0.5, 1])
    rectified = Camera.from_info(info(d=[9], model="omni"), (320, 240), rectified=True)
    assert rectified.rays(np.array([[60, 20]]))[0] == pytest.approx([-0.25, -0.25, 1])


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
        (info(k=K * [[1e-300, 1, 1], [1, 1e-300, 1], [1, 1, 1]]), (640, 480), "focal lengths"),
        (info(k=K * [[1e300, 1, 1], [1, 1e300, 1], [1, 1, 1]]), (640, 480), "number above"),
        (info(k=K.T), (640, 480), "must be fx 0 cx"),
        (info(d=[-1e5, 0, 0, 0]), (640, 480), "cannot be undone"),
        (info(d=[0.1] * 8, model="equidistant"), (640, 480), "at most 4"),
        (info(d=[0.1] * 4, model="double_sphere"), (640, 480), "'double_sphere' is unknown"),
        (info(roi=(400, 0, 320, 240)), (320, 240), "roi"),
        (info(binning=(2, 1)), (640, 480), "is for 320x480"),
    ],
)
def test_a_calibration_that_does_not_fit_is_named(given, size, cause):
    with pytest.raises(InputError, match=cause):
        Camera.from_info(given, size)


@pytest.mark.parametrize("binning", [(0, 0), (2, 1), (1, 2), (4, 2)])
@pytest.mark.parametrize("roi", [(0, 0, 0, 0), (400, 40, 240, 320)])
def test_binning_and_roi_in_any_mix(binning, roi):
    bins, area = np.maximum(binning, 1), roi[2:] if roi[2] else (640, 480)
    camera = Camera.from_info(info(roi=roi, binning=binning), tuple(np.array(area) // bins))
    pixel = (np.array([[520.0, 140]]) - roi[:2]) / bins
    assert camera.rays(pixel)[0] == pytest.approx([0.5, -0.25, 1])


def test_a_fisheye_padded_with_zeros_sees_beyond_90_degrees():
    k, angle = K * [[0.4, 1, 1], [1, 0.4, 1], [1, 1, 1]], np.radians(100)
    camera = Camera.from_info(info(k, [-0.01, *[0] * 7], "Equidistant"), (640, 480))
    pixel = np.array([[320 + 160 * angle * (1 - 0.01 * angle**2), 240]])
    direction = camera.directions(pixel)
    assert direction[0] == pytest.approx([np.sin(angle), 0, np.cos(angle)], abs=1e-4)
    assert camera.pixels(direction) == pytest.approx(pixel, abs=0.01)


def test_a_corner_that_the_model_cannot_reach_has_no_direction():
    camera = Camera.from_info(info(d=[-0.4, 0, 0, 0]), (640, 480))
    middle, corner = camera.directions(np.array([[400.0, 300], [0, 0]]))
    assert np.isfinite(middle).all() and np.isnan(corner).all()
