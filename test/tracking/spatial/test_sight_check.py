"""An empty cloud means that a mover could have been seen and ranged."""

import cv2
import numpy as np
import pytest
from footage import noisy
from room import RATE, K, view, walker, with_scan

from movdet_ros import Pipeline
from movdet_ros.core.points import Points
from movdet_ros.core.sight import STARTING
from movdet_ros.simulation.rendering.parts import placed

ONSET, HALF_A_SECOND = 6, RATE // 2


@pytest.fixture(scope="module")
def shared():
    return Pipeline()


@pytest.fixture
def pipeline(shared):
    shared.reset()
    return shared


def filled(level, sigma=1.5, where=np.s_[:]):
    def fault(given, index, _):
        given["frame"] = given["frame"].copy()
        given["frame"][where] = noisy(np.full((240, 320, 3), level), sigma, index)[where]

    return fault


def depth_of(value, where=np.s_[:]):
    return lambda given, *_: given["depth"][where].fill(value)


def frozen(*names):
    return lambda given, _, last: given.update({name: last[name] for name in names})


def blurred(given, index, _):
    given["frame"] = noisy(cv2.GaussianBlur(given["frame"], (0, 0), 9), 1.5, index)


def frozen_under_noise(given, index, last):
    given["frame"] = noisy(last["frame"], 1.5, index)


def in_turn(given, index, _):
    given.update(view(ONSET - 1 - index % 2), seconds=given["seconds"])


def random_depth(given, index, _):
    given["depth"] = np.random.default_rng(index).uniform(0.3, 10, (240, 320))


def mostly_black(given, index, last):
    if index % 4:
        filled(0)(given, index, last)


