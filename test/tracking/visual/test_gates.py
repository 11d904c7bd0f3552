import numpy as np
import pytest
from footage import frame_with, ground

from movdet_ros import Box, create_tracker
from movdet_ros.core.frame import Frame
from movdet_ros.tracking.visual.deformation_gate import (
    DeformationGate,
    DeformationGateSettings,
    correlation,
)
from movdet_ros.tracking.visual.filters.base import LayerView, Match
from movdet_ros.tracking.visual.motion_assist import MotionAssist, MotionAssistSettings
from movdet_ros.tracking.visual.occlusion_gate import (
    OcclusionGate,
    OcclusionGateSettings,
    Thresholds,
)


@pytest.mark.parametrize(
    ("response", "flags"), [(0.31, (1, 1)), (0.3, (1, 0)), (0.21, (1, 0)), (0.19, (0, 0))]
)
def test_equation_8_taken_literally(response, flags):
    state = OcclusionGate(OcclusionGateSettings(usual_response=0)).judge(response)
    assert (state.flag, state.update) == flags


@pytest.mark.parametrize("level", [0.02, 0.8])
def test_the_relative_gate_reads_any_scale_and_reopens_after_a_lasting_change(level):
    gate = OcclusionGate(Thresholds())

    def feed(response, count):
        for _ in range(count):
            gate.record(response, gate.judge(response))

    feed(level, 100)
    assert [gate.judge(share * level) for share in (0.9, 0.35, 0.1)] == [
        "tracking",
        "occluded",
        "lost",
    ]
    feed(0.35 * level, 100)
    assert gate.judge(0.35 * level) == "tracking"


@pytest.mark.parametrize("level", [0.15, 0.8])
def test_equation_8_is_read_on_the_tracks_own_scale(level):
    gate = OcclusionGate(OcclusionGateSettings())
    for _ in range(100):
        gate.record(level, gate.judge(level))
    states = [gate.judge(share * level) for share in (0.8, 0.6, 0.4)]
    assert states == ["tracking", "occluded", "lost"]


@pytest.mark.parametrize(("relative", "learns"), [(True, [True, False]), (False, [False, False])])
def test_layers_that_never_agree_well_shut_only_the_literal_gate(relative, learns):
    gate, (shallow, noise) = (
        DeformationGate(DeformationGateSettings(relative=relative), None),
        np.random.default_rng(0).normal(size=(2, 20, 20)),
    )

    def allows(deviation):
        layers = LayerView(shallow, shallow), LayerView(shallow, shallow + deviation * noise)
        return gate.allows_learning(gate.measure(None, Match(None, 1, layers)))

    gate.init(None, None)
    allows(0.8)
    gate.learn(None, None)
    assert [allows(0.85), allows(1.5)] == learns


def test_the_default_tracker_stops_learning_when_another_thing_takes_the_targets_place():
    tracker, box = create_tracker(), Box(100, 100, 40, 40)
    image = frame_with(box)
    tracker.init(image, box)
    assert all(tracker.update(image).state.update for _ in range(5))
    result = tracker.update(frame_with(None, box, background=ground()))
    assert result.is_deformed and result.state == "occluded" and result.deformation < 0.45


def test_correlation_is_pearsons():
    a, b = np.random.default_rng(0).normal(size=(2, 9, 7))
    assert correlation(a, a + b) == pytest.approx(np.corrcoef(a.ravel(), (a + b).ravel())[0, 1])
    assert correlation(a, np.ones_like(a)) == 0


@pytest.mark.parametrize("centre", ["motion", "filter"])
@pytest.mark.parametrize(("rate", "least"), [(1, 1), (20, 4)])
def test_the_assist_moves_a_box_to_the_targets_colours_and_keeps_its_size(centre, rate, least):
    before, now = Box(100, 100, 40, 40), Box(106, 100, 40, 40)
    assist = MotionAssist(MotionAssistSettings(centre=centre, ascent_rate=rate))
    assist.init(Frame(frame_with(before, background=np.full_like(ground(), 120))), before)
    off = now.shifted(0, 10)
    refined = assist.refine(
        Frame(frame_with(now, background=np.full_like(ground(), 120))), off, off.grown(2.5)
    )
    assert now.y - 1 < refined.y < off.y - least and abs(refined.x - now.x) < 2
    assert refined[2:] == off[2:]
