"""A class detector's boxes beside our own."""

import numpy as np
import pytest
from footage import RATE, frame_with, motion_of, walk
from spatial import drive

from movdet_ros import Box, Detection, MovdetError, Pipeline
from movdet_ros.tracking.manager import TrackManager
from movdet_ros.tracking.manager_settings import ManagerSettings

PARKED = Box(200, 60, 70, 40)


def play(count, bodies, candidates, objects, every=1, delay=0, **settings):
    """`candidates` and `objects` give a frame's detections. Returns each frame's tracks."""
    manager, frames = TrackManager(ManagerSettings().changed(settings)), []
    for index in range(count):
        motion = motion_of(frame_with(*bodies(index)), index / RATE)
        manager.advance(motion)
        if (then := index - delay) >= 0 and then % every == 0:
            assert manager.observe_objects(objects(then), then / RATE)
        manager.observe(candidates(index) if motion.is_key else None, index / RATE)
        frames.append(manager.conclude().tracks)
    return frames


def moving(box, speed=4 * RATE):
    return Detection(box, 0.6, velocity=(speed, 0))


@pytest.mark.parametrize(("every", "delay"), [(1, 0), (4, 3), (10, 8)])
def test_a_mover_takes_its_class_and_a_parked_car_stays_unreported(every, delay):
    frames = play(
        50,
        lambda i: [walk(i), PARKED],
        lambda i: [moving(walk(i).grown(1.25))],
        lambda i: [Detection(walk(i), 0.5, "person"), Detection(PARKED, 0.9, "car")],
        every,
        delay,
    )
    assert {track.id for tracks in frames for track in tracks} == {1}
    (track,) = frames[-1]
    assert track.class_id == "person" and track.moving
    assert track.box.iou(walk(49)) > (0.8 if every == 1 else 0.6)


@pytest.mark.parametrize("first", [0, 15])
def test_neighbours_that_share_one_of_our_boxes_come_apart(first):
    def pair(index):
        return [walk(index), walk(index).shifted(33, 0)]

    tracks = play(
        45,
        pair,
        lambda i: [moving(walk(i)._replace(w=63))],
        lambda i: [Detection(box, 0.7, "person") for box in pair(i)] * (i >= first),
    )[-1]
    boxes = sorted(track.box for track in tracks if track.moving)
    assert len(tracks) == 2 and all(a.iou(b) > 0.8 for a, b in zip(boxes, pair(44), strict=True))


def test_a_walker_who_passes_lends_no_motion_to_one_who_stands():
    stands = Box(120, 148, 30, 50)
    frames = play(
        60,
        lambda i: [stands, walk(i)],
        lambda i: [moving(walk(i))],
        lambda i: [Detection(box, 0.7, "person") for box in (stands, walk(i))],
        report_standing=True,
    )
    (name,) = (track.id for track in frames[10] if track.box.iou(stands) > 0.8)
    assert not any(track.moving for tracks in frames for track in tracks if track.id == name)
    assert sorted(track.moving for track in frames[-1]) == [False, True]


def test_a_mover_of_no_class_is_followed_past_a_standing_object():
    stands = Box(120, 148, 30, 50)
    frames = play(
        45,
        lambda i: [stands, walk(i)],
        lambda i: [moving(walk(i))],
        lambda i: [Detection(stands, 0.7, "person")],
    )
    for index in range(10, 45):
        (track,) = frames[index]
        assert (track.id, track.class_id) == (1, "moving") and track.box.iou(walk(index)) > 0.7


def test_an_object_that_has_moved_is_held_for_hold_time():
    def place(index):
        return walk(min(index, 20))

    frames = play(
        100,
        lambda i: [place(i)],
        lambda i: [moving(place(i))] * (i < 20),
        lambda i: [Detection(place(i), 0.7, "dog")],
        hold_time=2,
    )
    assert [(t.id, t.moving) for t in frames[70]] == [(1, False)] and not frames[-1]


def test_a_mover_goes_on_when_the_class_detector_loses_it():
    frames = play(
        50,
        lambda i: [walk(i)],
        lambda i: [moving(walk(i))],
        lambda i: [Detection(walk(i), 0.7, "cat")] * (i < 20),
    )
    assert all([(t.id, t.class_id) for t in tracks] == [(1, "cat")] for tracks in frames[12:])


def test_from_a_driving_robot_only_what_moves_is_reported():
    """The class detector knows the walkers, and takes the pillar for one. It misses the crate."""
    pipeline = Pipeline()
    for shot, truths in drive()[:40]:
        pillar = np.linalg.inv(shot.pose) @ [[6.6, 6.6], [1.6, 1.0], [2.2, 0], [1, 1]]
        (left, right), (top, bottom) = (shot.camera.matrix @ (pillar[:3] / pillar[2]))[:2]
        boxes = [truth.box for truth in truths[:2]] + [(left, top, right - left, bottom - top)]
        result = pipeline.process(shot.image, shot.seconds, objects=[(b, 0.6, 0) for b in boxes])
    found = {max(range(3), key=lambda n: t.box.iou(truths[n].box)): t for t in result.tracks}
    assert len(found) == len(result.tracks) and all(
        t.box.iou(truths[n].box) > 0.5 for n, t in found.items()
    )
    assert (found[0].class_id, found[2].class_id) == ("0", "moving")


@pytest.mark.parametrize(
    "objects", [5, [(1, 2, 3, 4)], [((1, 2, 3), 0.5, "a")], [((0, 0, np.nan, 1), 0.5, "a")]]
)
def test_malformed_objects_are_refused(objects):
    with pytest.raises(MovdetError, match="objects"):
        Pipeline().process(frame_with(), 0, objects=objects)