FAULTS = {
    "black": (filled(0, 0), "black"),
    "dark, with noise": (filled(6, 3), "black"),
    "white": (filled(255), "white"),
    "grey": (filled(110), "blank"),
    "one half covered": (filled(4, where=np.s_[:, :160]), "black"),
    "all but a strip taped": (filled(120, where=np.s_[:, 20:]), "blank"),
    "blurred": (blurred, "blurred"),
    "noise": (filled(100, 12), "noise"),
    "static": (filled(128, 80), "images"),
    "three in four black": (mostly_black, "images"),
    "frozen picture": (frozen("frame"), "frozen"),
    "frozen picture under fresh noise": (frozen_under_noise, "frozen"),
    "frozen depth": (frozen("depth"), "depth: frozen"),
    "both frozen": (frozen("frame", "depth"), "frozen"),
    "two buffers in turn": (in_turn, "frozen"),
    "no depth": (lambda given, *_: given.update(depth=None), "depth: none"),
    "no calibration": (lambda given, *_: given.update(depth=None, camera=None), "calibration"),
    "zeros": (depth_of(0), "depth: readings"),
    "NaN but a speck": (depth_of(np.nan, np.s_[12:]), "depth: readings"),
    "too near": (depth_of(-np.inf), "depth: readings"),
    "a cover": (depth_of(0.08), "depth: readings"),
    "random depth": (random_depth, "depth: its readings are only noise"),
    "65535 mm": (depth_of(65.535), "depth: readings"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_the_cloud_stops_within_half_a_second_and_comes_back(pipeline, name):
    (fault, cause), results, last = FAULTS[name], [], None
    recovers = name in ("black", "frozen picture", "frozen depth", "zeros", "no depth")
    for index in range(ONSET + (24 if recovers else 10)):
        given = view(index, *[walker(index)] * (index >= ONSET))
        if index < ONSET:
            last = given
        elif index < ONSET + 12:
            fault(given, index, last)
        results.append(pipeline.process(**given))
    assert results[0].sight.cause == STARTING.cause and results[ONSET - 1].has_depth
    for result in results[ONSET + HALF_A_SECOND : ONSET + 13]:
        assert not result.has_depth and cause in result.sight.cause
    assert not recovers or (results[-1].has_depth and results[-1].obstacles)


def plain_wall(index):
    given = view(index)
    return given | {
        "frame": noisy(np.full((240, 320, 3), 180), 1.5, index),
        "depth": given["depth"] / 5,
    }


def empty_world(index):
    """A simulator's robot drives over a plain floor under a plain sky."""
    frame, rows = np.full((240, 320, 3), 200, np.uint8), np.arange(240) - 119.5
    frame[120:] = 130
    depth = np.tile(np.where(rows > 10, 250 / rows, np.inf)[:, None], 320)
    return view(index) | {"frame": frame, "depth": depth}


def repeated(index):
    return view(index // 3, walker(index // 3 * 3)) | {"seconds": index / RATE}


def shifted_wall(index):
    given = view(index, noise=0)
    pose = placed((0.048 * min(index, 10), 0, 0))
    return given | {"frame": np.roll(given["frame"], -2 * min(index, 10), 1), "pose": pose}


def with_noisy_depth(index):
    given = view(index, noise=0)
    return given | {
        "depth": given["depth"] + np.random.default_rng(index).normal(0, 0.1, (240, 320))
    }


SIGHTED = {
    "still": view,
    "still and noiseless": lambda i: view(i, noise=0) | {"pose": np.eye(4)},
    "a noiseless walker stops": lambda i: view(i, walker(min(i, 10)), noise=0),
    "a noiseless robot stops": shifted_wall,
    "noise in depth alone": with_noisy_depth,
    "a noisy camera": lambda i: view(i, noise=8),
    "nothing in range": lambda i: view(i) | {"depth": np.full((240, 320), np.inf)},
    "a plain wall close by": plain_wall,
    "an empty world": empty_world,
    "each picture three times": repeated,
    "one black frame": lambda i: (
        view(i) | ({"frame": np.zeros((240, 320, 3), "u1")} if i == 9 else {})
    ),
    "a scan": lambda i: with_scan(view(i, walker(i))),
    "a scan with every third frame": lambda i: (
        with_scan(view(i)) | ({"points": None} if i % 3 else {})
    ),
    "a scan without returns": lambda i: (
        with_scan(view(i)) | {"points": Points(np.empty((0, 3)), 3 * with_scan(view(i))["points"])}
    ),
}


@pytest.mark.parametrize("name", SIGHTED)
def test_these_are_not_blind(pipeline, name):
    causes = [pipeline.process(**SIGHTED[name](index)).sight.cause for index in range(22)]
    assert not any(causes[4:])


def test_odometry_shows_that_a_noiseless_picture_is_frozen_even_after_the_robot_stops(pipeline):
    for index in range(24):
        result = pipeline.process(**view(index, noise=0), pose=placed((0.03 * min(index, 9), 0, 0)))
    assert "frozen" in result.sight.cause


@pytest.mark.parametrize(
    "fault",
    [
        lambda points, first: points[:5],
        lambda points, first: -points,
        lambda points, first: np.full_like(points, np.nan),
        lambda points, first: first,
        lambda points, first: None,
    ],
    ids=["a few beams", "facing back", "NaN", "frozen", "stopped"],
)
def test_a_useless_scan_stops_the_cloud(pipeline, fault):
    first = with_scan(view(0))["points"]
    for index in range(ONSET + HALF_A_SECOND + 1):
        given = with_scan(view(index, *[walker(index)] * (index >= ONSET)))
        if index >= ONSET:
            given["points"] = fault(given["points"], first)
        result = pipeline.process(**given)
    assert result.sight.cause.startswith("scan or points")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"ignore_regions": "0 0 1 0.4; 0 0.4 0.5 0.6"}, "ignore_regions"),
        ({"key_interval": 1.5}, "key_interval"),
        ({"ignore_regions": "0 0.85 1 0.15"}, ""),
    ],
)
def test_settings_that_blind_the_detector(settings, cause):
    pipeline = Pipeline(settings)
    *_, result = (pipeline.process(**view(index)) for index in range(12))
    assert cause in result.sight.cause and result.has_depth == (not cause)


def test_a_camera_alone_has_no_cloud(pipeline):
    result = pipeline.process(view(0)["frame"], 0, camera=K)
    assert not (result.has_depth or result.sight.is_ranged)
