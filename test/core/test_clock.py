import numpy as np
import pytest

from movdet_ros.core.clock import StreamClock


def ticks(stamps):
    clock = StreamClock()
    return [clock.tick(stamp, (64, 48)) for stamp in stamps]


@pytest.mark.parametrize("rate", [7, 29.97, 30, 32])
def test_the_origin_changes_nothing(rate):
    first, *others = (ticks(origin + np.arange(300) / rate) for origin in (0, 1e9, 1798781743.1965))
    assert all(other == first for other in others)


def test_one_stamp_that_steps_back_costs_no_restart_and_no_time():
    stamps = np.arange(20) / 25
    found = ticks(stamps - 0.045 * (np.arange(20) == 12))
    assert not any(tick.restarted for tick in found)
    assert [tick.seconds for tick in found] == pytest.approx(stamps)


@pytest.mark.parametrize(("step", "restarts"), [(-0.5, True), (5.1, True), (2, False), (0, False)])
def test_only_large_jumps_restart_and_time_always_rises(step, restarts):
    *_, before, after = ticks([10, 10.1, 10.1 + step])
    assert after.restarted == restarts and after.seconds > before.seconds


def test_a_pause_does_not_become_the_period_of_repeated_stamps():
    clock = StreamClock()
    seconds = [clock.tick(stamp, (64, 48)).seconds for stamp in (0, 0.03, 4, 4)]
    assert 0 < seconds[3] - seconds[2] < 0.1
