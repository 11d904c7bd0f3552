import math

import numpy as np
import pytest
from footage import RATE, frame_with, ground, motion_of, walk
from hypothesis import given, settings
from hypothesis import strategies as st

from movdet_ros import Box, Detection
from movdet_ros.core.errors import InputError
from movdet_ros.tracking.manager import TrackManager
from movdet_ros.tracking.manager_settings import ManagerSettings
from movdet_ros.tracking.measurement import Source
from movdet_ros.tracking.score import ScoreModel
from movdet_ros.tracking.visual_tracker import VisualTracker


def manager(**values):
    return TrackManager(ManagerSettings().changed(values))


def found(*boxes):
    """With scores as the detector gives them to a plain mover: about 0.6, and never steady."""
    return [Detection(box, 0.6 + 0.15 * math.sin(box.x + box.y)) for box in boxes if box]


def scored(score):
    return lambda *boxes: [Detection(box, score) for box in boxes]


def play(tracks, count, bodies, detections=None, start=0, as_found=found, source=Source.CANDIDATE):
    """Followed tracks per frame. By default, every body is detected on every key frame."""
    frames = []
    for index in range(start, start + count):
        boxes = bodies(index)
        motion = motion_of(frame_with(*boxes), index / RATE)
        seen = as_found(*(detections or bodies)(index)) if motion.is_key else None
        frames.append(tracks.step(motion, seen, source).tracks)
    return frames


def test_a_track_needs_motion_that_persists():
    assert not any(play(manager(), 20, lambda i: [walk(0)]))
    assert not any(play(manager(), 20, lambda i: [walk(i)], lambda i: [walk(i)] * (i % 15 == 0)))
    frames = play(manager(), 10, lambda i: [walk(i)])
    assert not frames[2] and [track.id for track in frames[-1]] == [1]


def test_detections_refine_a_box_that_began_too_small():
    frames = play(
        manager(), 40, lambda i: [walk(i)], lambda i: [walk(i).grown(0.65 if i < 10 else 1)]
    )
    assert [track.id for track in frames[-1]] == [1] and frames[-1][0].box.iou(walk(39)) > 0.85


def test_weak_detections_add_up_and_the_weakest_never_do():
    neutral, delays = ScoreModel.fitted().neutral, []
    for score in (0.8, neutral + 0.1, neutral - 0.05):
        frames = play(manager(), 60, lambda i: [walk(i)], as_found=scored(score))
        delays.append([*map(bool, frames), True].index(True))
    assert delays[0] < delays[1] < delays[2] == 60


@pytest.mark.parametrize("score", [0.001, 0.2, 1.0])
def test_another_detectors_boxes_count_whatever_their_scores(score):
    frames = play(manager(), 12, lambda i: [walk(i)], None, 0, scored(score), Source.EXTERNAL)
    assert [(track.id, track.score) for track in frames[-1]] == [(1, score)]


@pytest.mark.parametrize("score", [0.45, 0.8])
def test_a_target_that_stops_is_held_for_the_hold_time_and_stands(score):
    frames = play(
        manager(hold_time=2.0),
        120,
        lambda i: [walk(min(i, 45))],
        lambda i: [walk(i)] * (i <= 45),
        as_found=scored(score),
    )
    assert all(frames[45:104]) and not frames[-1]
    assert frames[40][0].moving and not frames[100][0].moving
    assert frames[100][0].box.iou(walk(45)) > 0.7 and frames[100][0].confidence > 0.9


def test_a_fast_mover_that_turns_keeps_its_track():
    def at(index):
        return Box(145 + 110 * math.cos(index / 9), 95 + 70 * math.sin(index / 9), 30, 50)

    def with_flow(index):
        velocity = RATE * np.subtract(at(index).centre, at(index - 1).centre)
        return [Detection(at(index), 0.6, velocity=tuple(velocity))] if index % 3 == 0 else None

    tracks = manager()
    frames = [tracks.step(motion_of(frame_with(at(i)), i / RATE), with_flow(i)) for i in range(90)]
    assert {tuple(t.id for t in result.tracks) for result in frames[12:]} == {(1,)}
    assert min(frames[i].tracks[0].box.iou(at(i)) for i in range(12, 90)) > 0.4


def test_a_track_ends_when_its_target_leaves_or_vanishes():
    for bodies in (lambda i: [walk(i + 55)], lambda i: [walk(i) if i < 20 else None]):
        tracks = manager(lost_time=0.3)
        frames = play(tracks, 45, bodies)
        assert frames[10] and not frames[35]
        assert tracks.step(motion_of(ground(), 2.0), []).reported == []


