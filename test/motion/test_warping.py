import cv2
import numpy as np
import pytest

from movdet_ros.motion.warping import are_inside, places_under, remapped, sampled, warp
from movdet_ros.motion.working_image import grid, planes_of

RNG = np.random.default_rng(0)
IMAGE = cv2.GaussianBlur(RNG.integers(0, 256, (48, 64, 3), np.uint8), (0, 0), 1)


@pytest.mark.parametrize("kind", [np.uint8, np.float32])
@pytest.mark.parametrize("cells", [(12, 16), (48, 64), (96, 128)])
def test_a_warp_is_opencvs_for_a_flow_of_any_resolution(kind, cells):
    flow = cv2.resize(RNG.normal(0, 20, (6, 8, 2)).astype(np.float32), cells[::-1])
    wanted = remapped(IMAGE.astype(kind), grid((64, 48), 1) + cv2.resize(flow, (64, 48)) / 2)
    found = warp(planes_of(IMAGE).astype(kind), flow, (128, 96))
    assert found.dtype == kind and abs(found - planes_of(wanted).astype(float)).max() <= 1.5


def test_places_that_are_no_numbers_or_far_away_take_an_edge_pixel():
    places = np.float32([[[np.nan, np.inf, -np.inf, 1e30]], [[np.nan, np.inf, 0, -1e30]]])
    grey = IMAGE[..., 0]
    assert sampled(grey, places).tolist() == [[grey[0, 0], grey[-1, -1], grey[0, 0], grey[0, -1]]]


def test_a_homography_moves_the_pixels_and_takes_some_out_of_the_map():
    homography = np.array([[1.0, 0.02, 5], [0, 1, 0], [1e-4, 0, 1]])
    places = places_under(homography, (48, 64))
    wanted = cv2.perspectiveTransform(grid((64, 48), 1), homography)
    assert places == pytest.approx(planes_of(wanted), abs=1e-3)
    assert are_inside(places)[:, :55].all() and not are_inside(places)[:, 61:].any()
