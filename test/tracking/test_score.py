import pytest

from movdet_ros import Box, Detection
from movdet_ros.tracking.measurement import Source, measurements_of
from movdet_ros.tracking.score import CEILING_MARGIN, CONFIRM_TIME, FLOOR, ScoreModel

MODEL = ScoreModel(neutral=0.25, miss=-1.5, confirm=2.0)


def test_the_ratio_is_zero_at_the_neutral_score_and_no_box_is_worse_than_none():
    assert [MODEL.log_odds(score) for score in (0, 0.25, 0.5)] == pytest.approx(
        [-1.5, 0, 1.0986], abs=1e-3
    )


def test_the_sum_is_bounded_and_any_confirm_time_can_be_reached():
    assert MODEL.added(0, -9, CONFIRM_TIME) == FLOOR
    assert MODEL.added(0, 99, CONFIRM_TIME) == MODEL.confirm + CEILING_MARGIN
    assert MODEL.added(0, 999, 10) > MODEL.threshold(10)


def test_close_measurements_count_less_unless_the_box_has_moved_on():
    found = [Detection(Box(0, 0, 20, 20), 0.6, velocity=(speed, 0)) for speed in (5, 900)]
    slow, fast = measurements_of(found, Source.CANDIDATE, (320, 240), MODEL)
    cases = (slow, 0.025), (slow, 0.1), (fast, 0.025)
    assert [m.gain(gap) / m.log_odds for m, gap in cases] == [0.25, 1, 1]