def test_a_track_on_the_background_is_not_held():
    frames = play(manager(), 50, lambda i: [], lambda i: [walk(i)] * (i < 25))
    assert frames[24] and not any(frames[45:])


def test_targets_that_meet_and_part_keep_their_ids():
    def bodies(index):
        return [Box(60 + 3 * index, 150, 30, 50), Box(230 - 3 * index, 143, 30, 50)]

    def merged(index):
        a, b = bodies(index)
        return [Box(min(a.x, b.x), 143, abs(a.x - b.x) + 30, 57)] if a.iou(b) else [a, b]

    frames = play(manager(), 55, bodies, merged)
    ids = [[max(frames[i], key=lambda t: t.box.iou(box)).id for box in bodies(i)] for i in (12, 54)]
    assert ids[0] == ids[1] and len(frames[54]) == len(set(ids[1])) == 2


def test_a_hidden_target_is_known_again_by_its_looks():
    def ids_after(newcomer):
        def bodies(index):
            body = walk(index) if not 20 <= index < 40 else None
            return [None, body] if newcomer and index >= 40 else [body]

        return [track.id for track in play(manager(), 55, bodies)[-1]]

    assert (ids_after(newcomer=False), ids_after(newcomer=True)) == ([1], [2])


def test_pieces_of_one_object_end_as_one_track():
    def pieces(index):
        box = walk(index)
        return [box._replace(h=24), box._replace(y=176, h=24)] if index < 8 else [box]

    frames = play(manager(), 40, lambda i: [walk(i)], pieces)
    assert len(frames[7]) == 2 and len(frames[-1]) == 1 and frames[-1][0].box.iou(walk(39)) > 0.8


def test_late_detections_apply_to_their_own_frame():
    tracks = manager()
    for index in range(40):
        if index >= 9 and index % 3 == 0:
            assert tracks.observe(found(walk(index - 9)), (index - 9) / RATE)
        reports = tracks.step(motion_of(frame_with(walk(index)), index / RATE), None).reported
    assert [report.id for report in reports] == [1] and reports[0].box.iou(walk(39)) > 0.8
    assert not tracks.observe(found(walk(0)), 0.0)


def test_caps_and_users_boxes():
    def bodies(index):
        return [walk(index).shifted(0, -65 * row) for row in range(3)]

    assert len(play(manager(max_tracks=2), 12, bodies)[-1]) == 2
    tracks = manager(single_target=True, hold_time=0)
    assert len(play(tracks, 12, bodies)[-1]) == 1
    with pytest.raises(InputError, match="at least 1 px"):
        tracks.start((10, 10, 0, 5))
    number = tracks.start(bodies(11)[2])
    (track,) = play(tracks, 20, bodies, lambda i: [], start=12)[-1]
    assert track.id == number and track.box.iou(bodies(31)[2]) > 0.6


def test_a_walker_that_returns_to_its_start_and_stands_is_held():
    def at(index):
        return walk(min(index, max(50 - index, 0)))

    frames = play(manager(), 110, lambda i: [at(i)], lambda i: [at(i)] * (i <= 50))
    assert [track.id for track in frames[-1]] == [1] and frames[-1][0].box.iou(walk(0)) > 0.7


def test_reports_carry_the_class_the_reason_and_the_velocity_over_the_ground():
    tracks, pan = manager(), np.array([[1, 0, -2], [0, 1, 0], [0, 0, 1.0]])
    for index in range(30):
        image = np.roll(frame_with(walk(index)), -2 * index, axis=1)
        person = Detection(walk(index).shifted(-2 * index, 0), 0.9, "person")
        result = tracks.step(motion_of(image, index / RATE, pan), [person])
    (track,) = result.tracks
    assert (track.class_id, track.reason) == ("person", "confirmed")
    assert track.pixel_velocity == pytest.approx((4 * RATE, 0), abs=8)


def two_rows(index):
    return [walk(index), walk(index).shifted(0, -90)]


def test_another_target_can_be_selected_and_no_stranger_takes_its_place():
    tracks = manager(single_target=True, lost_time=0.3)
    play(tracks, 12, two_rows)
    result = tracks.step(motion_of(frame_with(*two_rows(12)), 12 / RATE), found(*two_rows(12)))
    (first,), (other,) = result.tracks, result.others
    tracks.select(other.id)
    assert [t.id for t in play(tracks, 5, two_rows, start=13)[-1]] == [other.id] != [first.id]
    alone = play(
        tracks,
        40,
        lambda i: [
            walk(i) if first.box.y > 100 else None,
            None if first.box.y > 100 else two_rows(i)[1],
        ],
        start=18,
    )
    assert not any(alone[15:])


