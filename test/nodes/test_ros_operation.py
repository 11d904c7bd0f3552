"""Running the nodes: parameters, lifecycle, services, faults and shutdown."""

import signal
import subprocess
import sys
import time

import cv2
import numpy as np
import pytest
import torch
from footage import frame_with, ground, read_video, walk, walk_frames
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from ros_rig import Nodes, Rig, boxes_of, stamp_of, wait_until
from sensor_msgs.msg import Image
from std_msgs.msg import Header, String
from std_srvs.srv import Trigger
from vision_msgs.msg import Detection2D, Detection2DArray

from movdet_ros import Box, Detection
from movdet_ros.nodes.conversions import MESSAGES, status_rows


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    file = tmp_path_factory.mktemp("config") / "mine.yaml"
    file.write_text(
        "/**/tracker:\n  ros__parameters:\n    hold_time: 30\n    hcft.layer_weights: [1, 0, 0]\n"
    )
    with Rig() as rig:
        rig.start("tracker", "--params-file", file)
        rig.start("detector")
        rig.connect(subscribers=2)
        yield rig


@pytest.fixture
def rig(running):
    running.start_over()
    return running


def walk_on(rig, start, count):
    return rig.play(frame_with(walk(index)) for index in range(start, start + count))[-1]


def test_a_file_applies_in_a_namespace_and_whole_numbers_stand_for_floats(rig):
    assert (rig.get("tracker", "hold_time"), rig.get("tracker", "hcft.layer_weights")) == (
        30.0,
        [1.0, 0.0, 0.0],
    )
    assert rig.await_health("detector")["device"].startswith(
        "cuda" if torch.cuda.is_available() else "cpu"
    )


def test_parameters_are_validated_before_they_apply(rig):
    for name, value, cause in (
        ("sensitivity", 4, "0 to 1"),
        ("sensitivty", 0.4, "'sensitivity'"),
        ("preset", "best", "accurate"),
    ):
        result = rig.set("detector", name, value)
        assert not result.successful and cause in result.reason
    assert rig.get("detector", "sensitivity") == 0.5
    assert rig.set("detector", "ignore_regions", "0 0.5 1 0.5").successful
    assert not rig.play(walk_frames(15))[-1].detections
    assert rig.set("detector", "ignore_regions", "").successful
    assert rig.play(walk_frames(15))[-1].detections


def test_another_tracker_can_be_chosen_while_running_and_reports_its_deformation(rig):
    assert rig.set("tracker", "tracker", "kcf-d").successful
    rig.play(walk_frames(14))
    (row,) = status_rows(rig.answer("track_status", rig.stamp))
    assert rig.set("tracker", "tracker", "default").successful
    assert -1 <= float(row["deformation"]) <= 1


def test_high_latency_turns_diagnostics_to_warn(rig):
    assert rig.set("detector", "latency_limit", 0.001).successful
    wait_until(
        lambda: (
            rig.ask(ground())
            and "high latency" in rig.statuses[f"{rig.namespace[1:]}/detector: health"]["message"]
        )
    )
    assert rig.set("detector", "latency_limit", 1).successful


def test_deactivating_stops_the_work_and_activating_resumes_it(rig):
    (old,) = rig.play(walk_frames(15))[-1].detections
    assert rig.transition("tracker", "deactivate")
    count = len(rig.heard["tracks"])
    rig.ask(ground(), "detections")
    rig.await_health("tracker", message="inactive")
    assert len(rig.heard["tracks"]) == count
    assert all(rig.transition("tracker", label) for label in ("cleanup", "configure", "activate"))
    rig.connect(subscribers=2)
    rig.start_over()
    (new,) = rig.play(walk_frames(15))[-1].detections
    assert new.id != old.id


def test_a_request_in_the_wrong_state_is_refused(rig):
    for number in (Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_CLEANUP, 99):
        request = Transition(id=number)
        assert not rig.call(ChangeState, "tracker/change_state", transition=request).success
    assert rig.play(walk_frames(15))[-1].detections


