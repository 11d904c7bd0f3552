"""Whatever a program does with a `Pipeline`, it gets results or a `MovdetError`."""

import contextlib
import math
from functools import cache

import cv2
import pytest
from footage import frame_with, walk
from hypothesis import given, settings
from hypothesis import strategies as st

from movdet_ros import Box, Detection, MovdetError, Pipeline
from movdet_ros.core.analysis import Analysis

boxes = st.builds(
    Box, st.floats(-60, 330), st.floats(-60, 250), st.floats(0, 900), st.floats(0, 700)
)
names = st.sampled_from([None, 1, 2, 3, "me", ""])
candidates = st.lists(st.builds(Detection, boxes, st.floats(0, 1)), max_size=4)
gaps = st.sampled_from([0.033, 0.1, 0.1, 0.1, 0.7, 0, -1, 9])
actions = st.one_of(
    st.tuples(st.just("frames"), gaps, st.integers(1, 4), st.none() | candidates),
    st.tuples(st.just("start_track"), boxes, names),
    st.tuples(st.sampled_from(["select_track", "stop_track"]), names),
    st.tuples(st.just("size"), st.sampled_from([(320, 240), (16, 16), (17, 300), (500, 31)])),
    st.tuples(st.just("pick_track"), st.floats(-5, 330), st.floats(-5, 250)),
    st.tuples(st.just("reset")),
)


@cache
def pipeline_with(tracker, single_target):
    values = {"tracker": tracker, "single_target": single_target, "max_tracks": 3}
    return Pipeline(tracker=values | {"confirm_time": 0, "confirm_travel": 0})


@pytest.mark.parametrize("kind", [("default", False), ("default", True), ("eco-o-m", False)])
@settings(max_examples=25)
@given(script=st.lists(actions, min_size=4, max_size=14))
def test_random_requests_sizes_and_detections(kind, script):
    pipeline, size, seconds, index = pipeline_with(*kind), (320, 240), 0.0, 0
    pipeline.reset()
    own = type(pipeline.detector).begin.__get__(pipeline.detector)
    for action, *given_values in [("frames", 0.1, 1, None), *script, ("frames", 0.1, 2, None)]:
        if action == "size":
            (size,) = given_values
        elif action != "frames":
            with contextlib.suppress(MovdetError):
                getattr(pipeline, action)(*given_values)
        else:
            gap, count, found = given_values
            given_boxes = lambda _, found=found: lambda: Analysis(found, candidates=found)  # noqa: E731
            pipeline.detector.begin = (
                own if found is None else lambda o, b=given_boxes, **_: own(o)() and b(o)
            )
            for _ in range(count):
                seconds, index = seconds + gap, index + 1
                objects = found[::2] if found and index % 3 == 0 else None
                image = cv2.resize(frame_with(walk(index)), size)
                result = pipeline.process(image, seconds, objects=objects)
                assert len({track.id for track in result.reported}) == len(result.reported) <= 3
                for track in result.reported:
                    assert all(map(math.isfinite, (*track.box, *track.pixel_velocity)))
                    assert 0 <= track.confidence <= 1