def test_a_track_can_be_stopped_and_an_unknown_one_is_named():
    tracks = manager()
    play(tracks, 12, two_rows)
    tracks.stop("1")
    assert [track.id for track in play(tracks, 1, two_rows, start=12)[-1]] == [2]
    with pytest.raises(InputError, match=r"no track 1; the tracks are \[2\]"):
        tracks.select(1)


def test_a_given_id_is_kept_or_refused():
    tracks = manager()
    play(tracks, 12, two_rows)
    tracks.stop(1)
    play(tracks, 1, two_rows, start=12)
    assert tracks.start((250, 20, 30, 30), name="dock 3") == "dock 3"
    assert tracks.start((250, 100, 30, 30), name="3") == 3
    with pytest.raises(InputError, match="id 1 was that of a track that has ended"):
        tracks.start((200, 20, 30, 30), name=1)
    assert {track.id for track in play(tracks, 12, two_rows, start=13)[-1]} == {2, 3, 4, "dock 3"}


def test_a_chosen_target_does_not_leave_with_its_twin():
    def twins(index):
        image = ground()
        for box in (Box(60 + 2 * index, 146, 30, 50), Box(220 - 3 * index, 152, 30, 50)):
            image = frame_with(box, background=image)
            yield box, image

    tracks = manager(single_target=True, start_from_detections=False)
    for index in range(60):
        (chosen, _), (twin, image) = twins(index)
        seen = [twin] + [chosen] * (chosen.inside(twin) < 0.4)
        result = tracks.step(motion_of(image, index / RATE), found(*seen))
        if index == 0:
            tracks.start(chosen)
        assert all(t.box.iou(chosen) > 0.3 for t in result.tracks if t.state.update)
    assert len(result.tracks) == 1 and result.tracks[0].box.iou(chosen) > 0.7


boxes = st.builds(
    Box, st.floats(-60, 330), st.floats(-60, 250), st.floats(0, 400), st.floats(0, 300)
)
events = st.one_of(
    st.lists(boxes, max_size=4), st.sampled_from(["reset", "late", "again", "again"])
)


@settings(max_examples=40)
@given(st.lists(st.tuples(events, st.floats(0.001, 0.6)), max_size=25))
def test_whatever_is_detected_tracks_stay_sane_and_ids_are_never_reused(script):
    tracks = manager(max_tracks=3, confirm_time=0, confirm_travel=0)
    seconds, last, alive, ended = 0.0, [], set(), set()
    for index, (event, gap) in enumerate(script):
        if event == "reset":
            tracks.reset()
        elif event == "late":
            tracks.observe(found(*last), seconds)
        last = event if isinstance(event, list) else last
        seconds += gap
        reports = tracks.step(
            motion_of(frame_with(walk(index)), seconds), found(*last) if index % 4 else None
        ).reported
        ids = {report.id for report in reports}
        assert len(ids) == len(reports) <= 3 and not ids & ended
        ended, alive = ended | (alive - ids), ids
        for report in reports:
            assert math.isfinite(report.response) and report.box.inside(Box(0, 0, 320, 240)) > 0.999


def test_a_target_that_was_seen_only_in_part_keeps_its_id():
    tracks, frames = manager(), []
    for index in range(55):
        image, box = frame_with(walk(index)), walk(index)
        image[168:210, 100:180] = 200
        if 85 < box.x < 165:
            box = Box(box.x + 8, box.y, 16, 18)
        frames.append(tracks.step(motion_of(image, index / RATE), found(box)).tracks)
    assert {track.id for tracks in frames for track in tracks} == {1}
    assert frames[-1][0].box.iou(walk(54)) > 0.7


def test_a_clearly_detected_target_is_searched_seldom_and_a_missed_one_on_each_key_frame(
    monkeypatch,
):
    searches, search = [], VisualTracker.search
    monkeypatch.setattr(
        VisualTracker, "search", lambda *given, **more: searches.append(1) or search(*given, **more)
    )
    play(tracks := manager(), 45, lambda i: [walk(i)])
    assert 2 <= len(searches) <= 5
    searches.clear()
    assert all(play(tracks, 10, lambda i: [walk(45)], lambda i: [], start=45))
    assert len(searches) == 4


def test_putting_off_the_filters_training_changes_no_result():
    prompt, lazy = TrackManager(ManagerSettings()), TrackManager(ManagerSettings())
    for index in range(25):
        motion = motion_of(frame_with(walk(index)), index / RATE)
        detections = found(walk(index)) if index < 15 else []
        lazy.advance(motion)
        lazy.observe(detections, index / RATE)
        tracks = lazy.conclude().tracks
        assert tracks == prompt.step(motion, detections).tracks
    assert len(tracks) == 1 and tracks[0].response < 1
