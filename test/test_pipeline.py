import subprocess
import sys

import cv2
import numpy as np
import pytest
from footage import RATE, frame_with, ground, noisy, walk, walk_frames
from spatial import drive

from movdet_ros import Box, Pipeline
from movdet_ros.core.errors import InputError, SettingsError
from movdet_ros.simulation.scene import FRAMES, Scene


def tracks_of(frames, rate=RATE):
    pipeline = Pipeline()
    return [pipeline.process(frame, index / rate).tracks for index, frame in enumerate(frames)]


@pytest.mark.parametrize("rate", [7, 30, 120])
@pytest.mark.parametrize("entry", [0, 1])
def test_a_clear_mover_is_confirmed_within_half_a_second(rate, entry):
    """It is there from the first frame, or comes in over the edge after a second."""

    def box(index):
        return Box(100 - 130 * entry + 90 * (index / rate - entry), 150, 30, 50)

    last = int((entry + 0.5) * rate)
    (track,) = tracks_of([noisy(frame_with(box(i)), 2, i) for i in range(last + 1)], rate)[-1]
    assert track.box.iou(box(last).clipped(320, 240)) > 0.4


def test_the_clocks_origin_changes_no_track():
    def run(origin):
        pipeline = Pipeline()
        return [
            pipeline.process(f, origin + i / RATE).tracks for i, f in enumerate(walk_frames(20))
        ]

    assert run(0) == run(1798781743.196) and run(0)[-1]


def test_a_standing_person_is_no_mover_and_a_sliding_crate_is_one():
    pipeline, found = Pipeline(), []
    for shot, truths in drive()[:45]:
        tracks = pipeline.process(shot.image, shot.seconds).tracks
        found.append([any(t.box.iou(truth.box) > 0.5 for t in tracks) for truth in truths])
        assert all(any(t.box.iou(truth.box) > 0.1 for truth in truths) for t in tracks)
    assert np.mean(found[10:], axis=0)[2] > 0.9


def test_a_slow_small_mover_is_found():
    boxes = [Box(-12 + 0.3 * index, 170, 12, 16) for index in range(100)]
    (track,) = tracks_of([noisy(frame_with(box), 2, i) for i, box in enumerate(boxes)])[-1]
    assert track.box.iou(boxes[-1]) > 0.5


def test_parallax_from_a_travelling_camera_makes_no_track(scene):
    wall, rng = (
        np.hstack([scene.render(1)[:250], scene.render(1)[:250, ::-1]])[:240, 100:],
        np.random.default_rng(0),
    )
    wall[:, 380:480] = wall[:, 100:200]
    posts = [
        (x, cv2.resize(rng.integers(0, 255, (20, 6, 3), np.uint8), (44, 150)))
        for x in (120, 260, 390)
    ]
    frames = []
    for index in range(45):
        frame = wall[:, index : index + 320].copy()
        for x, post in posts:
            move = np.array([[1, 0, x - 3 * index], [0, 1, 90]], float)
            cv2.warpAffine(post, move, (320, 240), frame, borderMode=cv2.BORDER_TRANSPARENT)
        frames.append(noisy(frame, 2, index))
    assert not any(tracks_of(frames))
    # Silence must not come from blindness: a mover among the same posts is found.
    boxes = [Box(200 - index, 10 + 2 * index, 30, 50) for index in range(45)]
    busy = [frame_with(box, background=frame) for box, frame in zip(boxes, frames, strict=True)]
    (track,) = tracks_of(busy)[-1]
    assert track.box.iou(boxes[-1]) > 0.5


def test_a_reused_buffer_and_a_second_run_give_the_same_tracks():
    frames, buffer, pipeline = walk_frames(20), ground().copy(), Pipeline()
    results = []
    for index, frame in enumerate(frames):
        buffer[:] = frame
        results.append(pipeline.process(buffer, index / RATE).tracks)
        assert np.array_equal(buffer, frame)
        buffer[:] = 0
    assert results[-1][0].box.iou(walk(19)) > 0.7 and results == tracks_of(frames)


def test_settings_and_users_boxes_reach_the_manager():
    pipeline = Pipeline(tracker={"tracker": "kcf", "start_from_detections": False})
    with pytest.raises(InputError, match="seconds"):
        pipeline.process(ground(), float("nan"))
    pipeline.process(frame_with(walk(0)), 0)
    number = pipeline.start_track(walk(0))
    assert [track.id for track in pipeline.process(frame_with(walk(1)), 0.03).tracks] == [number]


def test_tracks_do_not_depend_on_the_number_of_threads(scene):
    alone, shared = (Pipeline({"device": "cpu", "threads": count}) for count in (1, 2))
    for number in range(1, 40):
        first, second = (p.process(scene.render(number), number / 30) for p in (alone, shared))
    assert len(first.tracks) == 3
    assert [t.box for t in first.tracks] == [pytest.approx(t.box, abs=0.5) for t in second.tracks]


def test_the_programs_thread_settings_are_left_alone():
    code = """
import cv2, numpy, threadpoolctl, torch, scipy.linalg, movdet_ros
def settings():
    pools = {pool["filepath"]: pool["num_threads"] for pool in threadpoolctl.threadpool_info()}
    return {"cv2": cv2.getNumThreads(), "torch": torch.get_num_threads(), **pools}
cv2.setNumThreads(3), torch.set_num_threads(3)
before = settings()
movdet_ros.Pipeline(tracker={"tracker": "ccot", "threads": 1})
assert before.items() <= settings().items(), (before, settings())
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_no_velocity_goes_astray_in_the_whole_built_in_scene():
    scene, pipeline, errors = Scene(), Pipeline(), []
    for number in range(1, FRAMES + 1):
        shot, truths = scene.shot(number)
        result = pipeline.process(shot.image, shot.seconds, shot.depth, shot.camera, shot.pose)
        for track in result.tracks:
            truth = max(truths, key=lambda truth: truth.box.iou(track.box))
            if track.state.update:
                errors.append(np.linalg.norm(track.velocity - truth.velocity))
    assert len(errors) > 200 and np.median(errors) < 0.1 and max(errors) < 2


FORKED = """
import multiprocessing, numpy
from movdet_ros import Pipeline

def run():
    pipeline = Pipeline({"device": "cpu", "threads": 2})
    for seconds in (0, 0.1):
        pipeline.process(numpy.zeros((240, 320, 3), "uint8"), seconds)

run()
child = multiprocessing.get_context("fork").Process(target=run, daemon=True)
child.start()
child.join(60)
print(child.exitcode)
"""


def test_a_forked_process_can_run_a_pipeline_of_its_own():
    assert subprocess.check_output([sys.executable, "-c", FORKED], text=True) == "0\n"


def test_settings_on_the_cameras_motion_may_be_given_to_either_node():
    assert Pipeline(tracker={"ignore_regions": "0 0 1 0.5"}).detector.settings.ignored()
    with pytest.raises(SettingsError, match="share key_interval"):
        Pipeline({"key_interval": 0.2}, {"key_interval": 0.1})
