"""Cameras and streams as they come in the field, through one long-lived process of real nodes."""

import array
import time

import cv2
import numpy as np
import pytest
from footage import frame_with, ground, noisy, walk, walk_frames
from raw_images import COLOUR, GREY
from ros_rig import Rig, boxes_of, header_at, wait_until
from sensor_msgs.msg import CompressedImage, Image

from movdet_ros import Box
from movdet_ros.core.stamps import stamp_of
from movdet_ros.nodes.conversions import status_rows

STEPS = 16
END = walk(STEPS - 1)


@pytest.fixture(scope="module")
def running():
    with Rig() as rig:
        rig.start("detector tracker overlay")
        rig.connect()
        yield rig


@pytest.fixture
def rig(running):
    running.start_over()
    yield running
    assert (
        running.processes[0].process.poll() is None and "Traceback" not in running.processes[0].log
    )


def assert_follows_the_walk(answers, box=END):
    (found,) = boxes_of(answers[-1])
    assert found.iou(box) > 0.7
    return answers[-1].detections[0].id


def test_every_encoding_gives_the_right_colours_with_any_padding(rig):
    subscription = rig.listen(Image, "overlay")
    rig.await_health("overlay", message="waiting", connected="1")
    smooth = cv2.GaussianBlur(frame_with(walk(9), walk(30), walk(50)), (0, 0), 3)
    for padding, encoding in enumerate(COLOUR + GREY):
        rig.start_over()
        drawn = rig.ask(rig.image(smooth, encoding, padding), "overlay")
        expected = (
            cv2.cvtColor(smooth, cv2.COLOR_BGR2GRAY)[..., None] if encoding in GREY else smooth
        )
        picture = np.frombuffer(drawn.data, np.uint8).reshape(smooth.shape)
        above_the_clock = np.abs(picture.astype(int) - expected)[:-20]
        assert np.percentile(above_the_clock, 99.5) < 14, encoding
    rig.node.destroy_subscription(subscription)
    rig.await_health("overlay", message="idle")


@pytest.mark.parametrize("encoding", ["mono16", "16UC1"])
def test_thermal_images_show_the_mover_and_nothing_else(rig, encoding):
    greys = [
        cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY).astype(np.uint16) for frame in walk_frames(STEPS)
    ]
    assert_follows_the_walk([rig.ask(rig.image(grey + 29000, encoding)) for grey in greys])


def test_a_camera_that_publishes_only_compressed_images(rig):
    (raw,) = boxes_of(rig.play(walk_frames(STEPS))[-1])
    rig.connect(kind=CompressedImage, topic="image/compressed")
    rig.camera.publish(
        CompressedImage(
            header=rig.next_header(), format="jpeg", data=array.array("B", b"\xff\xd8\xff")
        )
    )
    rig.await_health("detector", message="bad frames")
    for suffix, conversion in (
        (".jpg", cv2.COLOR_BGR2BGRA),
        (".png", cv2.COLOR_BGR2BGRA),
        (".jpg", cv2.COLOR_BGR2GRAY),
    ):
        rig.start_over()
        packed = [
            cv2.imencode(suffix, cv2.cvtColor(frame, conversion))[1].tobytes()
            for frame in walk_frames(STEPS)
        ]
        messages = [
            CompressedImage(
                header=rig.next_header(), format=suffix[1:], data=array.array("B", data)
            )
            for data in packed
        ]
        assert_follows_the_walk(rig.play(messages), raw)
    rig.connect()


def test_a_camera_that_restarts_as_best_effort_and_back(rig):
    rig.connect(reliable=False)
    known, large = len(rig.heard["tracks"]), cv2.resize(ground(), (1280, 720))

    def flows():
        rig.camera.publish(rig.image(large))
        time.sleep(0.05)
        return len(rig.heard["tracks"]) > known

    wait_until(flows, "frames from a best-effort camera")
    # No frame is sent again, so each must fit into the transport whole.
    rig.play([large] * 10)
    rig.connect()
    assert_follows_the_walk(rig.play(walk_frames(STEPS)))


def test_bad_frames_are_dropped_counted_and_named_once(rig):
    before, log = int(rig.await_health("tracker")["bad_frames"]), rig.processes[0].log
    time.sleep(5)  # Lets the message's throttle open.
    for fault in (
        {"data": array.array("B", bytes(99))},
        {"height": 0},
        {"encoding": "h264"},
        {"step": 5},
    ):
        message = rig.image(ground())
        for name, value in fault.items():
            setattr(message, name, value)
        rig.camera.publish(message)
        assert rig.ask(ground()).detections == []
    health = rig.await_health("tracker", bad_frames=str(before + 4))
    assert health["level"] in "12" and "step is 5" in health["message"]
    news = rig.processes[0].log[len(log) :]
    assert news.count("dropped a frame") <= 2 and "99 bytes" in news


