import pytest
from footage import RATE, frame_with, motion_of, walk

from movdet_ros import Box, Detection, create_tracker
from movdet_ros.tracking.manager import TrackManager
from movdet_ros.tracking.manager_settings import ManagerSettings


def follow(count, bodies, detections=None, **values):
    """The reports on the first body, which is chosen in frame 0. By default all are detected."""
    tracks, reports = TrackManager(ManagerSettings().changed({"single_target": True, **values})), []
    for index in range(count):
        motion = motion_of(frame_with(*bodies(index)), index / RATE)
        boxes = [box for box in (detections or bodies)(index) if box]
        result = tracks.step(motion, [Detection(b, 0.55) for b in boxes] if motion.is_key else None)
        reports.append(next(iter(result.reported), None))
        if index == 0:
            tracks.start(bodies(0)[0], name="me")
    return reports


def test_detections_of_a_larger_mover_do_not_pull_a_box_off_its_part():
    alone = create_tracker()
    alone.init(frame_with(walk(0)), walk(0))
    boxes = [alone.update(frame_with(walk(index))).box for index in range(1, 40)]
    reports = follow(40, lambda i: [walk(i)], lambda i: [walk(i).grown(2).shifted(0, 20)])
    assert all(r.box.iou(box) > 0.97 for r, box in zip(reports[1:], boxes, strict=True))


def test_a_stranger_in_the_targets_place_is_not_taken_for_it():
    reports = follow(60, lambda i: [walk(i), None] if i < 25 else [None, walk(i)])
    assert reports[24].state == "tracking" and reports[24].confidence > 0.9
    assert all(report.state != "tracking" for report in reports[25:])
    assert all(report.state == "lost" and report.confidence < 0.5 for report in reports[40:])


@pytest.mark.parametrize("is_detected", [True, False])
def test_a_target_that_leaves_gets_its_id_back_elsewhere(is_detected):
    def bodies(index):
        back = Box(40 + (index - 150) / 2, 60, 30, 50) if index >= 150 else None
        return [walk(index + 55) if index < 25 else back, Box(200 - index / 2, 180, 30, 50)]

    reports = follow(260, bodies, None if is_detected else lambda i: [])
    assert all(report.state == "lost" for report in reports[40:150])
    last = reports[175 if is_detected else -1]
    assert (last.id, last.state) == ("me", "tracking")
    assert reports[-1].box.iou(bodies(259)[0]) > 0.6


def test_the_search_ends_after_its_stated_time():
    reports = follow(60, lambda i: [walk(i) if i < 10 else None], chosen_lost_time=1)
    assert reports[40].state == "lost" and reports[-1] is None


def test_a_selected_target_that_grows_undetected_is_followed_as_a_started_one():
    def at(index):
        return walk(min(index, 20)).shifted(0, -40).grown(1.015 ** max(index - 20, 0))

    tracks = TrackManager(ManagerSettings())
    for index in range(70):
        found = [Detection(at(index), 0.55)] * (index < 20)
        result = tracks.step(motion_of(frame_with(at(index)), index / RATE), found)
        if index == 19:
            tracks.select(result.tracks[0].id)
    assert [track.box.iou(at(69)) > 0.75 for track in result.tracks] == [True]
