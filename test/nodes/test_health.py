from types import SimpleNamespace

import pytest

from movdet_ros.nodes import health as module
from movdet_ros.nodes.health import RECENT_SECONDS, Health
from movdet_ros.outputs.messages import ERROR, OK, STALE, WARN
from movdet_ros.parameters.node_settings import ImageNodeSettings


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=100.0)
    clock.monotonic = lambda: clock.now
    monkeypatch.setattr(module, "time", clock)
    return clock


def verdict(health):
    return health.verdict(ImageNodeSettings(), "/image")


def run(health, clock, frames, latency=0.01):
    for _ in range(frames):
        clock.now += 0.1
        health.count_received()
        health.count_processed(clock.now - latency)


def test_no_input_is_an_error_and_input_that_stops_is_stale(clock):
    health = Health("cure")
    assert verdict(health) == (OK, "waiting for images")
    clock.now += 3
    assert verdict(health) == (ERROR, "no images on /image")
    run(health, clock, 11)
    assert verdict(health) == (OK, "running") and health.values()["rate_hz"] == "10.0"
    clock.now += 3
    assert verdict(health)[0] == STALE


@pytest.mark.parametrize(
    ("fault", "text"),
    [
        (lambda health: health.count_bad("too short"), "too short"),
        (Health.count_dropped, "dropping"),
        (lambda health: health.count_lost(1), "cure"),
    ],
)
def test_a_fault_is_a_warning_until_it_is_old(clock, fault, text):
    health = Health("cure")
    run(health, clock, 20)
    fault(health)
    assert verdict(health)[0] == WARN and text in verdict(health)[1]
    run(health, clock, round(10 * RECENT_SECONDS) + 1)
    assert verdict(health)[0] == OK and health.values()["dropped_frames"] == 1


def test_high_latency_is_a_warning(clock):
    health = Health("cure")
    run(health, clock, 5, latency=0.4)
    assert verdict(health) == (WARN, "high latency: 400 ms")


def test_a_loss_may_be_counted_while_the_verdict_reads_the_others(clock):
    health = Health("cure")

    class Interrupted(float):
        """Comparing it stands for the moment at which the executor's thread runs."""

        def __gt__(self, other):
            health.count_lost(1)
            return float(self) > other

    clock.now = Interrupted(100)
    health.count_lost(1)
    clock.now = 100.0
    assert verdict(health)[0] == ERROR and health.lost == 2
