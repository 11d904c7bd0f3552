"""Every mover is in the cloud, and never at the background's distance."""

import numpy as np
import pytest
from room import WALL, nearest, view, walker, with_scan

from movdet_ros import Box, Pipeline
from movdet_ros.outputs.obstacles import obstacle_points


@pytest.fixture(scope="module")
def shared():
    return Pipeline()


@pytest.fixture
def pipeline(shared):
    shared.reset()
    return shared


def two_walkers(index):
    return Box(20 + 3 * index, 20, 30, 80), Box(260 - 3 * index, 130, 30, 80)


@pytest.mark.parametrize(
    "settings", [{"single_target": True}, {"max_tracks": 1}, {"start_from_detections": False}]
)
def test_movers_that_are_not_reported_are_in_the_cloud_and_stay_when_they_stop(settings):
    pipeline = Pipeline(tracker=settings | {"hold_time": 2.0})
    results = [pipeline.process(**view(i, *two_walkers(min(i, 14)))) for i in range(32)]
    for result in results[8:]:
        points = obstacle_points(result, 0)
        assert result.has_depth and len(result.tracks) < 2 and len(set(points["id"])) == 2
        assert abs(points["z"] - 2).max() < 0.4
    *_, result = (pipeline.process(**view(i, *two_walkers(14))) for i in range(32, 60))
    assert result.has_depth and not result.obstacles


def test_a_mover_that_has_gone_leaves_the_cloud(pipeline):
    results = [pipeline.process(**view(i, *[walker(i)] * (i < 12))) for i in range(24)]
    assert results[11].obstacles and results[-1].has_depth and not results[-1].obstacles


@pytest.mark.parametrize("mark", [0, -np.inf, np.inf, 65.535, 32.767, 0.001])
@pytest.mark.parametrize("since", [0, 10])
def test_a_mover_without_a_range_is_never_put_further_than_it_is(pipeline, mark, since):
    for index in range(since + 18):
        given = view(index, box := walker(index))
        if index >= since:
            given["depth"][box.pixels()] = mark
            given["depth"][120:170, int(box.x) + 16 : int(box.x) + 24] = WALL  # Between its legs.
        result = pipeline.process(**given)
        assert all(t.position is None or t.position[2] < 2.4 for t in result.tracks)
    is_beyond = mark == np.inf and not since
    assert result.has_depth and result.tracks[0].position is None
    assert not result.obstacles[0].is_measured
    assert nearest(result) < (WALL if is_beyond else 0.3 if mark == -np.inf else 2.1)


def test_a_mover_beyond_the_sensors_range_leaves_the_way_clear(pipeline):
    for index in range(12):
        result = pipeline.process(
            **view(index, walker(index)) | {"depth": np.full((240, 320), np.inf)}
        )
    assert result.has_depth and result.tracks and 2.5 < nearest(result) < np.inf


def test_a_thin_mover_does_not_take_the_walls_distance(pipeline):
    for index in range(12):
        given = view(index, box := walker(index), metres=WALL)
        given["depth"][box.pixels()][:, 18:22] = 2
        result = pipeline.process(**given)
    assert result.tracks[0].position[2] == pytest.approx(2.1, abs=0.2)


def test_a_scan_that_passes_between_legs_ranges_the_walker(pipeline):
    for index in range(20):
        given = view(index, box := walker(index))
        given["depth"][box.pixels()][:, 9:31] = WALL
        result = pipeline.process(**with_scan(given))
    (track,) = result.tracks
    assert track.position[2] == pytest.approx(2.1, abs=0.15)
    assert track.velocity == pytest.approx([0.48, 0, 0], abs=0.15)


@pytest.mark.parametrize("slant", [0, 0.03])
def test_a_mover_that_the_scan_misses_is_marked_near_and_has_no_position(pipeline, slant):
    for index in range(14):
        given = view(index, walker(index), metres=WALL)
        given["depth"] += slant * np.arange(320) + np.random.default_rng(index).normal(0, 0.01, 320)
        result = pipeline.process(**with_scan(given))
    assert result.has_depth and result.tracks[0].position is None and nearest(result) < 1


def test_a_lidars_cloud_ranges_the_walker(pipeline):
    rows, columns = np.mgrid[:240:8, :320:2]
    for index in range(14):
        given = view(index, walker(index))
        z = given.pop("depth")[rows, columns]
        points = np.dstack([(columns - 159.5) / 250 * z, (rows - 119.5) / 250 * z, z])
        result = pipeline.process(**given, points=points.reshape(-1, 3))
    assert result.has_depth and result.tracks[0].position[2] == pytest.approx(2.1, abs=0.1)
