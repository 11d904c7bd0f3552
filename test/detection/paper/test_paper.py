import numpy as np
import pytest
from footage import frame_with, ground, noisy

from movdet_ros import Box, create_detector
from movdet_ros.detection.paper.box_ascent import ascend
from movdet_ros.detection.paper.probability import (
    colour_probability,
    innermost_point,
    location_probability,
)
from movdet_ros.features.colours import colour_bins

BEFORE, AFTER = Box(120, 90, 48, 64), Box(130, 90, 48, 64)


def test_colour_probability_is_bayes_rule_over_4096_bins():
    image = np.zeros((10, 10, 3), np.uint8)
    image[:2], image[2:4] = (255, 255, 255), (240, 250, 245)
    moving = np.zeros((10, 10), bool)
    moving[0] = True
    bins = colour_bins(image)
    assert set(bins.ravel()) == {0, 4095}
    assert colour_probability(bins, moving)[[0, 3, 9], 0] == pytest.approx([0.25, 0.25, 0])


def test_the_location_map_peaks_where_erosion_ends():
    mask = np.zeros((50, 80), bool)
    mask[10:21, 30:41] = mask[40, :] = True
    centre = innermost_point(mask)
    location = location_probability(mask.shape, centre, (16, 10))
    assert centre == (35.5, 15.5)
    assert location[[15, 15, 25], [35, 51, 35]] == pytest.approx([1, np.exp(-0.5), np.exp(-0.5)])


def test_ascent_climbs_to_the_target_and_can_keep_the_size():
    target = np.zeros((100, 100), np.float32)
    target[30:70, 40:70] = 1
    start, steps = (
        Box(35, 40, 20, 20),
        {"size_reward": 1.0, "rate": 60, "disturbance": 2, "iterations": 200},
    )
    assert ascend(target, start, **steps).iou(Box(40, 30, 30, 40)) > 0.8
    moved = ascend(target, start, **steps, resize=False)
    assert moved[2:] == start[2:] and moved.x > 39


@pytest.mark.parametrize("features", ["layer14", "raw", "layer3+layer14+hog"])
def test_the_preset_gives_one_box_at_the_mover(features):
    detector = create_detector("paper", {"paper.features": features})
    (found,) = detector.detect_pair(frame_with(BEFORE), frame_with(AFTER))
    assert found.box.intersection(AFTER.grown(1.5)).area > 0.5 * min(found.box.area, AFTER.area)


def test_without_optimisation_the_box_is_equation_8():
    analysis = create_detector("paper", {"paper.optimise": False}).analyse_pair(
        frame_with(BEFORE), frame_with(AFTER)
    )
    side = np.sqrt(2 * analysis.maps()["moving area"].sum())
    assert analysis.detections[0].box[2:] == pytest.approx((side, side))


def test_the_relative_threshold_fires_on_noise_as_the_paper_implies():
    assert len(create_detector("paper").detect_pair(ground(), noisy(ground(), 3))) == 1
