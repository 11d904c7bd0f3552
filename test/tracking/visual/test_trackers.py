import math
import os
import subprocess
import sys

import cv2
import numpy as np
import pytest
from footage import frame_with, ground, walk

from movdet_ros import Box, create_tracker
from movdet_ros.core.errors import InputError, SettingsError
from movdet_ros.tracking.visual.filters import box_head

NAMES = [
    "default",
    "kcf",
    "kcf-o",
    "kcf-m",
    "dsst",
    "dsst-m",
    "hcft",
    "hcft-d",
    "ccot",
    "ccot-m",
    "dsst-o-d-m",
]


def follow(name, boxes, settings=None):
    tracker = create_tracker(name, settings)
    tracker.init(frame_with(boxes[0]), boxes[0])
    return [tracker.update(frame_with(box)) for box in boxes[1:]]


@pytest.mark.parametrize("name", NAMES)
def test_each_tracker_follows_a_target(name):
    results = follow(name, [walk(index) for index in range(10)])
    assert results[-1].box.iou(walk(9)) > 0.75
    assert all(type(value) is float for value in results[-1].box)
    assert (results[-1].deformation is not None) == ("-d" in name or name.startswith("default"))


@pytest.mark.parametrize("name", ["default", "dsst", "ccot"])
def test_scale_is_followed(name):
    boxes = [Box(130, 100, 40, 54).grown(1.01**index) for index in range(30)]
    assert follow(name, boxes)[-1].box.w == pytest.approx(boxes[-1].w, rel=0.1)


@pytest.mark.parametrize("name", ["default", "kcf", "dsst", "hcft", "ccot-m", "kcf-o"])
@pytest.mark.parametrize("box", [(0, 0, 1, 1), (-20, -20, 400, 300), (300, 10, 90, 2)])
def test_odd_boxes_on_a_blank_grey_frame_stay_finite(name, box):
    tracker, blank = create_tracker(name), np.full((240, 320), 90, np.uint8)
    tracker.init(blank, box)
    for _ in range(2):
        result = tracker.update(blank)
        assert all(map(math.isfinite, (*result.box, result.response))) and result.box.area > 0


@pytest.mark.parametrize("name", ["default", "kcf-o"])
def test_a_gate_holds_while_the_target_is_gone_and_finds_it_elsewhere(name):
    plain = np.full_like(ground(), 120)
    start, end = Box(100, 100, 36, 48), Box(165 if name == "default" else 145, 100, 36, 48)
    tracker = create_tracker(name)
    tracker.init(frame_with(start, background=plain), start)
    steps = [start] * 5 + [None] * 10 + [end] * 6
    results = [tracker.update(frame_with(box, background=plain)) for box in steps]
    assert [result.state for result in results[4:15:5]] == ["tracking", "lost", "lost"]
    assert results[14].box == results[4].box
    assert results[-1].state == "tracking" and results[-1].box.iou(end) > 0.7


def test_a_shut_deformation_gate_follows_without_learning():
    boxes = [walk(index) for index in range(4)]
    shut = follow(
        "hcft-d", boxes, {"deformation_gate.learn_above": 1, "deformation_gate.relative": False}
    )
    frozen = follow("hcft", boxes, {"hcft.learning_rate": 0})
    assert {result.state for result in shut} == {"occluded"}
    assert [result.response for result in shut] == pytest.approx(
        [result.response for result in frozen]
    )


def test_grey_frames_work():
    tracker = create_tracker()
    grey = [cv2.cvtColor(frame_with(walk(index)), cv2.COLOR_BGR2GRAY) for index in range(6)]
    tracker.init(grey[0], list(walk(0)))
    assert [tracker.update(frame) for frame in grey[1:]][-1].box.iou(walk(5)) > 0.75


def test_misuse_is_explained():
    with pytest.raises(SettingsError, match="kcf, dsst"):
        create_tracker("kfc")
    tracker = create_tracker()
    with pytest.raises(InputError, match="init"):
        tracker.update(ground())
    tracker.init(ground(), walk(0))
    with pytest.raises(InputError, match="size"):
        tracker.update(ground()[:100])


def test_boxes_do_not_depend_on_the_number_of_blas_threads():
    code = """
from movdet_ros import create_tracker
from movdet_ros.simulation.flat_scene import FlatScene
scene, tracker = FlatScene(), create_tracker("default")
tracker.init(scene.render(1), scene.truth(1)[0].box)
print([tuple(tracker.update(scene.render(number)).box) for number in range(2, 40)])
"""
    one, several = (
        subprocess.check_output(
            [sys.executable, "-c", code], env=os.environ | {"OPENBLAS_NUM_THREADS": count}
        )
        for count in "14"
    )
    assert one == several


def test_the_box_head_rests_only_while_the_target_looks_as_before(monkeypatch):
    calls, fit_box = [], box_head.fit_box
    monkeypatch.setattr(box_head, "fit_box", lambda *given: calls.append(1) or fit_box(*given))
    tracker, image = create_tracker("default"), frame_with(walk(0))
    tracker.init(image, walk(0))
    assert all(tracker.update(image).state.update for _ in range(10))
    assert len(calls) == 4
    assert not tracker.update(frame_with()).state.update
    assert len(calls) > 4
