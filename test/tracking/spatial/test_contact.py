import numpy as np
import pytest

from movdet_ros import Box, TrackState
from movdet_ros.core.reports import PipelineResult, Place, TrackReport
from movdet_ros.tracking.spatial.contact import ContactTimer


def times(distance_at, seconds, *, ranged=False, rate=30, jitter=0.01):
    """For a walker of 1.7 m before a camera with a focal length of 500 px."""
    timer, rng, found = ContactTimer(), np.random.default_rng(0), []
    for index in range(round(seconds * rate) + 1):
        distance = distance_at(index / rate)
        side = 500 / distance * rng.normal(1, jitter)
        box = Box.around(320, 240, 0.5 * side, 1.7 * side).clipped(640, 480)
        place = Place(np.array([0, 0, 1]), np.array([0, 0, distance])) if ranged else None
        track = TrackReport(1, box, TrackState.TRACKING, 1, 1, place=place)
        result = timer.timed(PipelineResult([], [track], []), (640, 480), index / rate)
        found.append(result.tracks[0].time_to_contact)
    return found


@pytest.mark.parametrize("rate", [3, 30, 120])
def test_from_the_boxs_growth_also_when_the_frame_cuts_it(rate):
    found = times(lambda t: 6 - t, 5, rate=rate)
    assert found[0] is None
    assert [found[2 * rate], found[-1]] == pytest.approx([4, 1], rel=0.15)


def test_a_range_wins_over_the_box():
    assert times(lambda t: 6 - t, 1, ranged=True, jitter=0.3)[-1] == pytest.approx(5)


@pytest.mark.parametrize("ranged", [False, True])
def test_none_for_one_who_stands_leaves_or_has_stopped(ranged):
    assert set(times(lambda t: 4, 4, ranged=ranged) + times(lambda t: 3 + t, 4)) == {None}
    assert times(lambda t: max(5 - t, 3), 4, ranged=ranged)[-1] is None