def test_a_new_resolution_restarts_cleanly(rig):
    first = assert_follows_the_walk(rig.play(walk_frames(STEPS)))
    answers = rig.play(cv2.resize(frame, (481, 361)) for frame in walk_frames(STEPS))
    assert (
        answers[0].detections == []
        and assert_follows_the_walk(answers, END.rescaled(1.5, 1.5)) != first
    )


@pytest.mark.parametrize("stamp", [0, 5 * 10**9])
def test_stamps_that_never_change(rig, stamp):
    messages = [rig.image(frame) for frame in walk_frames(STEPS)]
    for message in messages:
        message.header = header_at(stamp)
    assert_follows_the_walk(rig.play(messages))


def test_a_looping_bag_resets_the_tracks_and_never_reuses_an_id(rig):
    start, ids = rig.stamp, []
    for _ in range(3):
        rig.stamp = start
        answers = rig.play(walk_frames(STEPS))
        assert answers[0].detections == []
        ids.append(assert_follows_the_walk(answers))
    assert len(set(ids)) == 3


def test_when_input_stops_nothing_is_repeated_and_work_resumes(rig):
    rig.play(walk_frames(STEPS))
    count = len(rig.heard["tracks"])
    rig.await_health("tracker", level="3", message="stale")
    assert len(rig.heard["tracks"]) == count
    assert_follows_the_walk(rig.play([frame_with(walk(STEPS))]), walk(STEPS))


def test_a_camera_faster_than_the_nodes_has_its_old_frames_dropped(rig):
    before = rig.await_health("detector")
    messages = [rig.image(frame) for frame in walk_frames(60)]
    for message in messages[:-1]:
        rig.camera.publish(message)
        time.sleep(0.001)
    rig.ask(messages[-1])
    after = rig.await_health("detector")
    received, processed, dropped = (
        int(after[f"{k}_frames"]) - int(before[f"{k}_frames"])
        for k in ("received", "processed", "dropped")
    )
    assert dropped > 0 and processed + dropped == received
    assert "dropping frames" in after["message"] and after["level"] == "1"


def test_a_short_burst_loses_nothing(rig):
    rig.ask(ground())
    before, messages = rig.await_health("detector"), [rig.image(f) for f in walk_frames(6)]
    for message in messages[:-1]:
        rig.camera.publish(message)
    rig.ask(messages[-1])
    assert all(rig.answer("detections", stamp_of(message.header)) for message in messages)
    assert rig.await_health("detector")["dropped_frames"] == before["dropped_frames"]


def test_health_names_black_frames_and_two_cameras_on_one_topic(rig):
    rig.play([0 * ground()] * 10)
    assert "blank and black" in rig.await_health("detector", level="1")["message"]
    messages = [rig.image(ground()) for _ in range(10)]
    for message in messages[::2]:
        message.header.frame_id = "rear"
    rig.play(messages)
    assert "two cameras" in rig.await_health("detector", level="1")["message"]
    rig.play([ground()] * 10)


def blank(_):
    return np.full((240, 320, 3), 128, np.uint8)


def gravel(index):
    return noisy(blank(index), 40, index)


def light_switch(index):
    return noisy(cv2.convertScaleAbs(ground(), alpha=1 if index // 12 % 2 else 0.35), 2, index)


def exposure_ramp(index):
    return noisy(cv2.convertScaleAbs(ground(), alpha=0.6 + 0.03 * index), 2, index)


def infrared(index):
    return noisy(ground() if index < 15 else np.dstack([255 - ground()[..., 2]] * 3), 2, index)


@pytest.mark.parametrize(
    "render", [lambda _: ground(), blank, gravel, light_switch, exposure_ramp, infrared]
)
def test_without_movers_each_frame_gets_an_empty_answer(rig, render):
    assert not any(answer.detections for answer in rig.play(map(render, range(36))))


def test_a_track_ends_when_its_target_leaves(rig):
    boxes = [Box(230 + 5 * index, 150, 30, 50) if index else None for index in range(30)]
    answers = rig.play(map(frame_with, boxes))
    assert answers[11].detections and not answers[-1].detections
    assert status_rows(rig.answer("track_status", rig.stamp)) == []
