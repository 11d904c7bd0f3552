import cv2
import numpy as np
import pytest
from footage import frame_with, ground, noisy, walk

from movdet_ros import Box, Pipeline
from movdet_ros.core.boxes import Detection
from movdet_ros.core.frame import Frame
from movdet_ros.core.observation import Observation
from movdet_ros.motion.ego_motion import EgoMotionEstimator
from movdet_ros.motion.key_frames import Quiet
from movdet_ros.motion.settings import MotionSettings


def keys(images, rate=30, zoom=1.0):
    estimator = EgoMotionEstimator(MotionSettings(), zoom)
    motions = (estimator.estimate(Observation(Frame(f), i / rate)) for i, f in enumerate(images))
    return [index for index, motion in enumerate(motions) if motion.is_key]


@pytest.mark.parametrize("zoom", [1.0, 1.5])
def test_every_frame_is_a_key_frame_while_something_outruns_the_flow(zoom):
    crossing = [frame_with(Box(26 * index, 100, 18, 30)) for index in range(12)]
    images = [noisy(f, 2, i) for i, f in enumerate([ground()] * 13 + crossing + [ground()] * 9)]
    found = keys(images, zoom=zoom)
    assert found[:5] == [0, 3, 6, 9, 12] and set(range(13, 25)) <= set(found)
    assert found[-1] - found[-2] == 3


def test_a_walker_and_a_scene_that_always_surprises_cost_no_more_key_frames():
    assert len(keys(frame_with(walk(index)) for index in range(30))) <= 11
    rng = np.random.default_rng(0)
    glints = ([Box(*rng.uniform(0, 220, 2), 14, 14) for _ in range(12)] for _ in range(30))
    assert len(keys(frame_with(*boxes) for boxes in glints)) <= 12


@pytest.mark.parametrize("copies", [2, 5, 10])
def test_pictures_that_are_sent_again_are_no_key_frames(copies):
    images = [frame_with(walk(index)) for index in range(8) for _ in range(copies)]
    later = [index for index in keys(images) if index >= copies]
    assert len(later) >= 3 and all(index % copies == 0 for index in later)


def test_a_scene_that_comes_to_rest_keeps_its_key_frames():
    assert len([i for i in keys(frame_with(walk(min(i, 9))) for i in range(25)) if i > 9]) >= 5


def first_track(images, start=0):
    pipeline, quiet = Pipeline(), []
    for index, image in enumerate(images):
        if pipeline.process(noisy(image, 2, index), index / 30).tracks:
            return index - start, quiet
        quiet.append(pipeline.detector.ego_motion.latest.is_quiet)
    return None, quiet


@pytest.mark.parametrize(("speed", "contrast"), [(4, 1), (0.3, 1), (3, 0.2)])
def test_a_quiet_scene_is_not_measured_and_a_mover_is_found_no_later(monkeypatch, speed, contrast):
    movers = (frame_with(Box(-20 + speed * index, 150, 30, 50)) for index in range(45))
    images = [ground()] * 61 + [
        cv2.addWeighted(f, contrast, ground(), 1 - contrast, 0) for f in movers
    ]
    found, quiet = first_track(images, 61)
    assert all(quiet[27:61:3]) and not any(quiet[61:64])
    monkeypatch.setattr(Quiet, "holds", lambda *_: False)
    assert 0 < found <= first_track(images, 61)[0]


def test_a_slow_drift_ends_the_quiet():
    images = [cv2.convertScaleAbs(ground(), beta=max(index - 40, 0) / 4) for index in range(110)]
    found, quiet = first_track(images)
    assert found is None and quiet[39] and not all(quiet[39:][::3])


def steps(images, rate=30, **settings):
    estimator = EgoMotionEstimator(MotionSettings(**settings))
    motions = [estimator.estimate(Observation(Frame(f), i / rate)) for i, f in enumerate(images)]
    return np.diff([index for index, motion in enumerate(motions) if motion.is_key]).tolist()


def gliding(speed, count):
    return [frame_with(Box(20 + speed * index, 90, 50, 70)) for index in range(count)]


@pytest.mark.parametrize(
    ("rate", "first", "later"), [(30, 3, 5), (24, 2, 4), (15, 2, 2), (7, 1, 1)]
)
def test_a_slow_scene_gets_longer_steps_within_a_bound_in_time(rate, first, later):
    found = steps(gliding(1, 2 * rate), rate)
    assert found[:3] == [first] * 3 and max(found) == found[-1] == later


def test_a_brisk_mover_keeps_the_steps_short():
    assert max(steps(gliding(7, 36))) == 3


def test_a_fast_newcomer_does_not_wait_for_a_long_step():
    boxes = [[Box(20 + index, 20, 50, 70)] for index in range(46)]
    for index in range(36, 46):
        boxes[index].append(Box(26 * (index - 35), 150, 18, 30))
    found = steps(frame_with(*each) for each in boxes)
    assert 5 in found and found[-9:] == [1] * 9


def test_an_interval_of_zero_measures_every_frame_of_a_slow_scene():
    assert set(steps(gliding(1, 40), key_interval=0)) == {1}


@pytest.mark.parametrize(("speed", "longest"), [(20, 5), (90, 3)])
def test_a_small_brisk_candidate_keeps_the_steps_short(speed, longest):
    estimator, found = EgoMotionEstimator(MotionSettings()), []
    for index, image in enumerate(gliding(1, 45)):
        if estimator.estimate(Observation(Frame(image), index / 30)).is_key:
            estimator.note_movers([Detection(Box(250, 40, 15, 15), 0.2, velocity=(speed, 0))])
            found.append(index)
    assert max(np.diff(found)) == longest