def test_a_changed_sensitivity_wipes_no_memory(rig):
    rig.play(walk_frames(15))
    assert rig.set("detector", "sensitivity", 0.55).successful
    assert rig.ask(frame_with(walk(15)), "detections").detections
    assert rig.set("detector", "sensitivity", 0.5).successful


def test_tracks_are_named_selected_and_stopped_by_messages(rig):
    boxes, still = rig.publisher(Detection2D, "start_track"), Box(200, 40, 40, 50)
    select, stop = (rig.publisher(String, topic) for topic in ("select_track", "stop_track"))
    rig.ask(frame_with(still))
    (message,) = MESSAGES.detections(Header(), [Detection(still, 1)]).detections
    message.id = "pallet"
    boxes.publish(message)
    assert wait_until(lambda: rig.ask(frame_with(still)).detections)[0].id == "pallet"
    select.publish(String(data="crate"))
    wait_until(lambda: "select_track: there is no track 'crate'" in rig.processes[0].log)
    stop.publish(String(data="pallet"))
    wait_until(lambda: not rig.ask(frame_with(still)).detections)


def test_a_users_box_starts_a_track_and_reset_ends_it(rig):
    boxes, still = rig.publisher(Detection2D, "start_track"), Box(200, 40, 40, 50)
    rig.ask(frame_with(still))
    boxes.publish(MESSAGES.detections(Header(), [Detection(still._replace(w=0), 1)]).detections[0])
    boxes.publish(MESSAGES.detections(Header(), [Detection(still, 1)]).detections[0])
    (box,) = wait_until(lambda: boxes_of(rig.ask(frame_with(still))))
    assert box.iou(still) > 0.9 and "at least 1 px" in rig.processes[0].log
    assert rig.call(Trigger, "tracker/reset").success
    assert not rig.ask(frame_with(still)).detections


