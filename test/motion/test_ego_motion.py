import cv2
import numpy as np
import pytest
from footage import frame_with, ground, noisy
from spatial import drive

from movdet_ros.core.boxes import Box
from movdet_ros.core.frame import Frame
from movdet_ros.core.observation import Observation
from movdet_ros.motion.background import Background
from movdet_ros.motion.ego_motion import EgoMotionEstimator
from movdet_ros.motion.epipolar import AHEAD, fit_epipolar
from movdet_ros.motion.flow import FlowEstimator, length
from movdet_ros.motion.plane import is_still
from movdet_ros.motion.settings import MotionSettings
from movdet_ros.motion.working_image import planes_of


def motions(images, rate=30, **settings):
    estimator = EgoMotionEstimator(MotionSettings(**settings))
    return [
        estimator.estimate(Observation(Frame(image), i / rate)) for i, image in enumerate(images)
    ]


@pytest.fixture
def pan(scene):
    world = scene.render(1)
    return lambda speed, count=7: [
        world[100:340, speed * i :][:, :320].copy() for i in range(count)
    ]


@pytest.mark.parametrize(("rate", "every"), [(7, 1), (25, 2), (30, 3), (60, 5)])
def test_key_frames_are_chosen_by_time(pan, rate, every):
    assert [i for i, m in enumerate(motions(pan(0, 11), rate)) if m.is_key] == list(
        range(0, 11, every)
    )


@pytest.mark.parametrize("speed", [1, 14])
def test_a_pan_is_measured_in_every_frame(pan, speed):
    for motion in motions(pan(speed))[1:]:
        assert motion.valid and motion.camera @ (160, 120, 1) == pytest.approx(
            [160 - speed, 120, 1], abs=0.4
        )


def test_a_camera_at_rest_is_exactly_so_and_a_blank_wall_is_invalid(pan):
    assert all(
        m.valid and is_still(m.camera)
        for m in motions(noisy(f, 2, i) for i, f in enumerate(pan(0)))[1:]
    )
    assert not any(motion.valid for motion in motions([np.full((240, 320), 90, np.uint8)] * 4))


@pytest.mark.parametrize(("rows", "regions"), [(60, ""), (170, "0 0.29 1 0.71")])
def test_the_robots_body_is_not_the_world(pan, rows, regions):
    images = pan(3)
    for image in images:
        image[-rows:] = cv2.resize(noisy(np.full((30, 40, 3), 128), 50), (320, rows))
    shift = motions(images, ignore_regions=regions)[-1].camera @ (160, 40, 1)
    assert shift[0] / shift[2] == pytest.approx(157, abs=0.5)


def test_a_corrupt_frame_is_passed_over_and_a_cut_starts_anew(pan):
    images = pan(1)
    found = motions([*images[:3], np.roll(images[3], 90, axis=1), *images[4:]], rate=10)
    assert [m.is_corrupt for m in found] == [False] * 3 + [True] + [False] * 3
    assert found[4].camera[0, 2] == pytest.approx(-2, abs=0.3)
    *_, doubted, anew, onward = motions(
        [*images[:3], *(255 - image for image in images[3:6])], rate=10
    )
    assert doubted.is_corrupt and anew.is_key and not anew.step and onward.step


def test_travel_is_found_with_and_without_depth():
    estimator, (first, _), (second, truths) = (
        EgoMotionEstimator(MotionSettings()),
        drive()[10],
        drive()[13],
    )
    for shot in (first, second):
        step = estimator.estimate(
            Observation(Frame(shot.image), shot.seconds, shot.depth, shot.camera)
        ).step
    true = np.linalg.solve(first.pose, second.pose)
    assert step.rigid.transform == pytest.approx(true, abs=0.015)
    epipolar = fit_epipolar(estimator.latest.now, step.flow.vectors, step.matches, AHEAD)
    assert epipolar.direction @ true[:3, 3] > 0.97 * np.linalg.norm(true[:3, 3])
    unexplained = length(epipolar.unexplained)
    rows, cols = unexplained.shape
    crossing = truths[0].box.grown(0.5).rescaled(cols / 640, rows / 360).pixels()
    assert np.median(unexplained) < 0.2 < unexplained[crossing].max()


def test_the_background_follows_the_light_and_forgets_what_has_left(pan):
    empty = planes_of(cv2.resize(pan(0)[0], (160, 120)))
    taken = empty.copy()
    taken[:, 40:70, 60:80] = 250
    background = Background(taken)
    ghost = background.compare(empty, np.eye(3), 0.1, 20)
    assert ghost.change[55, 70] > 40 and ghost.edges[55, 60] < 0
    for _ in range(5):
        background.compare(empty, np.eye(3), 0.1, 20)
    bands = 0.8 + 0.1 * np.sin(np.arange(120) / 6)[:, None]
    assert (
        np.percentile(
            background.compare((empty * bands).astype(np.uint8), np.eye(3), 0.1, 20).change, 99
        )
        < 8
    )


def test_two_estimators_of_one_process_measure_the_flow_once(monkeypatch):
    calls, estimate = [], FlowEstimator.estimate
    monkeypatch.setattr(
        FlowEstimator,
        "estimate",
        lambda *given, **more: calls.append(1) or estimate(*given, **more),
    )
    estimators = [EgoMotionEstimator(MotionSettings()) for _ in range(2)]
    for index in range(4):
        frame = Frame(np.roll(ground(), 3 * index, axis=1))
        first, second = (each.estimate(Observation(frame, index / 10)) for each in estimators)
    assert len(calls) == 3 and first.valid and np.array_equal(first.camera, second.camera)


def test_a_mover_before_a_standing_camera_is_not_explained_as_parallax():
    estimator = EgoMotionEstimator(MotionSettings())
    for index in range(2):
        seen = Observation(Frame(frame_with(Box(30 + 6 * index, 20, 40, 100))), index / 10)
        motion = estimator.estimate(seen)
    fitted = fit_epipolar(motion.now, motion.step.flow.vectors, motion.step.matches, AHEAD)
    assert np.median(length(fitted.unexplained)[8:18, 11:17]) > 2