def test_a_burst_of_requests_straight_after_a_reset_is_applied_whole(rig):
    boxes, still = rig.publisher(Detection2D, "start_track", depth=100), ground()
    rig.ask(still)
    found = [Detection(Box(10 + k % 10 * 30, 10 + k // 10 * 40, 20, 20), 1) for k in range(40)]
    messages = MESSAGES.detections(Header(), found).detections
    assert rig.call(Trigger, "tracker/reset").success
    earlier = rig.processes[0].log.count("started track")
    for message in messages:
        boxes.publish(message)
    wait_until(lambda: rig.processes[0].log.count("started track") == earlier + 40)
    assert len(rig.ask(still, "track_status").status) == 40


def test_the_debug_maps_come_with_a_subscriber(rig):
    subscription = rig.listen(Image, "debug_maps")
    wait_until(lambda: rig.ask(ground()) and rig.heard["debug_maps"])
    rig.node.destroy_subscription(subscription)
    assert (rig.heard["debug_maps"][0].width, rig.heard["debug_maps"][0].encoding) == (800, "bgr8")


def test_the_mask_comes_with_a_subscriber_and_has_the_images_header(rig):
    subscription = rig.listen(Image, "mask")
    wait_until(lambda: rig.ask(ground()) and rig.heard["mask"])
    last = rig.play(walk_frames(12))[-1]
    message = rig.answer("mask", stamp_of(last.header))
    rig.node.destroy_subscription(subscription)
    assert (message.encoding, message.header) == ("mono8", last.header)
    mask = np.array(message.data).reshape(240, 320)
    assert Box(*cv2.boundingRect(mask)).iou(walk(11)) > 0.7
    assert rig.call(Trigger, "tracker/reset").success


def test_a_restarted_detector_costs_no_track(rig):
    (before,) = rig.play(walk_frames(30))[-1].detections
    assert rig.processes[1].stop() == 0
    rig.await_health("tracker", detector_connected="0")
    assert [item.id for item in walk_on(rig, 30, 10).detections] == [before.id]
    rig.start("detector")
    rig.connect(subscribers=2)
    answer = walk_on(rig, 40, 22)
    assert [item.id for item in answer.detections] == [before.id] and boxes_of(answer)[0].iou(
        walk(61)
    ) > 0.6


def test_any_slow_detector_can_stand_in_front_and_tracks_keep_the_cameras_rate():
    with Rig() as rig:
        rig.start("tracker", detection_wait=None)
        detector = rig.publisher(Detection2DArray, "detections", reliable=False)
        rig.connect("tracker")
        headers = []
        for index in range(40):
            answer = rig.ask(frame_with(walk(index)))
            headers.append(answer.header)
            if index >= 6 and index % 3 == 0:
                late = MESSAGES.detections(headers[index - 6], [Detection(walk(index - 6), 1)])
                late.detections[0].results[0].hypothesis.class_id = "person"
                detector.publish(late)
        assert len(rig.heard["tracks"]) == 40 and boxes_of(answer)[0].iou(walk(39)) > 0.8
        assert answer.detections[0].results[0].hypothesis.class_id == "person"

        # Its publisher stays in the graph, as that of a killed process does.
        def is_missed():
            rig.ask(ground())
            return (
                "is the detector alive"
                in rig.statuses[f"{rig.namespace[1:]}/tracker: health"]["message"]
            )

        wait_until(is_missed, "a warning of the silent detector", 30)


def test_a_wrong_topic_and_a_section_that_reaches_no_node_are_named(tmp_path):
    (tmp_path / "mine.yaml").write_text("tracker:\n  ros__parameters:\n    hold_time: 33.0\n")
    with Rig() as rig:
        rig.node.create_publisher(Image, "cam/image_raw", 1)
        nodes = rig.start("tracker", "-r", "image:=camera", "--params-file", tmp_path / "mine.yaml")
        rig.await_health("tracker", level="2", message=f"no images on {rig.namespace}/camera")
        wait_until(lambda: f"{rig.namespace}/cam/image_raw" in nodes.log)
        assert "mine.yaml: the section /tracker does not apply" in nodes.log


def test_two_namespaces_do_not_mix(rig):
    with Rig() as other:
        other.start()
        other.connect()
        other.stamp = rig.stamp
        for frame in walk_frames(15):
            busy, quiet = rig.ask(frame), other.ask(ground())
        assert busy.detections and not quiet.detections and len(other.heard["detections"]) == 15


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_nodes_quietly_with_a_readable_video(tmp_path, how):
    with Rig() as rig:
        nodes = rig.start(
            "player detector tracker overlay", video=str(tmp_path / "v.mp4"), loop=True
        )
        wait_until(lambda: len(rig.heard["tracks"]) > 20)
        time.sleep(0.2)
        assert nodes.stop(how) == 0 and "Traceback" not in nodes.log
    assert len(read_video(tmp_path / "v.mp4")) >= 10


@pytest.mark.parametrize(
    ("names", "arguments", "cause"),
    [
        ("tracker", ["-p", "hold_tme:=3"], "did you mean 'hold_time'"),
        ("detector", ["-p", "sensitivity:=3"], "sensitivity must be 0 to 1"),
        ("detector", ["-p", "device:=cuda:9"], "device is cuda:9"),
        ("player", ["-p", "source:=missing.mp4"], "does not exist"),
        ("tracker", ["--params-file", "missing.yaml"], "missing.yaml"),
    ],
)
def test_a_node_that_cannot_start_says_why_in_one_line(names, arguments, cause):
    nodes = Nodes(names, "/refused", *arguments)
    assert nodes.process.wait(120) == 2
    assert cause in nodes.log and len(nodes.log.splitlines()) == 1, nodes.log


def test_without_a_network_or_weights_the_detector_names_the_command(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("MOVDET_WEIGHTS", str(tmp_path))
    nodes = Nodes("detector", "/offline")
    assert nodes.process.wait(120) == 2 and "movdet weights mobilenet" in nodes.log


HANGING_EXIT = """
import ctypes
from movdet_ros.nodes import process

libc = ctypes.CDLL(None)
libc.__cxa_atexit(libc.pause, None, None)
process.EXIT_SECONDS = 1
with process.running_nodes(["overlay"], []):
    pass
"""


def test_a_library_that_hangs_at_the_exit_does_not_keep_the_process():
    done = subprocess.run([sys.executable, "-c", HANGING_EXIT], timeout=60)
    assert done.returncode == -signal.SIGALRM
